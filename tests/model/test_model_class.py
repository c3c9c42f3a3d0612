"""Levels, random slopes and paths between traits, without sampling."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mhirt_cli.bugs.program import Program
from mhirt_cli.model.parameters import reported_parameters
from mhirt_cli.model.recording import Recording
from mhirt_cli.model.shares import nested_covariances
from tests.engines.agreement import tiny_model
from tests.fitting import each
from tests.structures import CASES, COMBINED, COMBINED_ON_JAGS, measured, parent

SCHOOL = {"id": "school"}


def from_prior(model, seed=0, **given):
    names = [*Recording.of(model).traced, *model.program.unknowns]
    return model.program.evaluate(given, names, np.random.default_rng(seed))


def reported(model, values):
    traces = {name: values[name][None, None] for name in Recording.of(model).traced}
    return {p.name: p.draws.item() for p in reported_parameters(model, traces)}


def traits_law(model, values):
    """The mean and the precision of each of theta1, given all else."""
    law = np.empty((2, values["theta1"].size))
    for cells, own in model.program.laws("theta1", values):
        law[:, cells] = own.arguments
    return law


@pytest.mark.parametrize("name", ["orders", "parents", "predictor", "products"])
def test_the_text_gives_the_traits_the_covariance_that_python_derives(model_of, name):
    model, count = tiny_model(model_of, "2pl", {"traits": CASES[name].spec["traits"]}), 200_000
    values = from_prior(model)
    data = model.evaluator.data | model.structure.data() | {"N": np.array(float(count))}
    fixed = {n: values[n] for n in ("loading", "partial") if n in values}
    drawn = Program(model.structure.statements, data).evaluate(
        fixed, ["theta1", "theta2"], np.random.default_rng(1)
    )
    traits = np.column_stack([drawn[n] for n in ("theta1", "theta2") if n in drawn])
    implied = model.structure.paths.covariance_at(values)
    assert implied.diagonal() == pytest.approx(1)
    products = traits[:, :, None] * traits[:, None]
    assert (np.abs(products.mean(axis=0) - implied) < 4.5 * products.std(axis=0) / count**0.5).all()


def test_the_residual_variance_of_a_trait_with_two_parents_by_hand(model_of):
    model = tiny_model(model_of, "2pl", CASES["parents"].spec)
    given = {"loading": np.array([0.8, 0.8, 0.8, 0.8, 0.5, 0.3]), "partial": np.full((2, 1), 0.7)}
    residual = model.program.evaluate(given, ["residual"])["residual"][4]
    assert residual == pytest.approx(1 - 0.5**2 - 0.3**2 - 2 * 0.5 * 0.3 * 0.4)


@pytest.mark.parametrize(
    ("name", "zeroed", "simpler"),
    [
        ("slopes", {"u": np.s_[:, 1], "effect_X": np.s_[:]}, lambda v: {"u": v["u"][:, :1]}),
        ("factor", {"u": np.s_[:]}, lambda v: {}),
        ("diagonal", {"u": np.s_[:]}, lambda v: {}),
        ("on_parent", {"effect_W": np.s_[:], "effect_Z": np.s_[:]}, lambda v: {}),
        ("levels", {"u": np.s_[:]}, lambda v: {"u": v["u_2"]}),
        ("varying", {"u": np.s_[:, 3]}, lambda v: {"u": v["u"][:, :3]}),
        ("parents", {"loading": np.s_[5]}, lambda v: {"loading": v["loading"][:5]}),
        ("products", {"loading": np.s_[5:]}, lambda v: {"loading": v["loading"][:5]}),
    ],
)
def test_with_its_new_terms_at_zero_it_is_the_simpler_model(model_of, name, zeroed, simpler):
    full, without = (
        tiny_model(model_of, "2pl", s) for s in (CASES[name].spec, CASES[name].without)
    )
    drawn = from_prior(full)
    kept = {"u", "u_2", "theta1", "theta2", "loading", "partial", *(f"effect_{x}" for x in "WXZ")}
    values = {n: own.copy() for n, own in drawn.items() if n in kept}
    before = traits_law(full, values)
    for variable, cells in zeroed.items():
        values[variable][cells] = 0
    assert not np.allclose(traits_law(full, values), before)
    np.testing.assert_allclose(
        traits_law(full, values), traits_law(without, values | simpler(values))
    )


def test_a_path_of_zero_and_a_third_order_of_ones_reduce_too(model_of):
    paths = tiny_model(model_of, "2pl", CASES["predictor"].spec).structure.paths
    assert paths.covariance_at({"loading": np.zeros(1)}).tolist() == [[1, 0], [0, 1]]
    paths = tiny_model(model_of, "2pl", CASES["orders"].spec).structure.paths
    loadings = np.array([0.9, 0.8, 0.7, 0.6])
    implied = paths.covariance_at({"loading": np.append(loadings, [1, 1])})[:4, :4]
    np.testing.assert_allclose(implied, np.outer(loadings, loadings) + np.diag(1 - loadings**2))


def test_a_random_slope_and_its_predictor_by_hand(model_of):
    table = "school,x,z,A1,A2\n1,10,0,0,1\n1,14,0,1,0\n2,10,5,1,1\n2,14,5,0,0\n"
    school = SCHOOL | {"covariates": "z", "random_slopes": {"x": {"covariates": "z"}}}
    model = model_of(table, covariates="x", clusters={"school": school})
    given = {
        f"effect_{key}": np.array([[own]]) for key, own in zip("WZX", (2.0, 0, 4), strict=True)
    }
    given |= {"Sigma": np.array([[0.5, 0.4], [0.4, 8]]), "u": np.array([[0.1, 1], [0, 0]])}
    # x and z each arrive as -0.5 or 0.5, so the schools' slopes are 2 - 2 + 1 and 2 + 2.
    assert model.expected_traits(given).ravel() == pytest.approx([-0.4, 0.6, -2, 2])
    values = reported(model, from_prior(model, **given))
    assert values["effect[a,x:z]"] == pytest.approx(4 / (4 * 5))
    assert values["cov[school,a,a:x]"] == pytest.approx(0.4 / 4)
    assert values["cov[school,a:x,a:x]"] == pytest.approx(8 / 16)
    assert values["icc[school,a]"] == pytest.approx(0.5 / 1.5)
    assert values["r2[a]"] == pytest.approx((1 + 1) / (1 + 1 + 8 / 4 + 0.5 + 1))


@each("name", [*COMBINED, *COMBINED_ON_JAGS], quick=["levels_slopes_on_parent", "all_varying"])
def test_shares_of_variance_are_those_of_drawn_traits(model_of, name):
    """Over the clusters' effects and the persons, with the parameters held."""
    model, rng = (
        tiny_model(model_of, "2pl", (COMBINED | COMBINED_ON_JAGS)[name]),
        np.random.default_rng(2),
    )
    values, program = from_prior(model), model.usual_program
    held = {n: values[n] for n in Recording.of(model).traced if n in model.structure.variables}
    theta = np.array([program.evaluate(held, ["theta1"], rng)["theta1"] for _ in range(1500)])
    zero = {n: 0 * values[n] for n in model.present("u")}
    predicted = model.expected_traits(held | zero)
    squares = ((theta - predicted.mean(axis=0)) ** 2).mean(axis=1)
    for v, trait in enumerate(model.dataset.traits):
        if share := reported(model, values).get(f"r2[{trait}]"):
            error = squares[:, v].std() / len(squares) ** 0.5
            assert predicted[:, v].var() / share == pytest.approx(
                squares[:, v].mean(), abs=4.5 * error
            )


