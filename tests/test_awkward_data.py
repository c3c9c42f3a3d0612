"""Short real runs on data and specs at the edges of what is allowed."""

import numpy as np
import pandas as pd
import pytest

from tests.fitting import BRIEF, each
from tests.simulation import ORDERED, simulate

TWO = {"a": {"items": "A*"}, "b": {"items": "B*"}}


@pytest.fixture(params=[pytest.param("jags", marks=pytest.mark.slow), "native"])
def fit_of(fit_of, request):
    def on_engine(table, sampling, **spec):
        return fit_of(table, sampling=sampling | {"engine": request.param}, **spec)

    return on_engine


def two_traits(model, **design):
    return simulate(model, 1, {"a": 0.8, "b": 0.8}, items=4, clusters=10, **design).table


@each("model", ORDERED, quick=["grm"])
def test_traits_with_two_and_twenty_categories(fit_of, model):
    table = two_traits("rsm", categories=20)
    table[["A01", "A02", "A03", "A04"]] //= 10
    data = {"categories": [{"items": "B*", "codes": "0..19"}]}
    fit = fit_of(table, data=data, item_model=model, traits=TWO, sampling=BRIEF)
    stem = "threshold[b" if model == "rsm" else "step[B01"
    assert fit.estimates.index.str.startswith(stem).sum() == 19
    assert np.isfinite(fit.record["dic"]["dic"])


def test_a_fixed_parameter_has_no_diagnostics(fit_of):
    row = fit_of(two_traits("2pl"), item_model="rsm", sampling=BRIEF).estimates.loc[
        "threshold[a,1]"
    ]
    assert (row["mean"], row["sd"]) == (0, 0)
    assert np.isnan(row["rhat"])


def test_a_trait_parameter_exists_only_for_the_traits_that_use_it(fit_of):
    rules = [{"items": "B*", "model": "rsm"}, {"model": "grm"}]
    fit = fit_of(two_traits("rsm"), item_model=rules, traits=TWO, sampling=BRIEF)
    assert {"slope[b]", "slope[A01]", "threshold[b,3]"} <= set(fit.estimates.index)
    assert not {"slope[a]", "threshold[a,3]"} & set(fit.estimates.index)


def test_graded_steps_stay_ordered_around_an_unused_category(fit_of):
    table = two_traits("grm")
    table["A01"] = table["A01"].replace(2, 1)
    steps = fit_of(table, item_model="grm", sampling=BRIEF).estimates.filter(
        like="step[A01", axis=0
    )
    assert list(steps.index) == ["step[A01,1]", "step[A01,2]", "step[A01,3]"]
    assert steps["mean"].is_monotonic_increasing


@each("model", ["2pl", "grm"], quick=["grm"])
def test_bounded_priors_bound_the_draws(fit_of, model):
    location = "difficulty" if model == "2pl" else "step"
    priors = {name: {"uniform": {"lower": 0.5, "upper": 0.6}} for name in ("slope", location)}
    estimates = fit_of(two_traits(model), item_model=model, priors=priors, sampling=BRIEF).estimates
    assert estimates[["q2.5", "q97.5"]].stack().between(0.5, 0.6).all()


@pytest.mark.parametrize("fit_of", ["jags", "native"], indirect=True)
def test_a_cluster_of_one_and_a_cluster_that_skipped_a_trait(fit_of):
    table = two_traits("2pl", variance=0.5)
    table.loc[0, "school"] = "alone"
    table.loc[table["school"] == "S02", ["B01", "B02", "B03", "B04"]] = pd.NA
    fit = fit_of(table, traits=TWO, clusters={"school": {"id": "school"}}, sampling=BRIEF)
    effects = pd.read_csv(fit.folder / "cluster_effects.csv")
    assert effects.shape == (11, 5)
    assert effects.notna().all(axis=None)


@pytest.mark.parametrize("fit_of", ["jags", "native"], indirect=True)
def test_an_item_with_one_answer_and_a_person_with_none(fit_of):
    table = two_traits("2pl")
    table.loc[1:, "A01"] = table.loc[2, "A02":] = pd.NA
    fit = fit_of(table, data={"categories": "0..1"}, traits=TWO, sampling=BRIEF)
    assert pd.read_csv(fit.folder / "scores.csv").notna().all(axis=None)
    assert len(fit.p("chi_square")) == 2


def test_covariates_without_clusters(fit_of):
    table = two_traits("2pl", effects={"ses": 1}).assign(ses=lambda t: 1000 * t["ses"] + 2007)
    traits = TWO | {"g": {"governs": ["a", "b"]}}
    fit = fit_of(table, traits=traits, covariates="ses", sampling=BRIEF | {"burn_in": 200})
    assert 0.0003 < fit.estimates.loc["effect[a,ses]", "mean"] < 0.003
    assert list(fit.record["reliability"]) == ["a", "b", "g", "g_within"]


def test_an_item_that_runs_against_its_trait_is_named(fit_of):
    table = two_traits("gpcm", slope=1.5, spread=0.5)
    table["A02"] = 3 - table["A02"]
    fit = fit_of(table, item_model="gpcm", sampling=BRIEF)
    assert "High scores on A02 (-0.63) go with low" in (fit.folder / "report.md").read_text()
