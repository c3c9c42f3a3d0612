import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from rich.console import Console

from mhirt_cli.engines.choice import faster_engine
from mhirt_cli.engines.native import compiling, histograms, sweep, tuning
from mhirt_cli.engines.native.moves import joint
from mhirt_cli.engines.native.ordering import exchangeable_cells
from mhirt_cli.engines.native.plan import Plan
from mhirt_cli.model.catalogue import built_in_text
from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.starts import make_start
from mhirt_cli.report import progress
from tests.engines.agreement import (
    LIMIT,
    STRUCTURES,
    largest_z,
    native_draws,
    native_worker,
    plain_draws,
    steered_table,
    tiny_model,
)
from tests.fitting import BRIEF, CONFIGS, each_example, example, run_fit
from tests.simulation import simulate

NATIVE = BRIEF | {"engine": "native"}
TWO_PL = built_in_text("2pl")


def test_a_template_s_person_variables_have_the_posterior_of_jags(model_of):
    model = tiny_model(model_of, "testlet", "one")
    assert largest_z(model, plain_draws(model, 5000), native_draws(model, 5000)) < LIMIT


_CLASSES = (
    TWO_PL.replace("(theta[r] - ", "(theta[r] + (gain[person[r]] + jump) * on[person[r]] - ")
    + """
jump ~ dnorm(1, 4)
share ~ dbeta(2, 2)
shared ~ dnorm(0, 1)
for (n in 1:N) {
  on[n] ~ dbern(ilogit(logit(share) + shared))
  gain[n] ~ dnorm(2 * shared * on[n], 4)
}"""
)


@pytest.mark.slow
def test_classes_are_summed_out_only_for_what_reads_them_through_their_prior(model_of):
    model, states = tiny_model(model_of, "own.j2", "one", files={"own.j2": _CLASSES}), []
    draws = native_draws(model, 5000, lambda state: states.append(state) or state)
    assert states[0].binary.frees[-1].sum() == 1
    assert largest_z(model, plain_draws(model, 5000), draws) < LIMIT


def test_dina_has_the_posterior_of_jags(model_of):
    table = simulate("2pl", 1, items=5, clusters=6, size=6, variance=0.5, slope=2).table
    q_matrix = "item,x,y\nA01,1,0\nA02,0,1\nA03,1,1\nA04,1,0\nA05,0,1\n"
    data = {"item_table": "q.csv", "columns": {"attribute": ["x", "y"]}}
    spec = {"data": data, "files": {"q.csv": q_matrix}} | STRUCTURES["one_multilevel"]
    model, states = model_of(table, item_model="dina", **spec), []
    draws = native_draws(model, 5000, lambda state: states.append(state) or state)
    assert states[0].binary.frees.sum(axis=1).tolist() == [2, 2, 4]
    assert largest_z(model, plain_draws(model, 5000), draws) < LIMIT


def test_bounces_between_narrow_bounds_keep_the_posterior_and_mix(model_of):
    bounds = {"slope": (1, 1.3), "difficulty": (-0.1, 0.1), "guessing": (0, 0.3)}
    priors = {n: {"uniform": {"lower": low, "upper": high}} for n, (low, high) in bounds.items()}
    model = tiny_model(model_of, "3pl", "one", priors=priors)
    draws = native_draws(model, 5000)
    assert largest_z(model, plain_draws(model, 5000), draws) < LIMIT
    assert min(array_stats.ess(draws[name][:, None]).min() for name in bounds) > 1000


def test_graded_steps_mix_around_categories_that_nobody_chose(model_of):
    table = simulate("grm", 1, items=6, clusters=20, size=20, categories=5, slope=2.5).table
    table = table.replace({"A01": {1: 0, 3: 2}, "A02": {2: 1, 3: 1}})
    table = table.assign(A05=table["A05"].clip(0, 2), A06=table["A06"].clip(1, 2))
    draws = native_draws(model_of(table, item_model="grm"), 1000)
    steps = np.sort(draws["step_raw"][:4], axis=1).reshape(-1, 1, 1000)
    assert array_stats.ess(steps).min() > 150


