"""The tape against SciPy and the evaluator, which share none of its arithmetic."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from mhirt_cli.engines.native.layout import Layout
from mhirt_cli.engines.native.plan import Plan
from mhirt_cli.engines.native.posterior import Posterior
from mhirt_cli.engines.native.reference import by_reference
from mhirt_cli.engines.native.sweep import run_program
from mhirt_cli.engines.native.tape import densities, functions, linking
from mhirt_cli.engines.native.tape.assembler import Assembler, Output
from mhirt_cli.engines.native.tape.derivatives import Factor
from mhirt_cli.engines.native.tape.graph import Graph, Run
from mhirt_cli.engines.native.tape.ops import Instruction, Loop, Op
from mhirt_cli.engines.native.tape.streams import WIDTH
from mhirt_cli.model.catalogue import built_in_text
from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.starts import make_start
from tests.engines.agreement import ON_TRAITS, tiny_model
from tests.simulation import simulate

WIDE = np.concatenate([np.linspace(-700, 700, 701), np.linspace(-9, 9, 700)])


def applied(function, values):
    graph, run, cells = Graph(), Run(len(values)), np.arange(len(values))
    assembler = Assembler(graph, 2 * len(values), 1)
    stored = [(function(graph.cell(cells, run)), cells + len(values), run)]
    program = assembler.program(assembler.storing(stored))
    made = assembler.machine()
    made.memory[cells] = values
    run_program(by_reference(made), program)
    return made.memory[cells + len(values)], made


@pytest.mark.parametrize(
    ("ours", "theirs", "values"),
    [
        (functions.exp, np.exp, np.append(WIDE, [-np.inf, -800, np.inf, np.nan])),
        (functions.log, np.log, np.append(np.exp(WIDE * 0.9 + 0.01), [0, -1, np.inf, np.nan])),
        (functions.sigmoid, special.expit, WIDE),
        (functions.phi, special.ndtr, WIDE / 19),
        (
            lambda x: functions.beta_cdf(x, 18.0, 2.5),
            lambda x: special.betainc(18, 2.5, x),
            np.linspace(0, 1, 101),
        ),
    ],
)
def test_vector_functions_keep_their_digits_far_out(ours, theirs, values):
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(
            applied(ours, values)[0], theirs(values), rtol=1e-11, atol=1e-300
        )


def test_a_loop_s_machine_code_works_on_vectors():
    steps = [Instruction(Op.LOAD), Instruction(Op.SIGMOID, (0,)), Instruction(Op.MULTIPLY_TO, (1,))]
    assembly = linking._target().emit_assembly(linking.optimised(Loop(tuple(steps), WIDTH)))
    assert re.search(r"divpd|fdiv\s+v|fdiv\.2d", assembly)
    assert not re.search(r"divsd|fdiv\s+d|call|\sbl\s", assembly)


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 70)), min_size=1, max_size=12))
@settings(deadline=None, derandomize=True)
def test_a_loop_touches_its_own_lanes_and_no_others(stretches):
    """They may overlap, end within a vector, or be so short that their addresses are listed."""
    cells = np.concatenate([start + np.arange(length) for start, length in [*stretches, (5, 2)]])
    graph, run, before = Graph(), Run(len(cells)), np.random.default_rng(0).random(600)
    x, assembler = graph.cell(cells, run), Assembler(graph, 600, 140)
    outputs = [
        Output(Op.ADD_TO, 2 * x, 200 + cells, run),
        Output(Op.STORE, x * x, 400 + cells, run),
        Output(Op.ADD_TO, graph.total(x, run), 599),
    ]
    blocks = np.append(np.arange(140), np.full(460, -1))
    program = assembler.density([Factor(x, run, of_responses=True)], blocks, also=outputs)
    made, after = assembler.machine(), before.copy()
    made.memory[:600] = before
    run_program(by_reference(made), program)
    np.add.at(after, 200 + cells, 2 * before[cells])
    after[400 + cells] = before[cells] ** 2
    after[599] += before[cells].sum()
    assert made.memory[:600] == pytest.approx(after)
    assert made.density[:140] == pytest.approx(np.bincount(cells, np.log(before[cells]), 140))


def test_other_data_need_no_other_loops(model_of):
    def loops(seed, **design):
        model = model_of(simulate("gpcm", seed, **design).table, item_model="gpcm")
        guess = make_guess(model)
        return {*Plan(model, guess).new_state(guess.values).machine.phases[:, 0]}

    assert loops(1, items=6, clusters=30) == loops(2, items=11, clusters=47)


def assert_same_density(model):
    """At two points, up to one constant; and the gradient against differences of that density."""
    layout = Layout(model)
    posterior = Posterior(model, layout)
    names = [*posterior.own, "theta1"]
    cells = posterior.cells(names)
    assembler = Assembler(posterior.graph, layout.size, 1)
    program = assembler.density(
        posterior.item_factors, layout.marked(cells, 0), posterior.item_factors
    )
    made, guess, rng, gaps = assembler.machine(), make_guess(model), np.random.default_rng(1), []

    def density():
        run_program(by_reference(made), program)
        return made.density[0]

    for _ in range(2):
        start = make_start(model, guess, rng)
        for name in names:
            made.memory[layout.addresses[name]] = start[name]
        laws = ((name, *part) for name in posterior.own for part in model.program.laws(name, start))
        prior = sum(law.log_density(np.asarray(start[n]).take(at)).sum() for n, at, law in laws)
        gaps.append(density() - prior + model.evaluator.deviance(start) / 2)
        assert -2 * made.likelihood[0] == pytest.approx(model.evaluator.deviance(start), rel=1e-11)
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-8)

    gradient, direction = made.gradient[cells].copy(), rng.standard_normal(len(cells))
    made.memory[cells] += 1e-6 * direction
    above = density()
    made.memory[cells] -= 2e-6 * direction
    assert gradient @ direction == pytest.approx((above - density()) / 2e-6, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("name", ON_TRAITS)
def test_each_item_model(model_of, name):
    assert_same_density(tiny_model(model_of, name, "pair"))


@pytest.mark.parametrize("answered", [None, 4])
def test_long_runs_in_stretches_or_scattered(model_of, answered):
    table = simulate("gpcm", 1, items=8, clusters=130, answered=answered).table
    if answered:
        items = table.filter(regex="^A")
        table[items.columns] = items.mask(np.random.default_rng(1).random(items.shape) < 0.3)
    assert_same_density(model_of(table, item_model="gpcm"))


def test_every_function_and_distribution(model_of):
    x, y, pair = "w[1]", "w[2]", "w[1:2]"
    calls = [f"{f}({x})" for f in "abs cloglog cosh exp icloglog ilogit log logfact loggam".split()]
    calls += [f"{f}({x})" for f in "logit phi sinh sqrt step tanh".split()]
    calls += [f"({x} {op} {y})" for op in "+ - * / ^ < <= > >= == != && ||".split()]
    calls += [f"{f}({pair})" for f in "length max mean min prod sd sum".split()]
    calls += [f"{f}({x}, {y}, w[3])" for f in ("ifelse", "plogis", "pnorm")]
    calls += [f"equals({x}, {y})", f"pow({x}, -2)", f"inprod(sort(c({y}, {x}, w[3])), 1:3)"]
    calls += [f"t({pair}) %*% {pair}"]
    laws = [
        f"{law}(1 + {x}, 1 + {y})" for law in "dbeta ddexp dgamma dlnorm dlogis dnorm dweib".split()
    ]
    laws += [f"dchisqr(2 + {x})", f"dexp({x})", f"dt({x}, {y}, 3 + w[3])", f"dunif({x}, 2 + {y})"]
    laws += [f"{law}({x}, {y}) T(w[3], 3)" for law in ("dnorm", "dlnorm", "dlogis")]
    laws += [f"dnorm({x}, {y}) T(w[3], )", f"dexp({x}) T(, 1 + {y})", f"dbeta(3, 2) T({x} / 2, )"]
    assert all(any(name in call for call in calls) for name in functions.FUNCTIONS)
    assert all(any(name in law for law in laws) for name in densities._LOG_DENSITIES)
    template = built_in_text("2pl").replace(
        "y[r] ~ dbern(p[r])", "y[r] ~ dbin(p[r] * ilogit(mean(z) + mean(e)), K[item[r]] - 1)"
    )
    template += "for (k in 1:3) { w[k] ~ dbeta(20, 20) }\n"
    template += "".join(f"z[{k}] <- {call}\n" for k, call in enumerate(calls, 1))
    template += "".join(f"e[{k}] ~ {law}\n" for k, law in enumerate(laws, 1))
    table = simulate("gpcm", 1, clusters=3).table
    assert_same_density(model_of(table, item_model="mine.j2", files={"mine.j2": template}))
