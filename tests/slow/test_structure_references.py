"""The further structures on real data, against lme4 and CDM."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.fitting import assert_near_maximum_likelihood, native_run
from tests.real_data import reference, summarise

pytestmark = pytest.mark.slow
GLMER = pd.read_csv(Path(__file__).parents[1] / "references/structures.csv", index_col=[0, 1])
LONG = {"chains": 4, "iterations": 1000}


def assert_like_glmer(draws, theirs):
    """glmer gives no error for a variance, so that must lie among our middle 80%. Its Laplace
    approximation biases the pupils' variance down, and the caller leaves that out."""
    ours = summarise(draws)
    print(ours.join(theirs).round(3).to_string())
    with_errors = theirs.dropna()
    assert_near_maximum_likelihood(ours, {name: tuple(row) for name, row in with_errors.iterrows()})
    for name in draws.keys() - {*with_errors.index}:
        assert 0.1 < np.mean(draws[name] < theirs["estimate"][name]) < 0.9, name


def test_a_random_slope_on_pisa(tmp_path, real_data):
    covariates, school = ["female", "hisei", "migra"], {"id": "idschool", "random_slopes": "female"}
    run = native_run(
        tmp_path,
        data={"file": real_data / "pisa2009_math_aut/data.csv"},
        item_model="1pl",
        traits={"a": {"items": "M*"}},
        covariates=covariates,
        clusters={"school": school},
        sampling=LONG,
    )
    slope = run.draws("slope[a]")
    draws = {name: slope * run.draws(f"effect[a,{name}]") for name in covariates}
    for name, labels in [
        ("(Intercept)", "a,a"),
        ("female", "a:female,a:female"),
        ("(Intercept) female", "a,a:female"),
    ]:
        draws[f"idschool {name}"] = slope**2 * run.draws(f"cov[school,{labels}]")
    assert run.converged
    assert_like_glmer(draws, GLMER.loc["pisa"])


def test_pupils_in_classes_in_schools_on_timss(tmp_path, real_data):
    folder = real_data / "timss2011_g4_aut"
    run = native_run(
        tmp_path,
        data={"file": folder / "data.csv", "item_table": folder / "items.csv"},
        item_model="1pl",
        traits={"a": {"items": {"domain": ["Number", "Geometry", "Data"]}}},
        covariates="female",
        clusters={"IDSCHOOL": {"id": "IDSCHOOL"}, "IDCLASS": {"id": "IDCLASS"}},
        sampling=LONG,
    )
    slope = run.draws("slope[a]")
    draws = {"female": slope * run.draws("effect[a,female]")}
    for level in ("IDSCHOOL", "IDCLASS"):
        draws[f"{level} (Intercept)"] = slope**2 * run.draws(f"cov[{level},a,a]")
    assert run.converged
    assert_like_glmer(draws, GLMER.loc["timss"])


def test_guesses_and_slips_on_fraction_subtraction(fit_of, real_data):
    """CDM leaves the attributes' distribution free and ours is higher-order, so the two are near
    and not the same: within two posterior SDs for all but the items that this bears on most."""
    folder, attributes = real_data / "fraction_subtraction", [f"alpha{k}" for k in range(1, 9)]
    data = {"file": folder / "data.csv", "item_table": folder / "items.csv"}
    fit = fit_of(
        data=data | {"columns": {"attribute": attributes}},
        item_model="dina",
        traits={"fractions": {"items": "Item*"}},
        sampling={"engine": "native"},
    )
    assert fit.record["converged"]
    theirs = {f"{name}[{item}]": own[0] for (name, item), own in reference(folder, "dina").items()}
    both = fit.estimates.join(pd.Series(theirs, name="theirs"), how="inner")
    gaps = (both["mean"] - both["theirs"]).abs()
    print(
        gaps.describe(),
        (gaps / both["sd"]).nlargest(4),
        fit.record["convergence"],
        fit.record["timings"],
    )
    assert len(both) == 40
    assert (gaps > 2 * both["sd"]).sum() <= 2
    assert gaps.mean() < 0.02