@pytest.mark.parametrize(
    ("old", "new", "ordered"),
    [
        ("", "", True),
        ("dnorm(mean_location[trait[i]],", "dnorm(k,", False),
        (
            "slope[i] * step[i, 1:(K[i] - 1)]",
            "slope[i] * step[i, 1:2] + step_raw[i, 1]",
            False,
        ),
    ],
)
def test_raw_steps_are_kept_in_order_only_if_it_makes_no_difference(model_of, old, new, ordered):
    files = {"own.bugs.j2": built_in_text("grm").replace(old, new)}
    table = simulate("grm", 1, items=3, clusters=6, size=4, categories=3).table
    model = model_of(table, item_model="own.bugs.j2", files=files)
    rows = [
        row for cells in exchangeable_cells(model.program, "step_raw") for row in cells.tolist()
    ]
    assert rows == [[0, 1], [2, 3], [4, 5]] * ordered


@pytest.mark.slow
@pytest.mark.parametrize("name", ["3pl", "bifactor"])
def test_the_joint_trajectory_keeps_the_posterior(model_of, monkeypatch, name):
    monkeypatch.setattr(tuning, "_slowest", lambda draws: float(draws.shape[1] == 1))
    model, states = tiny_model(model_of, name, "pair"), []
    draws = native_draws(model, 5000, lambda state: states.append(state) or state)
    assert states[0].joint.tuning[joint.ACCEPTED] > 2500
    assert largest_z(model, plain_draws(model, 5000), draws) < LIMIT


@pytest.mark.slow
def test_further_turns_keep_the_posterior(model_of, monkeypatch):
    monkeypatch.setattr(tuning, "_slowest", lambda draws: float(draws.shape[1] == 0))
    monkeypatch.setattr(tuning, "_JOINT_SHARES", (1, 0.05, 0.25))
    model, states = tiny_model(model_of, "speeded", "one"), []
    draws = native_draws(model, 5000, lambda state: states.append(state) or state)
    assert states[0].blocks.further_turns[0] == 3
    assert largest_z(model, plain_draws(model, 5000), draws) < LIMIT


@pytest.mark.slow
def test_further_transports_keep_the_posterior(model_of, monkeypatch):
    monkeypatch.setattr(tuning, "_slowest", lambda draws: float(draws.shape[1] != 3))
    model, states = tiny_model(model_of, "2pl", "higher_multilevel"), []
    draws = native_draws(model, 5000, lambda state: states.append(state) or state)
    assert states[0].further_transports[0] == 8
    assert largest_z(model, plain_draws(model, 5000), draws) < LIMIT


def test_histograms_steer_the_items_well_and_leave_the_posterior_alone(model_of, monkeypatch):
    model, states = model_of(steered_table("3pl"), item_model="3pl"), []
    steered = native_draws(model, 3000, lambda state: states.append(state) or state)
    monkeypatch.setattr(histograms, "_LEAST_SAVING", np.inf)
    exact = native_draws(model, 3000, lambda state: states.append(state) or state)
    assert [len(state.histograms.rows) for state in states] == [8, 0]
    assert largest_z(model, steered, exact) < LIMIT
    # The joint trajectory has the exact gradient.
    own, gradients = states[0], []
    sweep.probe_persons(own)
    own.machine.resting[:] = False
    for program in (own.joint.program, own.blocks.updates[0, 3]):
        sweep.run_program(own.machine, program)
        gradients.append(own.machine.gradient[own.blocks.address])
    assert 0 < np.linalg.norm(gradients[1] - gradients[0]) < 0.1 * np.linalg.norm(gradients[0])


def test_histograms_do_not_hold_back_a_very_steep_item(model_of):
    rng = np.random.default_rng(1)
    logits = np.outer(rng.normal(size=4000), [8, 3, 3, 2, 2, 2]) + rng.logistic(size=(4000, 6))
    table = pd.DataFrame(np.digitize(logits / [8, 3, 3, 2, 2, 2], [-1, 0, 1])).add_prefix("A")
    worker = native_worker(model_of(table, item_model="grm"), 250)
    worker.warm_up()
    assert worker.chain.state.blocks.reach.min() > 0.05


