"""Each further item model, and a custom one, in two traits under a parent, in schools."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mhirt_cli import api
from tests.fitting import CONFIGS, mhirt, run_fit
from tests.studies.conftest import write_study

pytestmark = pytest.mark.slow

ITEMS = "item,feature,testlet\n" + "".join(
    f"{t}{i + 1},{i % 4},{t + str(i // 4) if i < 8 else ''}\n" for t in "AB" for i in range(10)
)
LONG = {"long": {"item": "item", "response": "y"}}
SLOPE = {"slope": {"lognormal": {"mean": 0.45, "sd": 0.2}}}
TWO_PL = SLOPE | {"difficulty": {"normal": {"sd": 0.8}}}
ORDERS = [["A1..A10", "B1..B10"], ["B1..B10", "A1..A10"]]

# Item parameters are drawn from the priors that the fit then uses; `values` fixes the rest.
CASES = {
    "4pl": {"priors": TWO_PL},
    "lltm": {"priors": SLOPE, "values": {"baseline": [0.3, -0.3], "weight": 0.5}},
    "lltm_residual": {
        "priors": SLOPE,
        "values": {"baseline": [0.3, -0.3], "weight": 0.5, "residual_sd": 0.5},
    },
    "facets": {
        "priors": TWO_PL,
        "values": {"threshold": [-0.8, 0.8], "severity": [-0.6, -0.2, 0.1, 0.7]},
        "data": LONG | {"categories": "0..2"},
        "plan": {"raters": {"count": 4, "per_person": 1}},
    },
    "testlet": {"priors": TWO_PL, "values": {"testlet_sd": [1, 0.5]}},
    "bifactor": {"priors": TWO_PL | {"specific_slope": {"lognormal": {"sd": 0.25}}}},
    "speeded": {
        "priors": TWO_PL,
        "values": {"onset_median": 0.65, "onset_sd": 0.7, "rate_median": 3, "rate_sd": 0.3},
        "data": LONG,
        "plan": {"booklets": ORDERS, "position": "position"},
    },
    "hcm": {
        "priors": SLOPE,
        "values": {"location": np.linspace(1.8, -1.8, 10).tolist(), "latitude": [1.5, 0.8]},
        "data": {"categories": "0..2"},
        "anchors": True,
    },
    "nominal": {
        "priors": {"category_intercept": {"normal": {"sd": 0.5}}},
        "values": {"category_slope": [0.6, 1.6, 1.2, -0.4]},
        "data": {"categories": "0..2"},
        "anchors": True,
    },
    "custom": {
        "priors": TWO_PL,
        "values": {"lapse_median": 0.15, "lapse_sd": 1.2},
        "item_model": [{"items": "?[13579]", "model": "lapse.bugs.j2"}, {"model": "2pl"}],
    },
}


@pytest.mark.parametrize("name", CASES)
def test_recovery_inside_a_multilevel_higher_order_model(write_spec, tmp_path, name):
    case = CASES[name]
    traits = {t.lower(): {"items": f"{t}1..{t}10"} for t in "AB"}
    if case.get("anchors"):
        traits = {t: trait | {"anchor": f"{t.upper()}1"} for t, trait in traits.items()}
    values = {"loading": 0.75, "cov": {"variance": 0.4, "correlation": 0.5}, "effect": 0.3}
    plan = {"persons": 600, "clusters": 50, "columns": {"female": [0, 1]}} | case.get("plan", {})
    spec = write_spec(
        data={"id": "id", "item_table": "items.csv"} | case.get("data", {}),
        files={"items.csv": ITEMS, "lapse.bugs.j2": (CONFIGS / "lapse.bugs.j2").read_text()},
        item_model=case.get("item_model", name),
        traits=traits | {"g": {"governs": ["a", "b"]}},
        covariates="female",
        clusters={"school": {"id": "school"}},
        priors=case["priors"],
        simulate=plan | {"values": values | case.get("values", {})},
        sampling={"chains": 2, "iterations": 1500},
    )
    assert mhirt("simulate", spec).exit_code == 0
    fit = run_fit(spec, tmp_path / "run")

    truth = pd.read_csv(tmp_path / "data_true_parameters.csv", index_col="name")["value"]
    # An r2 near 0 is the square of an effect, and far too skewed for a z. The effect is tested.
    table = fit.estimates.join(truth).query("sd > 0 and not name.str.startswith('r2')")
    z = (table["median"] - table["value"]) / table["sd"]
    inside = table["value"].between(table["q2.5"], table["q97.5"])
    print(f"{name}: largest |z| {z.abs().max():.1f}, {inside.sum()} of {len(z)} covered")
    assert z.abs().max() < 4, z.abs().idxmax()

    # Persons: standardised errors have SD 1, but for the scale's own error of about 5%.
    scores = pd.read_csv(fit.folder / "scores.csv")
    true = pd.read_csv(tmp_path / "data_true_scores.csv")
    for column in true.columns[1:]:
        errors = (scores[column] - true[column]) / scores[f"{column}_sd"]
        print(f"  {column}: error SD {errors.std():.2f}")
    for trait in "ab":
        assert stats.pearsonr(scores[trait], true[trait]).statistic ** 2 == pytest.approx(
            fit.record["reliability"][trait], abs=0.06
        )
    assert all(check["p"] > 0.001 or check["saturated"] for check in fit.record["ppmc"])
    assert max(fit.p("group_mean_sd") + fit.p("chi_square")) < 0.999


def test_many_latitudes_do_not_flatten_the_unfolding_slope(tmp_path):
    places = np.linspace(-1.8, 1.8, 16).tolist()
    values = {"slope": 1, "location": places, "latitude": [1.5, 1, 0.5]}
    study = write_study(
        tmp_path,
        data={"categories": "0..3"},
        item_model="hcm",
        traits={"a": {"items": "Q01..Q16", "anchor": "Q16"}},
        clusters={},
        simulate={"persons": 200, "values": values},
        variants={"usual": {}, "fixed": {"priors": {"latitude": {"normal": {"mean": 1, "sd": 1}}}}},
        study={"replications": 12},
    )
    found = api.study(study, tmp_path / "out", quiet=True).recovery.query("group == 'slope'")
    z = found.set_index("model").eval("bias / bias_mcse")
    assert z["fixed"] < -3 < z["usual"] < 3
