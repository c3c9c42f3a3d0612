"""Fits with fixed item parameters, against published and simulated truths and model.bug."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from mhirt_cli.engines.jags.tuning import Tuning
from mhirt_cli.model.guess import make_guess
from tests.engines.agreement import (
    LIMIT,
    largest_disagreement,
    largest_z,
    native_draws,
    plain_draws,
    tiny_model,
)
from tests.fitting import BRIEF, example
from tests.real_data import assert_same_posterior, reference
from tests.simulation import simulate

pytestmark = pytest.mark.slow
ENGINES = ["jags", "native"]


@pytest.mark.parametrize("engine", ENGINES)
def test_bones(fit_of, real_data, engine):
    folder = real_data / "bones"
    categories = [{"items": {"ncat": k}, "codes": f"1..{k}"} for k in range(2, 6)]
    data = {"file": folder / "data.csv", "id": "child", "item_table": folder / "items.csv"}
    columns = {"slope": "delta", "step": [f"gamma{k}" for k in range(1, 5)]}
    fit = fit_of(
        data=data | {"categories": categories},
        item_model="grm",
        traits={"age": {"items": "grade*"}},
        fixed={"file": folder / "items.csv", "columns": columns, "mean": 0, "sd": 1000**0.5},
        sampling={"engine": engine, "iterations": 2500},
    )
    published = reference(folder, "bugs_published", ("est", "se", "mc_error"))
    theirs = {
        f"score[{n},age]": (mean, sd, (sd / error) ** 2)
        for n, (mean, sd, error) in enumerate(published.values(), 1)
    }
    assert len(theirs) == 13
    assert_same_posterior(fit.estimates, theirs)
    scores = pd.read_csv(fit.folder / "scores.csv")[["age", "age_sd"]].to_numpy()
    assert scores == pytest.approx(fit.estimates[["mean", "sd"]].to_numpy(), rel=1e-3)


@pytest.mark.parametrize(
    ("engine", "mean", "sd"), [("jags", 0.8, 1.4), ("native", 0.8, 1.4), ("native", 560, 80)]
)
def test_a_shifted_group_is_recovered_on_the_anchors_scale(fit_of, engine, mean, sd):
    design = {"items": 16, "clusters": 40, "size": 15, "slope": 1.3, "spread": 1.5}
    sample = simulate("2pl", 3, variance=0.3, effects={"female": 0.4}, **design)
    names = [f"A{i:02}" for i in range(1, 17)]
    items = pd.DataFrame(
        {
            "slope": [sample.truth[f"slope[{name}]"] / sd for name in names],
            "difficulty": [mean + sd * sample.truth[f"difficulty[{name}]"] for name in names],
        },
        pd.Index(names, name="item"),
    )
    wide = {
        "slope": {"lognormal": {"mean": -4.5, "sd": 1}},
        "difficulty": {"normal": {"mean": 500, "sd": 200}},
    }
    fit = fit_of(
        sample.table,
        files={"fixed.csv": items.to_csv()},
        fixed={"file": "fixed.csv", "items": "A01..A04"},
        covariates=["female"],
        clusters={"school": {"id": "school"}},
        priors=wide if mean > 100 else {},
        sampling={"engine": engine, "chains": 2, "iterations": 1000},
    )
    truth = {"mean[a]": mean, "sd[a]": sd, "effect[a,female]": 0.4 * sd}
    truth |= {"cov[school,a,a]": 0.3 * sd**2}
    truth |= {f"{family}[{n}]": items.loc[n, family] for family in items for n in names[4:]}
    found = fit.estimates.loc[list(truth)]
    assert ((found["mean"] - pd.Series(truth)).abs() < 4 * found["sd"]).all(), found
    # Narrow enough to tell the anchored scale from the standardised one.
    assert (found.loc[["mean[a]", "sd[a]"], "sd"] < [0.12 * sd, 0.06 * sd]).all()
    # Without the moves of origin and unit, the mean's is about 300.
    assert found.loc["mean[a]", "ess_bulk"] > 450
    assert found["ess_bulk"].min() > 100
    scores = pd.read_csv(fit.folder / "scores.csv")
    z = (scores["a"] - mean - sd * sample.theta[:, 0]) / scores["a_sd"]
    assert abs(z.mean()) < 0.4
    assert z.std() == pytest.approx(1, abs=4 / np.sqrt(2 * len(z)))


MIXED = [{"items": "A01", "model": "3pl"}, {"items": "?02", "model": "pcm"}, {"model": "1pl"}]
TABLES = {
    "3pl": "item,slope,difficulty,guessing\nA01,1.5,0.5,0.2\nA03,,1,\n",
    "grm": "item,slope,step1,step2\nA01,1.5,0,1\nB03,1,-1,0.5\nC02,2,0,1\nC03,1,,\n",
    "rsm": "item,slope,difficulty,threshold1,threshold2\nA01,1.5,0.5,-1,1\nB02,,0,,\nB03,,1,,\n",
    "mixed": "item,slope,difficulty\nA01,1.5,1\nB01,1.2,0.5\n",
    "hcm": "item,slope,location,latitude1,latitude2\nA01,1,-1,1,0.5\nA03,1,1,,\n",
}


def tiny_anchored(model_of, name, structure, **fixed):
    priors = {"effect": {"normal": {"mean": 0.5, "sd": 0.5}}, "cov": {"half_t": {"df": 8}}}
    link = {
        "mean": {"normal": {"mean": 1, "sd": 0.7}},
        "sd": {"lognormal": {"mean": 0.3, "sd": 0.4}},
    }
    return tiny_model(
        model_of,
        MIXED if name == "mixed" else name,
        structure,
        priors=priors | {key: prior for key, prior in link.items() if key not in fixed},
        files={"fixed.csv": TABLES[name]},
        fixed={"file": "fixed.csv"} | fixed,
    )


@pytest.mark.parametrize(
    ("name", "structure", "form", "fixed"),
    [
        ("3pl", "one_multilevel", "centred", {}),
        ("3pl", "one_multilevel", "centred", {"sd": 2}),
        ("grm", "higher_multilevel", "centred", {}),
        ("grm", "correlated_multilevel", "noncentred", {}),
        ("rsm", "pair", "centred", {}),
        ("mixed", "pair", "noncentred", {"mean": 1}),
        ("hcm", "one", "centred", {}),
    ],
)
def test_both_engines_agree_with_model_bug(model_of, name, structure, form, fixed):
    model = tiny_anchored(model_of, name, structure, **fixed)
    assert Tuning(model, make_guess(model), "centred").rescales == (not fixed)
    assert largest_disagreement(model, form, 10000) < LIMIT
    assert largest_z(model, plain_draws(model, 10000), native_draws(model, 10000)) < LIMIT


@pytest.mark.skipif(not shutil.which("jags"), reason="the JAGS program is not installed")
def test_the_stand_alone_script(fit_of):
    folder = fit_of(**example("anchored") | {"sampling": BRIEF}).folder
    subprocess.run(["jags", "jags/run.cmd"], cwd=folder, check=True, capture_output=True)
    assert "trait_mean" in (folder / "jags/CODAindex.txt").read_text()
