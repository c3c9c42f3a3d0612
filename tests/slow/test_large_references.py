"""lq2002 and sat12 against mirt."""

import pandas as pd
import pytest

from tests.fitting import COARSE, assert_near_maximum_likelihood
from tests.real_data import draws_of, reference, summarise

pytestmark = pytest.mark.slow
# mirt has no priors on these, so ours are wide.
WIDE = {"normal": {"sd": 10}}


def steps_and_slopes(rows, lowest_code=lambda item: 1):
    theirs = {f"slope[{item}]": value for (name, item), value in rows.items() if name == "a"}
    for (name, item), value in rows.items():
        if name in ("b1", "b2", "b3", "b4"):
            theirs[f"step[{item},{lowest_code(item) + int(name[1])}]"] = value
    return theirs


@pytest.fixture
def fit_leadership(fit_of, real_data):
    def fit(model, *locations, **priors):
        data, traits = {"file": real_data / "lq2002/data.csv"}, {"a": {"items": "LEAD01..LEAD11"}}
        priors |= dict.fromkeys(locations, WIDE)
        run = fit_of(data=data, traits=traits, item_model=model, priors=priors, sampling=COARSE)
        return run, reference(real_data / "lq2002", f"{model}_lead")

    return fit


@pytest.mark.parametrize("model", ["grm", "gpcm"])
def test_lq2002_with_free_slopes(fit_leadership, model):
    fit, rows = fit_leadership(model, "step")
    assert_near_maximum_likelihood(fit.estimates, steps_and_slopes(rows))


@pytest.mark.parametrize(
    ("model", "locations", "free"),
    [("pcm", ["step"], 44), ("rsm", ["difficulty", "threshold"], 14)],
)
def test_lq2002_with_a_common_slope(fit_leadership, model, locations, free):
    # Flat on mirt's scale, where each free location is multiplied by the slope.
    slope = {"gamma": {"shape": free + 1, "rate": 0.001}}
    fit, rows = fit_leadership(model, *locations, slope=slope)
    # mirt fixes the slope at 1 and frees the variance.
    draws = draws_of(fit)
    ours = {name: draws["slope[a]"] * values for name, values in draws.items()}
    theirs = steps_and_slopes({key: value for key, value in rows.items() if key[0] != "a"})
    theirs["slope[a]"] = rows["var_theta", "theta"]
    for (name, item), value in rows.items():
        if name == "b":
            theirs[f"difficulty[{item}]"] = value
        elif name.startswith("tau"):
            theirs[f"threshold[a,{int(name[3]) + 1}]"] = value
    assert theirs.keys() == ours.keys()
    assert_near_maximum_likelihood(summarise(ours), theirs)


def test_lq2002_second_order_grm(fit_of, real_data):
    folder, scales = real_data / "lq2002", ["LEAD", "TSIG", "HOSTIL"]
    data = {"file": folder / "data.csv", "item_table": folder / "items.csv"}
    traits = {name: {"items": {"domain": name}} for name in scales} | {"g": {"governs": scales}}
    fit = fit_of(data=data, traits=traits, item_model="grm", priors={"step": WIDE}, sampling=COARSE)
    rows = reference(folder, "second_order_grm")
    theirs = steps_and_slopes(rows, lambda item: 0 if item.startswith("HOSTIL") else 1)
    theirs |= {f"loading[{name},g]": rows["loading", name] for name in scales}
    print(fit.estimates.head(3))
    assert_near_maximum_likelihood(fit.estimates, theirs)


def test_sat12_3pl(fit_of, real_data, tmp_path):
    folder = real_data / "sat12"
    keys = pd.read_csv(folder / "items.csv")
    keys.loc[31, "key"] = 3
    keys.to_csv(tmp_path / "keys.csv", index=False)
    data = {"file": folder / "data.csv", "item_table": "keys.csv", "wrong": [8]}
    # mirt has this prior on guessing and no other. Flat priors would leave a 3PL's posterior
    # improper, so slopes and difficulties keep wide ones.
    priors = {"guessing": {"logit_normal": {"mean": -1.4, "sd": 0.5}}, "difficulty": WIDE}
    priors["slope"] = {"lognormal": {"sd": 1}}
    traits = {"a": {"items": "Item.*"}}
    # Under these priors a few weak items mix very slowly; their Monte Carlo errors show it.
    sampling = {"chains": 2, "iterations": 1500}
    fit = fit_of(data=data, traits=traits, item_model="3pl", priors=priors, sampling=sampling)
    assert fit.estimates["ess_bulk"].median() > 100
    families = {"a": "slope", "b": "difficulty", "c": "guessing"}
    rows = reference(folder, "3pl_prior_on_c")
    theirs = {f"{families[name]}[{item}]": value for (name, item), value in rows.items()}
    # With 600 persons a 3PL's posterior is far from normal, and theirs is its mode.
    assert_near_maximum_likelihood(fit.estimates, theirs, slack=1)
