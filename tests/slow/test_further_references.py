"""The LLTM against glmer, and the testlet model against mirt, on real data."""

import numpy as np
import pandas as pd
import pytest

from tests.fitting import COARSE, assert_near_maximum_likelihood
from tests.real_data import draws_of, reference, summarise

pytestmark = pytest.mark.slow
FEATURES = {"btype": {"reference": "curse"}, "situ": {"reference": "other"}}
FEATURES["mode"] = {"reference": "want"}
SHARES = {"btype=scold": 1 / 3, "btype=shout": 1 / 3, "situ=self": 1 / 2, "mode=do": 1 / 2}


@pytest.mark.parametrize(
    ("name", "item_model", "covariates"),
    [
        ("lltm", "lltm", []),
        ("lltm_latent_regression", "lltm", ["Anger", "Gender"]),
        ("lltm_item_residual", "lltm_residual", []),
    ],
)
def test_verbagg_against_glmer(fit_of, real_data, name, item_model, covariates):
    """With the default priors, and straight from the long file."""
    folder = real_data / "verbagg"
    data = {"file": folder / "data.csv", "id": "id", "long": {"item": "item", "response": "r2"}}
    data |= {"recode": {"N": 0, "Y": 1}, "columns": {"feature": FEATURES}}
    spec = {"traits": {"a": {"items": "S*"}}, "sampling": COARSE | {"ess": 600}}
    draws = draws_of(fit_of(data=data, item_model=item_model, covariates=covariates, **spec))

    # glmer's coefficients are easiness in logits, from an origin where every predictor is 0.
    slope = draws["slope[a]"]
    ours = {f"fixed {f.replace('=', '')}": -draws[f"weight[{f}]"] for f in SHARES}
    intercept = sum(share * draws[f"weight[{f}]"] for f, share in SHARES.items())
    intercept -= slope * draws["baseline[a]"]
    if covariates:
        ours["fixed Anger"] = slope * draws["effect[a,Anger]"]
        ours["fixed GenderM"] = slope * draws["effect[a,Gender=M]"]
        table = pd.read_csv(folder / "data.csv")
        intercept -= ours["fixed Anger"] * table["Anger"].mean()
        intercept -= ours["fixed GenderM"] * (table["Gender"] == "M").mean()
    ours |= {"fixed (Intercept)": intercept, "variance id": slope**2}
    theirs = {" ".join(key): value for key, value in reference(folder, name).items()}
    if item_model == "lltm_residual":
        # Maximum likelihood divides by 24 items, where 19 degrees of freedom are left.
        estimate, error = theirs.pop("variance item")
        restricted = {"variance item": (estimate * 24 / 19, error * 24 / 19)}
        low, median, high = np.quantile(draws["residual_sd"] ** 2, [0.025, 0.5, 0.975])
        print(f"item variance {median:.3f} ({low:.3f} to {high:.3f}); glmer {estimate:.3f}")
        assert low < estimate < high
        # So too its standard errors of the weights.
        theirs = {k: (e, s * (24 / 19) ** (0.5 * ("fixed" in k))) for k, (e, s) in theirs.items()}
        theirs |= restricted
        ours["variance item"] = draws["residual_sd"] ** 2
    assert_near_maximum_likelihood(summarise(ours), theirs)


def test_pisa_testlets_against_mirt(fit_of, real_data):
    folder = real_data / "pisa2009_math_aut"
    data = {"file": folder / "data.csv", "item_table": folder / "items.csv"}
    spec = {"traits": {"a": {"items": "M*"}}, "sampling": COARSE | {"ess": 200}}
    table = fit_of(data=data, item_model="testlet", **spec).estimates
    names = {"a": "slope", "b": "difficulty", "testlet_variance": "testlet_variance"}
    theirs = {f"{names[p]}[{of}]": v for (p, of), v in reference(folder, "2pl_testlet").items()}
    print(table.filter(like="variance", axis=0).to_string())
    assert_near_maximum_likelihood(table, theirs)
    # mirt puts the other two at 0, where a posterior can only give an upper bound. It must
    # rule out the smaller of the two variances that are there.
    for testlet in ("M564", "M603"):
        row = table.loc[f"testlet_variance[{testlet}]"]
        assert row["q2.5"] < 0.01
        assert row["q97.5"] < theirs["testlet_variance[M406]"][0]