@given(st.lists(st.lists(st.integers(2, 5), min_size=2, max_size=3), min_size=2, max_size=4))
def test_nested_variances_are_unbiased_whatever_the_sizes(schools):
    """A quadratic form's mean is its sum over the columns of the covariance's root."""
    sizes = [size for school in schools for size in school]
    room = np.repeat(range(len(sizes)), sizes)
    school = np.repeat(range(len(schools)), list(map(sum, schools)))
    root = np.hstack(
        [np.eye(len(room)), 2 * np.eye(len(sizes))[room], 3 * np.eye(len(schools))[school]]
    )
    pupils, classes, _ = map(np.trace, nested_covariances(root, [room, school]))
    assert (pupils, classes) == pytest.approx((1, 4))


def test_levels_are_ordered_by_the_data_and_share_a_covariate_s_name(model_of):
    levels = {name: {"id": name, "covariates": "mean(ses)"} for name in ("school", "class")}
    model = tiny_model(model_of, "2pl", {"traits": measured("a"), "clusters": levels})
    assert [level.name for level in model.structure.levels] == ["class", "school"]
    assert model.dataset.covariate_names == ["class.mean(ses)", "school.mean(ses)"]


def test_two_loadings_are_tied_only_where_nothing_tells_them_apart(model_of):
    paths = tiny_model(model_of, "2pl", CASES["orders"].spec).structure.paths
    assert [paths.names[paths.paths[j].parent] for j in paths.tied] == ["g"]
    beside_another = {"traits": measured("abc", g=parent("ab"))}
    assert not tiny_model(model_of, "2pl", beside_another).structure.paths.tied


