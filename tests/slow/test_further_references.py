"""The LLTM against glmer, and the testlet model against mirt, on real data."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit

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
    fit = fit_of(data=data, item_model="testlet", **spec)
    mirt, draws = reference(folder, "2pl_testlet"), draws_of(fit)
    names = {"a": "slope", "b": "difficulty", "testlet_variance": "testlet_variance"}
    assert_near_maximum_likelihood(
        fit.estimates, {f"{names[p]}[{of}]": value for (p, of), value in mirt.items()}
    )
    # mirt puts the other two at 0, where a posterior can give only an upper limit.
    for testlet in ("M564", "M603"):
        row = fit.estimates.loc[f"testlet_variance[{testlet}]"]
        limit = upper_limit(pd.read_csv(folder / "data.csv"), mirt, testlet)
        above = np.mean(draws[row.name] > limit)
        print(f"{testlet}: upper limit {row['q97.5']:.3f}, by quadrature {limit:.3f}")
        assert row["q2.5"] < 0.01
        assert abs(above - 0.025) < 4 * np.sqrt(0.025 * 0.975 / row["ess_tail"])


def upper_limit(table, mirt, testlet):
    """The 97.5% point of a variance, under the default priors, with no sampling.

    Persons are integrated out by quadrature, and the testlet's own items by Laplace's method, in
    log slopes and difficulties. All else stays at mirt's estimates.
    """
    nodes, weights = np.polynomial.hermite_e.hermegauss(21)
    weights = weights / weights.sum()

    def likelihood(items, sd, parameters):
        """Persons by nodes of the trait, with the testlet effect integrated out."""
        theta, product = nodes[:, None] + sd * nodes, 1
        for item, (a, b) in zip(items, parameters, strict=True):
            product = product * expit(
                (2 * table[item].to_numpy()[:, None, None] - 1) * a * (theta - b)
            )
        return product @ weights

    groups, rest = {}, 1
    for item in table.filter(regex="^M"):
        groups.setdefault(item[:4], []).append(item)
    estimates = {g: [(mirt["a", i][0], mirt["b", i][0]) for i in groups[g]] for g in groups}
    for group in groups.keys() - {testlet}:
        sd = mirt.get(("testlet_variance", group), [0])[0] ** 0.5
        rest = rest * likelihood(groups[group], sd, estimates[group])

    def misfit(flat, sd):
        log_slopes, difficulties = flat.reshape(-1, 2).T
        own = likelihood(groups[testlet], sd, zip(np.exp(log_slopes), difficulties, strict=True))
        prior = (log_slopes @ log_slopes + difficulties @ difficulties / 4 + sd**2) / 2
        return prior - np.log(rest * own @ weights).sum()

    def log_density(sd):
        best = minimize(misfit, np.zeros(4), (sd,))
        curvature = approx_fprime(best.x, lambda x: approx_fprime(x, misfit, 1e-4, sd), 1e-4)
        return -best.fun - np.linalg.slogdet(curvature)[1] / 2

    sds = np.arange(0.025, 1.5, 0.05)
    logs = np.array(list(map(log_density, sds)))
    density = np.exp(logs - logs.max())
    return np.interp(0.975, density.cumsum() / density.sum(), sds + 0.025) ** 2