def test_the_origin_mixes_when_many_items_priors_pull_on_it(model_of):
    table = simulate("2pl", 1, items=80, clusters=30, variance=1, spread=0.5).table
    priors = {"difficulty": {"normal": {"mean": 3, "sd": 2}}}
    model = model_of(table, priors=priors, clusters={"school": {"id": "school"}})
    origin = native_worker(model, 150).draws(0, 1000)["difficulty"].mean(axis=1)
    assert array_stats.ess(origin[None]) > 300


@each_example(["dina", "mixed_items", "speeded"], but=["polynomial", "varying_loadings"])
def test_every_example_runs_on_the_one_compiled_sweep(fit_of, name):
    fit = fit_of(**example(name) | {"sampling": NATIVE})
    assert fit.record["engine"]["deviance_error"] < 1e-10
    assert [*fit.record["unavailable"]] == ["dic", "curves"] * (name == "dina")
    assert fit.estimates[["mean", "sd"]].notna().all(axis=None)
    assert len(sweep.sweeps.signatures) == 1


def test_recorded_values_are_those_that_the_text_defines(model_of):
    model = tiny_model(model_of, "testlet", "higher_multilevel")
    worker = native_worker(model, 20)
    traces = worker.draws(0, 1)
    moments = worker.finish()[0].moments
    recorded = {n: t[0] for n, t in traces.items()} | {n: m.mean for n, m in moments.items()}
    derived = ["Sigma", "testlet_variance", "testlet_effect", "overall", "within"]
    values = model.program.evaluate({n: recorded[n] for n in model.program.unknowns}, derived)
    for name in derived:
        np.testing.assert_allclose(recorded[name], values[name], atol=1e-10, err_msg=name)


def test_a_whole_fit_converges_and_passes_its_checks(fit_of):
    fit = fit_of(**example("mhirt") | {"sampling": {"engine": "native"}})
    assert (fit.status, fit.record["engine"]["name"]) == (0, "native")
    assert fit.record["ppmc"] and not any(check["misfit"] for check in fit.record["ppmc"])
    assert (fit.folder / "jags/inits4.R").exists()


@pytest.mark.slow
def test_a_whole_fit_repeats(write_spec, tmp_path):
    spec = write_spec(**example("mhirt"))
    fit, again = (run_fit(spec, tmp_path / name, "--engine", "native") for name in "12")
    for name in ("estimates.csv", "scores.csv", "report.md"):
        assert (fit.folder / name).read_text() == (again.folder / name).read_text()


@pytest.mark.parametrize("name", ["3pl", "grm_ogive", "hcm"])
def test_replicates_have_the_evaluator_s_mean_and_variance(model_of, name):
    model, rng = tiny_model(model_of, name, "pair"), np.random.default_rng(1)
    guess = make_guess(model)
    replicate, values = Plan(model, guess).replicator, make_start(model, guess, rng)
    totals = np.array([model.responses.totals(replicate(values, rng)) for _ in range(4000)])
    table = model.evaluator.probabilities(values)
    scores = np.arange(table.shape[1])
    mean = model.responses.totals(table @ scores)
    variance = model.responses.totals(table @ scores**2 - (table @ scores) ** 2)
    assert np.abs((totals.mean(axis=0) - mean) / np.sqrt(variance / 4000)).max() < LIMIT
    assert (totals.var(axis=0) / variance).mean() == pytest.approx(1, abs=0.02)


