import numpy as np
import pandas as pd
import pytest

from mhirt_cli import api
from tests.fitting import COARSE, CONFIGS, traits_of
from tests.simulation import simulate

pytestmark = pytest.mark.slow


def test_mhirt_c_in_booklets_recovers_the_truth_and_beats_hirt(fit_of):
    loadings, effects = {"a": 0.9, "b": 0.8, "c": -0.6}, {"ses": 0.3, "private": -0.5}
    design = {"items": 12, "answered": 8, "clusters": 50, "size": 12, "variance": 0.6, "slope": 1.4}
    made = simulate("2pl", 1, loadings, effects=effects, spread=1.5, **design)
    school = {"id": "school", "covariates": ["private"]}
    spec = {"traits": traits_of("abc", parent=True), "covariates": ["ses"], "sampling": COARSE}
    spec["traits"]["overall"]["anchor"] = "a"
    fit = fit_of(made.table, clusters={"school": school}, **spec)

    table = fit.estimates.join(pd.Series(made.truth, name="truth"), how="inner")
    assert len(table) == 72 + 3 + 6 + 6
    assert ((table["median"] - table["truth"]).abs() < 4 * table["sd"]).all()
    scores = pd.read_csv(fit.folder / "scores.csv")
    errors = (scores[list("abc")].to_numpy() - made.theta) / scores[
        ["a_sd", "b_sd", "c_sd"]
    ].to_numpy()
    # Errors share the scale's origin and unit, which 50 schools fix to within about 10%.
    assert 0.85 < errors.std() < 1.15
    for v, trait in enumerate("abc"):
        squared = np.corrcoef(scores[trait], made.theta[:, v])[0, 1] ** 2
        assert fit.record["reliability"][trait] == pytest.approx(squared, abs=0.06)
    assert not any(check["misfit"] for check in fit.record["ppmc"])

    spec["sampling"] = {"chains": 2, "burn_in": 150, "iterations": 400}
    single = fit_of(made.table, clusters={"school": school | {"covariance": "none"}}, **spec)
    assert max(single.p("group_mean_sd")) < 0.025
    assert fit.record["dic"]["dic"] < single.record["dic"]["dic"]


@pytest.mark.parametrize("two_factors", [False, True])
def test_reproduced_correlation_rejects_only_a_wrong_structure(fit_of, two_factors):
    pairs = np.kron(np.eye(2), np.ones((2, 2)))
    within = 0.25 + 0.5 * pairs + 0.25 * np.eye(4) if two_factors else None
    design = {"items": 6, "clusters": 40, "variance": 0.8, "slope": 2.2, "spread": 1}
    table = simulate("1pl", 1, dict.fromkeys("abcd", 0.75), within=within, **design).table
    spec = {"traits": traits_of("abcd", parent=True), "clusters": {"school": {"id": "school"}}}
    sampling = {"chains": 2, "burn_in": 150, "iterations": 400}
    (p,) = fit_of(table, item_model="1pl", sampling=sampling, **spec).p("reproduced_correlation")
    assert p < 0.025 if two_factors else 0.025 < p < 0.975


def test_chi_square_rejects_a_trait_with_two_modes(fit_of):
    rng = np.random.default_rng(1)
    chance = np.where(rng.random((600, 1)) < 0.5, 0.2, 0.8)
    table = pd.DataFrame((rng.random((600, 12)) < chance).astype(int)).add_prefix("A")
    assert fit_of(table, item_model="1pl", sampling=COARSE).p("chi_square")[0] < 0.025


def test_many_steps_in_a_small_sample_do_not_flatten_the_slopes(tmp_path):
    found = api.study(CONFIGS / "studies/locations.yaml", tmp_path / "out", quiet=True).recovery
    slopes = found.query("group == 'slope'").set_index("model")
    print(slopes.iloc[:, :9].to_string())
    z, missed = slopes["bias"] / slopes["bias_mcse"], 0.95 - slopes["coverage"]
    assert abs(z["estimated"]) < 3 < -z["fixed"]
    assert abs(missed["estimated"]) < 3 * slopes["coverage_mcse"]["estimated"]


@pytest.mark.parametrize("model", ["grm", "gpcm"])
def test_eight_traits_of_nine_categories_converge_on_the_truth(fit_of, model):
    """The size and loadings of Huang and Wang's (2014) second example."""
    loadings = dict(zip("abcdefgh", [0.82, 0.87, 0.92, 0.77, 0.79, 0.85, 0.83, 0.78], strict=True))
    design = {"items": 4, "categories": 9, "clusters": 120, "size": 30, "variance": 0.6}
    made = simulate(model, 1, loadings, slope=1.5, spread=1.2, **design)
    spec = {"traits": traits_of(loadings, parent=True), "clusters": {"school": {"id": "school"}}}
    fit = fit_of(made.table, item_model=model, sampling={"engine": "native"}, **spec)
    assert fit.record["converged"]
    table = fit.estimates.join(pd.Series(made.truth, name="truth"), how="inner")
    assert len(table) == 32 * 9 + 8 + 36
    assert ((table["median"] - table["truth"]).abs() < 4.5 * table["sd"]).all()