THREE = {"traits": measured("abc", g=parent("abc"))}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (
            THREE | {"covariates": {"ses": {"traits": [*"abcg"]}}},
            "ses on a, b, c, g cannot be told",
        ),
        (
            THREE | {"clusters": {"s": SCHOOL | {"traits": [*"abcg"]}}},
            "each s on a, b, c, g cannot",
        ),
        ({"traits": measured("abc", g=parent("abc"), h=parent("abc"))}, "all that g governs"),
        ({"traits": measured("abc", g=parent("ab"), h=parent("cb"))}, "g -> a, g -> b, h -> b"),
        (THREE | {"covariates": {"ses": {"traits": "gg"}}}, "Did you mean 'g'?"),
        ({"clusters": {"s": SCHOOL | {"random_slopes": "ses"}}}, "List it under `covariates`"),
        (
            {"covariates": "private", "clusters": {"s": SCHOOL | {"random_slopes": "private"}}},
            "private does not vary within any s",
        ),
        (
            {
                "covariates": "ses",
                "clusters": {"s": SCHOOL | {"random_slopes": {"ses": {"covariates": "private"}}}},
            },
            "'private' is no cluster's covariate",
        ),
        (
            THREE
            | {"covariates": {"ses": {"traits": "a"}}}
            | {"clusters": {"s": SCHOOL | {"random_slopes": {"ses": {"traits": "b"}}}}},
            "ses does not act on b",
        ),
        ({"clusters": {"s": SCHOOL, "c": {"id": "female"}}}, "Levels must be nested"),
        ({"clusters": {"s": SCHOOL, "c": {"id": ["school", "private"]}}}, "has just one"),
        (
            {"traits": measured("abc", b={"predictors": "a^2"}, c={"predictors": "b^2"})},
            "b depends on a product",
        ),
        (
            {"traits": measured("abc", b={"predictors": "a"}, c={"predictors": "b"})}
            | {"clusters": {"s": SCHOOL | {"random_slopes": ["a", "b"]}}},
            "b depends on a loading that varies",
        ),
    ],
)
def test_refusals(refusal_of, spec, message):
    assert message in refusal_of(CASES["factor"].simulate(1, schools=6, items=3)[0], **spec)


def test_a_diagonal_matrix_tells_a_parent_s_effects_from_its_children_s(model_of):
    clusters = {"school": SCHOOL | {"traits": [*"abcg"], "covariance": "diagonal"}}
    assert tiny_model(model_of, "2pl", THREE | {"clusters": clusters}).program.shapes["u"] == (6, 4)


@pytest.mark.parametrize("name", ["varying", "products"])
def test_the_native_engine_refuses_what_is_not_normal(refusal_of, name):
    table = CASES[name].simulate(1, schools=6, items=3)[0]
    refusal = refusal_of(table, command="fit", sampling={"engine": "native"}, **CASES[name].spec)
    assert "use --engine jags" in refusal


def test_the_prior_of_the_locations_is_estimated_unless_the_spec_states_one(model_of):
    table = pd.DataFrame({"A1": [0, 1, 1], "A2": [1, 0, 1]})
    assert {"mean_location", "sd_location_raw"} <= {*model_of(table).program.unknowns}
    for priors in ("paper", {"difficulty": {"normal": {"sd": 2}}}):
        assert "difficulty[i] ~ dnorm(0, 0.25)" in model_of(table, priors=priors).evaluator.text
        assert "_location" not in model_of(table, priors=priors).evaluator.text
