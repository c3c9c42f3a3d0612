from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from mhirt_cli.bugs.parser import parse
from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.parameters import reported_parameters
from mhirt_cli.model.recording import Recording
from mhirt_cli.model.starts import make_start
from tests.simulation import simulate

THREE = {t: {"items": f"{t.upper()}*"} for t in "abc"}
HIGHER = THREE | {"g": {"governs": list("abc")}}
SCHOOLS = {"school": {"id": "school"}}


def test_a_single_trait_has_no_unused_branches(model_of):
    text = model_of("A1,A2\n0,1\n1,0\n").evaluator.text
    for word in ("loading", "theta2", "cluster", "effect", "Sigma", "expected", "paper"):
        assert word not in text


def test_labels_never_become_code(model_of):
    table = "A1,A2\n0,1\n1,0\n"
    hostile = model_of(table, traits={"x\n} z <- 1 {{ 7 * 7 }}": {"items": "A*"}})
    assert "7 * 7" in hostile.evaluator.text
    assert len(parse(hostile.evaluator.text)) == len(parse(model_of(table).evaluator.text))


def test_the_strongest_child_is_the_anchor_unless_one_is_named(model_of):
    table = simulate("2pl", 1, {"a": 0.5, "b": -0.9, "c": 0.6}, items=10, clusters=100).table
    model = model_of(table, traits=HIGHER)
    assert model.positive_loadings == {"g": "b"}
    assert np.sign(model.sketch.loading).tolist() == [-1, 1, -1]
    named = THREE | {"g": {"governs": list("abc"), "anchor": "c"}}
    assert model_of(table, traits=named).positive_loadings == {"g": "c"}


def test_two_children_have_loadings_of_one_size(model_of):
    table = simulate("2pl", 1, {"a": 0.8, "b": -0.8}).table
    model = model_of(table, traits={"a": THREE["a"], "b": THREE["b"], "g": {"governs": ["a", "b"]}})
    rng = np.random.default_rng(1)
    draws = np.array([model.program.evaluate({}, ["loading"], rng)["loading"] for _ in range(20)])
    np.testing.assert_array_equal(draws[:, 0], np.abs(draws[:, 1]))
    assert (draws[:, 1] < 0).any()


def test_correlations_are_uniform_over_matrices(model_of):
    """Then each of them is Beta(V / 2, V / 2) on (-1, 1), whatever its position."""
    table = simulate("2pl", 1, dict.fromkeys("abcd", 0.5), clusters=3).table
    model = model_of(table, traits=THREE | {"d": {"items": "D*"}})
    rng = np.random.default_rng(1)
    draws = np.array([model.program.evaluate({}, ["cor"], rng)["cor"] for _ in range(1500)])
    np.testing.assert_allclose(draws.diagonal(axis1=1, axis2=2), 1)
    for v, w in [(0, 1), (1, 2), (2, 3)]:
        assert stats.kstest(draws[:, v, w], stats.beta(2, 2, -1, 2).cdf).pvalue > 0.001


def test_shifting_or_rescaling_a_covariate_changes_only_its_unit(model_of):
    table = simulate("2pl", 1).table
    plain = model_of(table, covariates=["ses"]).dataset.designs["W"]
    moved = model_of(table.assign(ses=2007 + 100 * table["ses"]), covariates=["ses"])
    np.testing.assert_allclose(moved.dataset.designs["W"].matrix, plain.matrix, atol=1e-10)
    np.testing.assert_allclose(moved.dataset.designs["W"].units, 100 * plain.units)


def test_effects_and_variance_shares_by_hand(model_of):
    table = "school,z,A1,A2\n1,10,0,1\n1,10,1,0\n2,14,1,1\n2,14,0,0\n"
    model = model_of(table, clusters={"school": {"id": "school", "covariates": "z"}})
    traces = {
        name: np.ones((1, 1, *model.program.shapes[name])) for name in Recording.of(model).traced
    }
    traces |= {"effect_Z": 2 * traces["effect_Z"], "Sigma": 0.5 * traces["Sigma"]}
    values = {p.name: p.draws.item() for p in reported_parameters(model, traces)}
    # z moves the trait by -1 or +1, so it adds a variance of 1, all of it between schools.
    assert values["effect[a,z]"] == pytest.approx(0.5)
    assert values["icc[school,a]"] == pytest.approx(0.5 / 1.5)
    assert values["icc_unconditional[school,a]"] == pytest.approx(1.5 / 2.5)
    assert values["r2[a]"] == pytest.approx(1 / 2.5)


def test_the_overall_score_projects_school_effects_on_the_loadings(model_of):
    model = model_of(
        simulate("2pl", 1, dict.fromkeys("abc", 0.8)).table, traits=HIGHER, clusters=SCHOOLS
    )
    loading = np.array([0.9, 0.6, -0.3])
    # The second part is at right angles to the loadings, so only the first one counts.
    u = np.tile(2 * loading + [0, 0.5, 1], (20, 1))
    given = {"loading": loading, "u": u, "theta2": np.full(200, 0.25)}
    np.testing.assert_allclose(model.program.evaluate(given, ["overall"])["overall"], 2.25)


@pytest.mark.parametrize("name", ["2pno", "3pl", "gpcm", "grm"])
def test_starts_are_dispersed_around_the_data(model_of, name):
    made = simulate(name, 1, dict.fromkeys("abc", 0.8), clusters=60, variance=0.5, spread=1.5)
    model = model_of(made.table, item_model=name, traits=HIGHER, clusters=SCHOOLS)
    guess = make_guess(model)
    first, second = (make_start(model, guess, np.random.default_rng(seed)) for seed in (1, 2))
    assert set(first) == set(model.program.unknowns)
    assert all((first[name] != second[name]).all() for name in first)
    assert np.corrcoef(guess.theta.ravel(), made.theta.ravel())[0, 1] > 0.7
    assert 0.75 < np.median(guess.values["slope"]) < 1.33


def test_a_careless_response_to_a_steep_item_gets_a_possible_start(model_of):
    model = model_of("A1,A2\n0,1\n1,0\n", item_model="2pno", priors="paper")
    # Ten standard deviations from the first person's wrong answer, where a probit rounds to 1.
    far = np.full((2, 1), 10.0)
    items = {"slope": np.ones(2), "difficulty": np.zeros(2)}
    guess = replace(
        make_guess(model), values=items | {"theta1": far}, theta=far, information=10 * far
    )
    start = make_start(model, guess, np.random.default_rng(1))
    assert np.isfinite(model.evaluator.deviance(start))
