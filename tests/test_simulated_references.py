"""Fits of small simulated sets against mirt and lme4; see references/README.md."""

from itertools import product
from pathlib import Path

import pandas as pd
import pytest

from tests.fitting import COARSE, assert_near_maximum_likelihood, each

REFERENCES = Path(__file__).parent / "references"
SAMPLING = COARSE | {"ess": 200}
SCHOOL = {"id": "school", "covariates": ["private"]}


def reference(name):
    rows = pd.read_csv(REFERENCES / "estimates.csv").query("fit == @name")
    return {row.name: (row.estimate, row.se) for row in rows.itertuples()}


@each("name, engine", [*product(["2pl", "gpcm", "grm"], ["native", "jags"])], [("2pl", "native")])
def test_against_mirt(fit_of, name, engine):
    file = "binary.csv" if name == "2pl" else "ordered.csv"
    sampling = SAMPLING | {"engine": engine}
    fit = fit_of(data={"file": REFERENCES / file}, item_model=name, sampling=sampling)
    assert_near_maximum_likelihood(fit.estimates, reference(name))
    assert not any(check["misfit"] for check in fit.record["ppmc"])


@pytest.mark.slow
def test_against_glmer_and_against_ignoring_the_schools(fit_of):
    spec = {"data": {"file": REFERENCES / "schools.csv"}, "item_model": "1pl", "sampling": SAMPLING}
    multilevel = fit_of(covariates=["female"], clusters={"school": SCHOOL}, **spec)
    assert_near_maximum_likelihood(multilevel.estimates, reference("1pl"))
    single = fit_of(
        covariates=["female"], clusters={"school": SCHOOL | {"covariance": "none"}}, **spec
    )
    assert single.p("group_mean_sd")[0] < 0.025 < multilevel.p("group_mean_sd")[0] < 0.975
    assert multilevel.record["dic"]["dic"] < single.record["dic"]["dic"]
