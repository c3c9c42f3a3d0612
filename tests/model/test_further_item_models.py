"""The item models that need columns, person variables or an anchor."""

import numpy as np
import pandas as pd
import pytest

from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.load import load_model
from tests.fitting import CONFIGS
from tests.simulation import probabilities

BINARY = "A1,A2,A3,A4\n0,1,0,1\n1,0,1,0\n"
THREE = "A1,A2\n0,1\n1,2\n2,0\n"
ITEMS = "item,feature,testlet,position\nA1,0,t,90\nA2,1,t,10\nA3,5,t,100\nA4,2,,20\n"
RATED = "id,item,rater,mark\n1,A1,R1,0\n1,A1,R2,1\n1,A2,R1,2\n2,A1,R2,2\n2,A2,R2,0\n"
TWO_PL = {"slope": [2] * 4, "difficulty": [1] * 4}
STEPS = {"slope": [2], "difficulty": [0.25, 0.25], "threshold_raw": [[3, 4.5]]}
LLTM = {"slope": [2], "baseline": [1.25], "weight": [0.25]}
HURRIED = TWO_PL | {"guessing": [0.2] * 4, "onset_median": 0.8, "rate_median": 3}
HURRIED |= {"onset_sd": 1, "rate_sd": 1, "onset_raw": [0, 0], "rate_raw": [0, 0]}

# theta = 0.5 and slope = 2, so a difficulty of 1 gives a logit of -1, and a chance of 0.268941.
BY_HAND = {
    "4pl": (TWO_PL | {"guessing": [0.2] * 4, "ceiling": [0.9] * 4}, [0.611741, 0.388259]),
    # The feature is 2 below its mean, so the difficulty is 1.25 - 2 * 0.25 / 2.
    "lltm": (LLTM, [0.731059, 0.268941]),
    "lltm_residual": (LLTM | {"difficulty": [-0.5] * 4}, [0.119203, 0.880797]),
    # The rater's severity is 1, so the log odds of the two steps are 2 - 1 and -1 - 1.
    "facets": (STEPS | {"severity_raw": [3, 1]}, [0.244728, 0.665241, 0.090031]),
    "testlet": (
        TWO_PL | {"testlet_sd": [0.5], "testlet_effect_raw": [[3], [0]]},
        [0.119203, 0.880797],
    ),
    "bifactor": (
        TWO_PL | {"specific_slope_raw": [1.5] * 4, "specific": [[2, 0], [0, 0]]},
        [0.119203, 0.880797],
    ),
    # Item 90 of 100 with an onset of 0.8 and a rate of 3: 0.2 + 0.8 * 0.268941 * 0.729.
    "speeded": (HURRIED, [0.643153, 0.356847]),
    # 2 cosh(2), exp(2) * 2 cosh(1) and exp(3), normalised.
    "hcm": (
        {"slope": [2], "location": [1, 0], "latitude": [[1, 0.5], [0, 0]]},
        [0.149253, 0.452334, 0.398414],
    ),
    # 1, exp(1) and exp(-1), normalised.
    "nominal": (
        {"category_slope": [[1, -2], [0, 0]], "category_intercept": [[0.5, 0], [0, 0]]},
        [0.244728, 0.665241, 0.090031],
    ),
}


@pytest.fixture
def small(model_of):
    def build(name, table=None):
        if name == "facets":
            data = {"id": "id", "long": {"item": "item", "response": "mark"}}
            return model_of(RATED, item_model=name, data=data)
        table = table or (THREE if name in ("hcm", "nominal") else BINARY)
        files, data = {"items.csv": ITEMS}, {"item_table": "items.csv"}
        return model_of(table, item_model=name, files=files, data=data)

    return build


def table_of(model, values, theta=0.5):
    given = {name: np.array(value, dtype=float) for name, value in values.items()}
    return model.evaluator.probabilities(given | {"theta1": np.full(model.responses.shape, theta)})


@pytest.mark.parametrize("name", BY_HAND)
def test_probabilities_computed_by_hand(small, name):
    values, by_hand = BY_HAND[name]
    np.testing.assert_allclose(table_of(small(name), values)[0], by_hand, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "change", "simpler", "locations", "guessing"),
    [
        ("4pl", {"ceiling": [1] * 4}, "3pl", 1, 0.2),
        ("lltm", {"weight": [0]}, "1pl", 1.25, 0),
        ("facets", {"severity_raw": [2, 2]}, "rsm", [-0.5, 1], 0),
        ("testlet", {"testlet_sd": [0]}, "2pl", 1, 0),
        ("bifactor", {"specific_slope_raw": [0] * 4}, "2pl", 1, 0),
        ("speeded", {"onset_median": 1}, "3pl", 1, 0.2),
        ("speeded", {"rate_median": 0, "guessing": [0] * 4}, "2pl", 1, 0),
        (
            "nominal",
            {"category_slope": [[2, 4]] * 2, "category_intercept": [[1, -1]] * 2},
            "gpcm",
            [-0.5, 1],
            0,
        ),
    ],
)
def test_reduces_to_a_simpler_model(small, name, change, simpler, locations, guessing):
    model = small(name)
    for theta in (-1.7, 0.2, 2.4):
        expected = probabilities(simpler, np.array([theta]), 2, locations, guessing)
        table = table_of(model, BY_HAND[name][0] | change, theta)
        np.testing.assert_allclose(table, np.broadcast_to(expected, table.shape))