@pytest.mark.slow
def test_long_tests_extreme_scores_and_steep_slopes_neither_underflow_nor_stick(model_of):
    table = simulate("1pl", 1, items=1200, clusters=4, slope=6, spread=1.5).table
    items = table.filter(regex="^A").columns
    table.loc[0, items], table.loc[1, items] = 1, 0
    # Answers at random: this person's likelihood is far below the smallest double.
    table.loc[2, items] = np.arange(1200) % 2
    model = model_of(
        table, item_model="1pl", priors={"slope": {"lognormal": {"mean": 1.8, "sd": 0.01}}}
    )
    worker = native_worker(model, 150)
    assert worker.warm_up()["deviance_error"] < 1e-6
    worker.draws(0, 200)
    chain = worker.chain
    assert chain.state.persons.likelihood.min() < -1000
    assert (
        min(chain.state.persons.accepted.min(), chain.state.blocks.accepted.min())
        > 0.3 * 200 * sweep.ROUNDS
    )
    theta = worker.finish()[0].moments["theta1"].mean[:, 0]
    scores = table[items].sum(axis=1)
    assert (scores[theta.argmax()], scores[theta.argmin()]) == (1200, 0)


def test_one_who_disagrees_with_everything_is_sampled_at_both_ends(model_of):
    table = pd.read_csv(CONFIGS / "data/attitudes.csv")
    table.iloc[0, 2:] = 1
    theta = native_draws(model_of(table, item_model="hcm", traits={"a": {"items": "Q*"}}), 500)
    assert theta["theta1"][0].min() < -2 < 2 < theta["theta1"][0].max()


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (
            TWO_PL.replace("(p[r])\n}", "(p[r] * (0.5 + on[person[r]] / 2))\n}")
            + "for (n in 1:N) { on[n] ~ dbin(0.5, 1) }",
            "line 13: on is discrete, and not a dbern",
        ),
        (TWO_PL.replace("dlnorm(0, 1)", "dgen.gamma(2, 1, 1)"), "line 6: mhirt does not know"),
        (TWO_PL.replace("theta[r]", "sin(theta[r])"), "line 10: it has no sin()"),
        (
            TWO_PL.replace("theta[r]", "theta[r] + theta2[person[r]]"),
            "reads the structure's theta2",
        ),
        (TWO_PL.replace("theta[r]", "theta[r] - theta1[1, 1]"), "the traits of several persons"),
    ],
    ids=range(5),
)
def test_what_it_cannot_fit_is_refused_by_name(refusal_of, model_of, template, message):
    table = simulate("2pl", 1, dict.fromkeys("ab", 0.7), clusters=4).table
    spec = {"item_model": "mine.j2", "files": {"mine.j2": template}} | STRUCTURES["pair"]
    refusal = refusal_of(table, command="fit", sampling=NATIVE, **spec)
    assert "use --engine jags" in refusal
    assert message in refusal
    assert faster_engine(model_of(table, **spec)) is None


def test_an_edited_structure_is_refused(refusal_of):
    files = {"mine/structure/persons.bugs.j2": "for (n in 1:N) { theta1[n, 1] ~ dt(0, 1, 4) }"}
    spec = {"templates": "mine", "files": files, "sampling": NATIVE}
    refusal = refusal_of(simulate("2pl", 1).table, command="fit", **spec)
    assert "persons.bugs.j2, line 1 changes the built-in structure" in refusal


@pytest.mark.parametrize(("iterations", "times"), [(100_000, 1), (100, 0)])
def test_a_long_jags_run_is_told_of_the_native_engine_once(
    model_of, monkeypatch, iterations, times
):
    model, clock, log = model_of("A1,A2\n0,1\n1,0\n"), iter(range(100)), io.StringIO()
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    display = progress.ProgressDisplay(Console(file=log, width=200), lambda: faster_engine(model))
    display.expect(iterations, "sampling", firm=True)
    for _ in range(9):
        display.advance(10)
    assert log.getvalue().count("--engine native") == times


def test_a_change_in_any_kernel_s_file_changes_the_name_of_the_cache(tmp_path, model_of):
    native_worker(model_of("A1,A2\n0,1\n1,0\n"), 1).warm_up()
    assert compiling.is_cached(sweep.sweeps)
    copy = shutil.copytree(Path(sweep.__file__).parent, tmp_path / "native")
    assert compiling.source_key(copy) in sweep.sweeps.__qualname__
    (copy / "moves/dense.py").write_text((copy / "moves/dense.py").read_text() + "#")
    assert compiling.source_key(copy) not in sweep.sweeps.__qualname__
