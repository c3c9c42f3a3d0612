import numpy as np
import pytest

from mhirt_cli.errors import InputError
from mhirt_cli.model.catalogue import item_models
from tests.model.test_further_item_models import BY_HAND
from tests.simulation import BINARY, ORDERED, probabilities

TWO = "A1,A2\n0,1\n1,0\n"
THREE = "A1,A2\n0,1\n1,2\n2,0\n"
STEPS = [[-0.5, 1.0], [0.0, 0.3]]


def first_row(model, **values):
    given = {name: np.array(value, dtype=float) for name, value in values.items()}
    return model.evaluator.probabilities(given | {"theta1": np.full(model.responses.shape, 0.5)})[0]


def test_every_template_is_tested():
    assert sorted([*BINARY, *ORDERED, *BY_HAND, "dina"]) == item_models()


# theta = 0.5 and slope = 2, so a location of -0.5 gives 2 and a location of 1 gives -1.
@pytest.mark.parametrize(
    ("name", "values", "by_hand"),
    [
        ("1pl", {"slope": [2], "difficulty": [-0.5, 9]}, [0.119203, 0.880797]),
        ("2pl", {"slope": [2, 9], "difficulty": [1, 9]}, [0.731059, 0.268941]),
        ("2pno", {"slope": [2, 9], "difficulty": [1, 9]}, [0.841345, 0.158655]),
        (
            "3pl",
            {"slope": [2, 9], "difficulty": [1, 9], "guessing": [0.2, 0]},
            [0.584847, 0.415153],
        ),
        ("pcm", {"slope": [2], "step": STEPS}, [0.090031, 0.665241, 0.244728]),
        ("gpcm", {"slope": [2, 9], "step": STEPS}, [0.090031, 0.665241, 0.244728]),
        (
            "rsm",
            {"slope": [2], "difficulty": [0.25, 9], "threshold_raw": [[3, 4.5]]},
            [0.090031, 0.665241, 0.244728],
        ),
        ("grm", {"slope": [2, 9], "step_raw": [[1, -0.5], [0, 1]]}, [0.119203, 0.611856, 0.268941]),
        ("grm_ogive", {"slope": [2, 9], "step_raw": STEPS}, [0.022750, 0.818595, 0.158655]),
    ],
)
def test_probabilities_computed_by_hand(model_of, name, values, by_hand):
    model = model_of(TWO if name in BINARY else THREE, item_model=name)
    np.testing.assert_allclose(first_row(model, **values), by_hand, atol=1e-6)


@pytest.mark.parametrize(("name", "steps"), [("gpcm", "step"), ("grm", "step_raw")])
def test_two_categories_reduce_to_the_2pl(model_of, name, steps):
    row = first_row(model_of(TWO, item_model=name), slope=[2, 9], **{steps: [[1], [9]]})
    np.testing.assert_allclose(row, [0.731059, 0.268941], atol=1e-6)


def test_models_and_categories_mix_within_a_trait(model_of):
    rules = [{"items": "A2", "model": "2pl"}, {"model": "gpcm"}]
    model = model_of("A1,A2,A3\n0,1,3\n2,0,\n1,,0\n", item_model=rules)
    theta = np.array([[0.3], [-1], [2]])
    values = {
        "theta1": theta,
        "slope_gpcm": np.array([1.5, 0.7]),
        "step_gpcm": np.array([[-1, 1, np.nan], [0.5, 0, 2]]),
        "slope_2pl": np.array([2.0]),
        "difficulty_2pl": np.array([0.1]),
    }
    a1 = probabilities("gpcm", theta[:, 0], 1.5, [-1, 1])
    a2 = probabilities("2pl", theta[:, 0], 2, 0.1)
    a3 = probabilities("gpcm", theta[:, 0], 0.7, [0.5, 0, 2])
    observed = [a1[0, 0], a1[1, 2], a1[2, 1], a2[0, 1], a2[1, 0], a3[0, 3], a3[2, 0]]
    assert len(model.responses) == 7
    assert model.evaluator.deviance(values) == pytest.approx(-2 * np.log(observed).sum())


def test_a_rating_scale_item_keeps_the_common_scale(model_of):
    model = model_of("A1,A2\n1,2\n2,3\n3,2\n", item_model="rsm")
    assert model.responses.score[model.responses.item == 1].tolist() == [1, 2, 1]


@pytest.mark.parametrize(
    ("spec", "line"),
    [
        ({}, "slope[i] ~ dlnorm(0, 4)"),
        ({"priors": "paper"}, "slope[i] ~ dlnorm(0, 0.25)"),
        ({"priors": "paper"}, "guessing[i] ~ dbeta(1, 1)"),
        ({"priors": {"difficulty": {"normal": {"mean": 1, "sd": 0.5}}}}, "dnorm(1, 4)\n"),
        ({"priors": {"slope": {"normal": {"mean": 1, "sd": 2}}}}, "dnorm(1, 0.25) T(0, )"),
        (
            {"priors": {"guessing": {"logit_normal": {"sd": 1}}}},
            "logit(guessing[i]) <- guessing_raw",
        ),
    ],
)
def test_priors_reach_the_text(model_of, spec, line):
    assert line in model_of(TWO, item_model="3pl", **spec).evaluator.text


@pytest.mark.parametrize(
    ("table", "spec", "message"),
    [
        (THREE, {}, "line 4, column 'A1' holds '2'"),
        (TWO, {"item_model": "gcpm"}, "Did you mean 'gpcm'?"),
        (TWO, {"priors": {"slopes": {"lognormal": {"sd": 1}}}}, "Did you mean 'slope'?"),
        (TWO, {"priors": {"slope": {"uniform": {"lower": -1, "upper": 1}}}}, "between 0 and inf"),
        (TWO, {"data": {"categories": "1..2"}}, "line 2, column 'A1' holds '0', outside"),
        (TWO, {"traits": {"row": {"items": "A*"}}}, "two things named row"),
    ],
)
def test_refusals(model_of, table, spec, message):
    with pytest.raises(InputError) as error:
        model_of(table, **spec)
    assert message in str(error.value)
