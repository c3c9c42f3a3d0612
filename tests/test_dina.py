from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mhirt_cli import api
from mhirt_cli.comparison.marginal import marginal_log_likelihood
from tests.fitting import CONFIGS, example, write_spec_in

Q = "item,x,y\nA1,1,0\nA2,,1\nA3,1,1\n"
DATA = "A1,A2,A3\n1,0,0\n0,1,1\n"


def dina(q_matrix=Q, **spec):
    data = {"item_table": "q.csv", "columns": {"attribute": ["x", "y"]}}
    return {"item_model": "dina", "data": data, "files": {"q.csv": q_matrix}} | spec


def test_chances_by_hand(model_of):
    values = {"guess": np.array([0.1, 0.2, 0.3]), "slip": np.array([0.15, 0.25, 0.35])}
    values["mastery"] = np.array([[1.0, 0], [1, 1]])
    right = model_of(DATA, **dina()).evaluator.probabilities(values)[:, 1]
    assert right == pytest.approx([0.85, 0.2, 0.3, 0.85, 0.75, 0.65])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (dina(Q.replace("A2,,1", "A2,2,1")), "holds '2'"),
        (dina(Q.replace("A2,,1", "A2,0,0")), "needs none of the attributes"),
        (dina("item,x,y\nA1,1,1\nA2,1,1\nA3,1,1\n"), "the same items need x and y"),
        (dina("item,x,y\nA1,1,0\nA2,1,0\nA3,1,0\n"), "no item needs y"),
        (dina(identification={"origin": "items"}), "declares none"),
    ],
)
def test_refusals(refusal_of, spec, message):
    assert message in refusal_of(DATA, **spec)


def test_fixed_slips_do_not_pass_for_a_scale(refusal_of):
    spec = dina(fixed={"file": "fixed.csv"})
    spec["files"]["fixed.csv"] = "item,guess,slip\nA1,0.1,0.1\nA2,0.1,0.1\n"
    assert "cannot set their scale" in refusal_of(DATA, **spec)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, sampling = (
        tmp_path_factory.mktemp("dina"),
        {"chains": 2, "burn_in": 100, "iterations": 150},
    )
    return api.fit(
        write_spec_in(folder, **example("dina"), sampling=sampling), folder / "run", quiet=True
    )


def test_mastery_of_persons_and_of_schools(run):
    data, own = pd.read_csv(CONFIGS / "data/dina.csv"), run.scores["mastery[add]"]
    assert own[(data["Q01"] + data["Q02"] == 2) & (data["Q07"] == 1)].min() > 0.9
    assert own[data[["Q01", "Q02", "Q07", "Q08"]].sum(axis=1) == 0].max() < 0.3
    schools = run.cluster_effects
    np.testing.assert_allclose(schools["mastery[add]"], own.groupby(data["school"]).mean())
    # Given the parameters, persons' uncertainties are nearly independent.
    alone = (own * (1 - own)).groupby(data["school"]).sum() ** 0.5 / 12
    assert schools["mastery[add]_sd"].mean() == pytest.approx(alone.mean(), rel=0.1)
    assert "WAIC or LOO" in run.record["unavailable"]["dic"]


def test_the_marginal_likelihood_sums_over_every_pattern_of_attributes(run):
    data, q = (pd.read_csv(CONFIGS / f"data/{name}.csv") for name in ("dina", "dina_items"))
    draw, (nodes, weights) = next(run.fitted.joint()), np.polynomial.hermite_e.hermegauss(61)
    theta = draw["u"][data["school"].factorize()[0]] + nodes
    ready = expit(draw["attribute_slope"] * (theta[..., None] - draw["attribute_difficulty"]))
    right, total = data.filter(regex="^Q").to_numpy(), 0
    for pattern in map(np.array, product((0, 1), repeat=3)):
        able = (q.iloc[:, 1:].to_numpy() <= pattern).all(axis=1)
        p = np.where(able, 1 - draw["slip"], draw["guess"])
        prior = np.where(pattern, ready, 1 - ready).prod(axis=2) @ weights / weights.sum()
        total += prior * np.where(right, p, 1 - p).prod(axis=1)
    np.testing.assert_allclose(marginal_log_likelihood(run.fitted)[0], np.log(total), atol=0.01)


def test_new_persons_get_their_mastery(run):
    scores = api.score(run, CONFIGS / "data/dina.csv").scores
    assert (scores["mastery[borrow]"] - run.scores["mastery[borrow]"]).abs().mean() < 0.03
