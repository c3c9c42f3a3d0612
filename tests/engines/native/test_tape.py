"""The tape against SciPy and the evaluator, which share none of its arithmetic."""

import re

import numba
import numpy as np
import pytest
from scipy import special

from mhirt_cli.engines.native import compiling
from mhirt_cli.engines.native.layout import Layout
from mhirt_cli.engines.native.posterior import Posterior
from mhirt_cli.engines.native.sweep import run_program
from mhirt_cli.engines.native.tape import densities, functions, machine
from mhirt_cli.engines.native.tape.assembler import Assembler
from mhirt_cli.engines.native.tape.graph import Graph, Run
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
    run_program(made, program)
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


def test_the_machine_s_loops_are_vectorised():
    interpret = compiling.kernel(machine.interpret)
    interpret.compile((numba.typeof(applied(functions.exp, WIDE)[1]), numba.intp))
    code = interpret.inspect_llvm(interpret.signatures[0])
    # Only exp shifts bits left, and only phi takes an absolute value.
    for operation in ("fdiv", "fmul", "fadd reassoc", "select", "shl", "llvm.sqrt", "llvm.fabs"):
        assert re.search(rf"{re.escape(operation)}.*<\d+ x (double|i64)>", code), operation


def assert_same_density(model):
    """At two points, up to one constant; and the gradient against differences of that density."""
    layout = Layout(model)
    posterior = Posterior(model, layout)
    names = [*posterior.own, "theta1"]
    cells = posterior.cells(names)
    assembler = Assembler(posterior.graph, layout.size, 1)
    program = assembler.density(posterior.item_factors, layout.marked(cells, 0), derivatives=True)
    made, guess, rng, gaps = assembler.machine(), make_guess(model), np.random.default_rng(1), []

    def density():
        run_program(made, program)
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
def test_runs_longer_than_a_tile_in_stretches_or_scattered(model_of, answered):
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
