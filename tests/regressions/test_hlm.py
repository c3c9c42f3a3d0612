from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mhirt_cli import api
from mhirt_cli.errors import InputError
from mhirt_cli.regressions.design import Design
from mhirt_cli.regressions.estimates import observed_estimates
from mhirt_cli.regressions.outcomes import raw_scores
from mhirt_cli.regressions.regression import pooled, regress
from tests.fitting import BRIEF, each, mhirt, native_run, traits_of
from tests.simulation import simulate

DESIGN = {"items": 8, "answered": 4, "clusters": 50, "size": 16, "variance": 0.4, "slope": 1.4}
MADE = simulate(
    "2pl", 1, {"a": 0.9, "b": 0.8, "c": -0.7}, effects={"ses": 0.4, "private": -0.4}, **DESIGN
)
TABLE = MADE.table.assign(true=MADE.theta[:, 0], ses=MADE.table["ses"] * 10)
SCHOOLS = {"school": {"id": "school", "covariates": ["private"]}}
SPEC = {"data": {"id": "pupil"}, "traits": traits_of("abc", parent=True), "covariates": ["ses"]}
SPEC["traits"]["overall"]["anchor"] = "a"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    # With the usual ten sets, a pooled standard error would itself be uncertain by 13%.
    spec = SPEC | {"clusters": SCHOOLS, "scores": {"plausible_values": 50}}
    return native_run(tmp_path_factory.mktemp("hlm"), TABLE, **spec)


def test_balanced_data_give_the_analysis_of_variance():
    fit = regress(np.array([1.0, 3, 4, 8, 9, 11]), np.empty((6, 0)), np.repeat([0, 1, 2], 2))
    # The mean squares are 32 between and 4 within.
    assert (fit.within, fit.between) == pytest.approx((4, 14), rel=1e-3)
    assert (*fit.effects, *fit.errors) == pytest.approx((6, np.sqrt(32 / 6)), rel=1e-3)


def test_a_variance_of_nothing_is_found():
    fit = regress(np.array([1.0, 3, 3, 1, 0, 4]), np.empty((6, 0)), np.repeat([0, 1, 2], 2))
    assert (fit.within, fit.between, *fit.errors) == pytest.approx((2.4, 0, 0.4**0.5), abs=1e-3)


def test_a_covariate_that_varies_only_among_those_without_scores_is_refused():
    absent = np.array([[0.0], [0], [0], [0], [0], [1]])
    design = Design(["absent"], absent, np.ones(1), np.zeros(1, bool), np.repeat([0, 1, 2], 2))
    with pytest.raises(InputError, match="'absent' is constant"):
        observed_estimates(np.array([[1, 3, 4, 8, 9, np.nan]]), design)


def test_rubin_s_rules():
    estimate, error, reach = pooled(
        np.array([[1.0], [2], [3]]), np.full((3, 1), 2.0), np.array([1e9])
    )
    # The variance is 4 + 4/3, a quarter of it between sets: 2 / (1/4)^2 = 32 degrees of freedom.
    assert (*estimate, *error, *reach) == pytest.approx(
        (2, (16 / 3) ** 0.5, 2.03693 * (16 / 3) ** 0.5), rel=1e-5
    )


def test_raw_scores_are_sums_standardised_within_booklet(model_of):
    first, second = ["1,1,1,"] * 10 + ["0,1,0,"] * 30, [",1,1,1"] * 20 + [",0,0,0"] * 20
    scores = raw_scores(
        model_of("\n".join(["A1,A2,A3,A4", *first, *second[:-1], ",,,", second[-1]])).responses,
        np.ones(1),
    )
    assert scores[[0, 10, 40, 60]] == pytest.approx([3**0.5, -(3**-0.5), 1, -1])
    assert np.isnan(scores[-2])


def test_those_who_stop_early_stay_in_their_booklet(model_of):
    rows = ["1,1,1"] * 40 + ["0,0,1"] * 40 + ["0,0,"] * 35 + ["1,0,0"]
    scores = raw_scores(model_of("\n".join(["A1,A2,A3", *rows])).responses, np.ones(1))
    assert scores[80] < -0.5


@each("trait", ["a", "overall"], quick=["overall"])
def test_plausible_values_agree_with_the_latent_model_and_raw_scores_fall_short(run, trait):
    table = api.hlm(run, trait=trait).table
    latent, values, raw = (
        table.loc[name] for name in ("latent model", "plausible values", "raw scores")
    )
    # The sets leave a Monte Carlo error, and priors add a little.
    gaps = (values["estimate"] - latent["estimate"]) / latent["se"]
    # The R2 of clusters is left out: one fit and the gap between two estimate it differently.
    assert gaps.drop("R2 of clusters").abs().max() < 1
    assert (values["se"] / latent["se"]).dropna().to_numpy() == pytest.approx(1, abs=0.3)
    assert raw["estimate"]["variance within"] > values["estimate"]["variance within"]


