"""lsat6 and pisa2009_math_aut. The larger real data sets are under slow/."""

import numpy as np
import pandas as pd
import pytest

from tests.fitting import COARSE, assert_near_maximum_likelihood
from tests.real_data import assert_same_posterior, draws_of, reference, summarise

LSAT = {"traits": {"a": {"items": "Item_*"}}}
PISA = {"traits": {"a": {"items": "M*"}}}
PUPIL = ["female", "hisei", "migra"]
SCHOOL = {"id": "idschool", "covariates": ["mean(hisei)"]}


@pytest.mark.slow
def test_lsat6_against_the_published_posterior_and_mirt(fit_of, real_data):
    folder = real_data / "lsat6"
    # BUGS has flat priors on the slope and the five intercepts, slope * difficulty. In our
    # variables that is a flat prior on the difficulties, and slope^5 on the slope.
    priors = {
        "difficulty": {"normal": {"sd": 100}},
        "slope": {"gamma": {"shape": 6, "rate": 0.001}},
    }
    sampling = COARSE | {"ess": 400}
    fit = fit_of(
        data={"file": folder / "data.csv"},
        item_model="1pl",
        priors=priors,
        sampling=sampling,
        **LSAT,
    )
    draws = draws_of(fit)
    intercepts = np.array([draws["slope[a]"] * draws[f"difficulty[Item_{k}]"] for k in range(1, 6)])
    ours = {f"a[{k}]": a for k, a in enumerate(intercepts - intercepts.mean(axis=0), 1)}
    rows = reference(folder, "bugs_published", ("est", "se", "mc_error"))
    published = {name: (mean, sd, (sd / mcse) ** 2) for (name, _), (mean, sd, mcse) in rows.items()}
    assert_same_posterior(summarise(ours | {"beta": draws["slope[a]"]}), published)

    mirt = reference(folder, "1pl_common_slope")
    theirs = {f"difficulty[{item}]": value for (name, item), value in mirt.items() if name == "b"}
    assert_near_maximum_likelihood(fit.estimates, theirs | {"slope[a]": mirt["a", "Item_1"]})


@pytest.mark.slow
def test_pisa_against_the_jags_reference(fit_of, real_data):
    folder = real_data / "pisa2009_math_aut"
    # A half-t of scale 100 is flat where their uniform prior on the school SD matters.
    priors = {"difficulty": {"normal": {"sd": 10**0.5}}, "effect": {"normal": {"sd": 10}}}
    priors["cov"] = {"half_t": {"scale": 100}}
    spec = {"covariates": PUPIL, "clusters": {"school": SCHOOL}, "sampling": COARSE | {"ess": 200}}
    draws = draws_of(fit_of(data={"file": folder / "data.csv"}, priors=priors, **PISA, **spec))
    theirs = reference(folder, "multilevel_2pl_covariates_jags", ("est", "se", "ess"))
    origin = origin_of_raw_covariates(folder, draws)
    ours = {("beta", name): draws[f"effect[a,{name}]"] for name in PUPIL}
    ours["gamma", "hisei_school"] = draws["effect[a,mean(hisei)]"]
    ours["icc", "idschool"] = draws["icc[school,a]"]
    ours["sd_school", "idschool"] = np.sqrt(draws["cov[school,a,a]"])
    for item in [item for name, item in theirs if name == "a"]:
        ours["a", item] = draws[f"slope[{item}]"]
        ours["b", item] = draws[f"difficulty[{item}]"] + origin
    table = summarise({" ".join(key): value for key, value in ours.items()})
    assert_same_posterior(table, {" ".join(key): theirs[key] for key in ours})


@pytest.mark.slow
def test_pisa_against_glmer(fit_of, real_data):
    folder = real_data / "pisa2009_math_aut"
    spec = {
        "data": {"file": folder / "data.csv"},
        "item_model": "1pl",
        "sampling": COARSE | {"ess": 400},
    }
    # Flat on glmer's scale, where 11 difficulties, 4 effects and the school SD are each
    # multiplied by the slope: that puts slope^16 on the slope.
    wide = {"normal": {"sd": 100}}
    spec["priors"] = {"difficulty": wide, "effect": wide, "cov": {"half_t": {"scale": 100}}}
    spec["priors"]["slope"] = {"gamma": {"shape": 17, "rate": 0.001}}
    draws = draws_of(fit_of(covariates=PUPIL, clusters={"school": SCHOOL}, **PISA, **spec))
    slope, origin = draws["slope[a]"], origin_of_raw_covariates(folder, draws)
    ours = {f"fixed {name}": slope * draws[f"effect[a,{name}]"] for name in PUPIL}
    ours["fixed hisei_school"] = slope * draws["effect[a,mean(hisei)]"]
    ours["icc idschool"] = draws["icc[school,a]"]
    ours["variance idschool"] = slope**2 * draws["cov[school,a,a]"]
    for name, difficulty in draws.items():
        if name.startswith("difficulty"):
            ours[f"fixed item{name[11:-1]}"] = -slope * (difficulty + origin)
    theirs = {" ".join(k): v for k, v in reference(folder, "multilevel_rasch_covariates").items()}
    # glmer's Laplace approximation biases the pupils' variance down, so it is only a floor.
    assert theirs.pop("variance idstud")[0] < np.median(slope**2)
    assert_near_maximum_likelihood(summarise(ours), theirs)


def origin_of_raw_covariates(folder, draws):
    """Our origin is at the mean covariates; the references' is where they are all 0."""
    means = pd.read_csv(folder / "data.csv")[PUPIL].mean()
    means["mean(hisei)"] = means["hisei"]
    return sum(mean * draws[f"effect[a,{name}]"] for name, mean in means.items())