def test_the_lltm_with_a_vanishing_residual_is_the_lltm(small):
    def difficulties(name, residual_sd):
        given = {key: np.array(value, float) for key, value in LLTM.items()}
        given["residual_sd"] = np.array(residual_sd)
        rng, program = np.random.default_rng(1), small(name).program
        return np.array(
            [program.evaluate(given, ["difficulty"], rng)["difficulty"] for _ in range(250)]
        )

    exact = difficulties("lltm", 0)
    np.testing.assert_allclose(exact[0], [1, 1.125, 1.625, 1.25])
    np.testing.assert_allclose(difficulties("lltm_residual", 1e-9), exact, atol=1e-8)
    # An SD of 0.6 logits is 0.3 at a slope of 2. The bound is four standard errors.
    assert (difficulties("lltm_residual", 0.6) - exact).std() == pytest.approx(0.3, abs=0.027)


def test_the_bifactor_model_with_proportional_slopes_is_the_testlet_model(small):
    testlet = table_of(small("testlet"), BY_HAND["testlet"][0])
    values = TWO_PL | {"specific_slope_raw": [2 * 0.5] * 4, "specific": [[3, 0], [0, 0]]}
    np.testing.assert_allclose(table_of(small("bifactor"), values), testlet)
    np.testing.assert_allclose(testlet[3], [0.731059, 0.268941], atol=1e-6)


def test_unfolding_folds_a_symmetric_partial_credit_item(small):
    """Disagreeing from below and from above are one answer: that is Andrich's derivation."""
    for theta in (-1.7, 0.2, 2.4):
        five = probabilities("pcm", np.array([theta]), 2, 1 + np.array([-1, -0.5, 0.5, 1]))[0]
        folded = [five[0] + five[4], five[1] + five[3], five[2]]
        np.testing.assert_allclose(table_of(small("hcm"), BY_HAND["hcm"][0], theta)[0], folded)


def test_binary_unfolding_agrees_with_mirt(small):
    """mirt's probtrace for an `hcm` item with a1 = 2, d = -2 and rho = 1.5."""
    latitude = np.log(2 * np.cosh(1.5)) / 2
    values = {"slope": [2], "location": [1] * 4, "latitude": [[latitude]] * 4}
    np.testing.assert_allclose(table_of(small("hcm", BINARY), values)[0, 1], 0.6038802, atol=1e-7)


@pytest.mark.parametrize(("name", "signed"), [("hcm", "location"), ("nominal", "category_slope")])
def test_starts_point_the_way_that_the_anchor_does(name, signed):
    model = load_model(CONFIGS / f"{name}.yaml")
    (path,) = model.structure.spec.data.file
    truth = pd.read_csv(path.with_stem(path.stem + "_true_parameters"), index_col="name")["value"]
    guess = make_guess(model).values[signed]
    assert np.corrcoef(guess.ravel(), truth.filter(like=signed + "["))[0, 1] > 0.9


@pytest.mark.parametrize(("anchor", "sign"), [("Q01", -1), ("Q10", 1), (None, 0)])
def test_the_anchor_item_sets_the_direction(model_of, anchor, sign):
    traits = {"a": {"items": "Q*"} | ({"anchor": anchor} if anchor else {})}
    model = model_of(data={"file": CONFIGS / "data/attitudes.csv"}, item_model="hcm", traits=traits)
    (held,) = np.flatnonzero(model.evaluator.data["anchored"])
    location = make_guess(model).values["location"]
    assert location[held] > 0.5
    assert np.sign(location[-1]) == sign if anchor else held in (0, 1, 2, 7, 8, 9)


def test_an_anchor_keeps_its_sign_under_another_prior(model_of):
    priors = {"location": {"normal": {"sd": 1}}}
    text = model_of(THREE, item_model="hcm", priors=priors).evaluator.text
    assert "location[i] ~ dnorm(0, 1) T(ifelse(anchored[i], 0, -1000), )" in text


def test_monotone_items_make_an_anchor_needless(model_of, refusal_of):
    rules = [{"items": "A1", "model": "hcm"}, {"model": "gpcm"}]
    assert not model_of(THREE, item_model=rules).evaluator.data["anchored_hcm"].any()
    traits = {"a": {"items": "A*", "anchor": "A1"}}
    assert "already fix its direction" in refusal_of(THREE, item_model=rules, traits=traits)