def test_the_latent_model_is_on_the_scale_of_the_true_values(run):
    table = api.hlm(run, trait="a", values="true").table
    gaps = (table.loc["file's values"] - table.loc["latent model"])["estimate"]
    assert (gaps / table.loc["latent model"]["se"]).abs().max() < 3
    assert table["estimate"]["latent model", "ses"] == pytest.approx(
        0.04 / TABLE["true"].std(), rel=0.25
    )


def test_the_command_saves_its_table_and_figure(run, tmp_path):
    result = mhirt("hlm", run.path, "--covariates", "", "--out", tmp_path, "--figures", "png")
    assert "The latent model is left out" in result.stdout
    assert set(pd.read_csv(tmp_path / "hlm.csv")["term"]) == {
        "variance within",
        "variance between",
        "ICC",
    }
    assert "raw scores" in (tmp_path / "figures/densities.svg").read_text()
    assert (tmp_path / "figures/densities.png").read_bytes().startswith(b"\x89PNG")


def test_what_the_plausible_values_were_not_conditioned_on_is_refused(run, tmp_path):
    with pytest.raises(InputError, match="not conditioned on 'female'"):
        api.hlm(run, covariates="ses,female")
    flat = {"school": {"id": "school", "covariance": "none"}}
    with pytest.raises(InputError, match="not conditioned on clusters"):
        api.hlm(native_run(tmp_path, TABLE, clusters=flat, sampling=BRIEF, **SPEC))


def test_a_file_s_values_are_matched_by_id(run, tmp_path):
    TABLE[["true", "pupil"]][::-1].to_csv(tmp_path / "values.csv", index=False)
    options = {"trait": "a", "values": "true", "covariates": []}
    assert api.hlm(run, data=tmp_path / "values.csv", **options).table.equals(
        api.hlm(run, **options).table
    )
    TABLE[1:].to_csv(tmp_path / "values.csv", index=False)
    with pytest.raises(InputError, match=r"no row for the person.*P0001"):
        api.hlm(run, data=tmp_path / "values.csv", **options)


@pytest.mark.slow
def test_an_icc_clearly_below_that_of_raw_scores_gets_a_warning(run, tmp_path):
    table = simulate("2pl", 1, items=10, clusters=30, variance=0.6, slope=1.5).table
    priors = {"cov": {"half_t": {"scale": 0.002, "df": 1000}}}
    squeezed = native_run(tmp_path, table, clusters={"school": {"id": "school"}}, priors=priors)
    for own, warned in ((squeezed, True), (run, False)):
        assert ("clearly below" in (own.path / "report.md").read_text()) == warned
        assert any("clearly below" in note for note in api.hlm(own).notes) == warned


@pytest.mark.slow
def test_an_icc_that_the_difficulties_prior_inflates_gets_a_warning(tmp_path):
    table = simulate("2pl", 1, items=10, clusters=30, variance=0.6, slope=1.5, spread=0.5).table
    spec = {"clusters": {"school": {"id": "school"}}, "sampling": {"chains": 4, "iterations": 1500}}
    for name, prior in (("off", {"mean": -3, "sd": 1}), ("wide", {"mean": -3, "sd": 20})):
        run = native_run(tmp_path / name, table, priors={"difficulty": {"normal": prior}}, **spec)
        assert ("inflates the ICC" in (run.path / "report.html").read_text()) == (name == "off")


@pytest.mark.slow
def test_timss_against_lme4(real_data, tmp_path):
    """These two outcomes do not depend on the draws, so the fit may be brief."""
    folder = real_data / "timss2011_g4_aut"
    data = {"file": folder / "data.csv", "id": "IDSTUD", "item_table": folder / "items.csv"}
    spec = {"traits": {"maths": {"items": {"domain": ["Number", "Geometry", "Data"]}}}}
    spec["clusters"] = {"school": {"id": "IDSCHOOL", "covariates": ["mean(TOTWGT)"]}}
    spec |= {"covariates": ["female"], "scores": {"plausible_values": 2}, "sampling": BRIEF}
    run = native_run(tmp_path, data=data, **spec)
    ours = api.hlm(run, values="ASMMAT01..ASMMAT05").table
    theirs = pd.read_csv(Path(__file__).parents[1] / "references/timss_hlm.csv", index_col=[0, 1])
    both = ours.loc[theirs.index, theirs.columns].to_numpy(), theirs.to_numpy()
    assert both[0] == pytest.approx(both[1], rel=1e-3, abs=2e-5, nan_ok=True)
