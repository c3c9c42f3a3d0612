"""A short real run of every example, on a third of its persons."""

import pandas as pd
import pytest

from tests.fitting import BRIEF, CONFIGS, each_example, example, mhirt

SINGLE = {"slope": 8, "difficulty": 8}
STEPS = {"slope": 4, "step": 12}
HIRT = {"slope": 24, "difficulty": 24, "loading": 3}
MHIRT = HIRT | {"cov": 6, "icc": 4}
MLIRT = SINGLE | {"cov": 1, "icc": 1}
SHARES = {"icc_unconditional": 1, "r2": 1}
SCHOOLS = {"cov": 1, "icc": 1}
LONG = SCHOOLS | {"slope": 16, "difficulty": 16}
TEN = {"slope": 10, "difficulty": 10}
GUESSING = {"guessing": 16}
LLTM = SCHOOLS | {"slope": 1, "baseline": 1, "weight": 3, "difficulty": 12}
EXPECTED = {
    "1pl": (SINGLE | {"slope": 1}, "slope[number]"),
    "2pl": (SINGLE, "difficulty[N08]"),
    "2pno": (SINGLE, "slope[N01]"),
    "3pl": (SINGLE | {"guessing": 8}, "guessing[N01]"),
    "pcm": (STEPS | {"slope": 1}, "step[B01,4]"),
    "gpcm": (STEPS, "step[B04,1]"),
    "rsm": ({"slope": 1, "difficulty": 4, "threshold": 3}, "threshold[belonging,2]"),
    "grm": (STEPS, "step[B01,2]"),
    "grm_ogive": (STEPS, "slope[B04]"),
    "mixed_items": ({"slope": 12, "difficulty": 8, "guessing": 8, "step": 8}, "step[CR04,2]"),
    "correlated": ({"slope": 24, "difficulty": 24, "cor": 3}, "cor[number,statistics]"),
    "correlated_multilevel": (
        {"slope": 12, "step": 36, "cor": 3, "cov": 6, "icc": 3},
        "cov[school,fairness,anxiety]",
    ),
    "hirt": (HIRT, "loading[geometry,maths]"),
    "mhirt": (MHIRT, "icc[school,maths]"),
    "quickstart": (MHIRT, "cov[school,number,number]"),
    "mhirt_c": (MHIRT | {"effect": 6, "icc_unconditional": 4, "r2": 4}, "effect[number,private]"),
    "mlirt_m0": (MLIRT, "icc[school,number]"),
    "mlirt_m1": (MLIRT | SHARES | {"effect": 2}, "effect[number,female]"),
    "mlirt_m2": (MLIRT | SHARES | {"effect": 4}, "effect[number,mean(ses)]"),
    "simulate_maths": (MHIRT | {"effect": 9, "icc_unconditional": 4, "r2": 4}, "r2[maths]"),
    "simulate_climate": (MHIRT | {"slope": 12, "difficulty": 0, "step": 36}, "step[B04,1]"),
    "anchored": (
        SCHOOLS | SHARES | {"mean": 1, "sd": 1, "effect": 1, "slope": 4, "difficulty": 4},
        "mean[number]",
    ),
    "three_levels": (
        TEN | {"effect": 2, "cov": 2, "icc": 2, "icc_unconditional": 2, "r2": 1},
        "icc[class,maths]",
    ),
    "random_slopes": (
        TEN | SHARES | {"effect": 3, "cov": 3, "icc": 1},
        "cov[school,maths:ses,maths:ses]",
    ),
    "cluster_trait": (MHIRT | {"cluster_loading": 3}, "cluster_loading[school,number]"),
    "scalar_invariance": (MHIRT | {"cov": 2, "icc": 3}, "cov[school,geometry,geometry]"),
    "covariates_on_parent": (
        MHIRT | {"cov": 1, "effect": 4, "icc_unconditional": 4, "r2": 4},
        "effect[maths,private]",
    ),
    "identification": (MHIRT | {"mean": 3, "sd": 3}, "sd[geometry]"),
    "varying_loadings": (MHIRT, "cov[school,number:maths,number:maths]"),
    "three_orders": ({"slope": 20, "difficulty": 20, "loading": 6}, "loading[maths,ability]"),
    "two_parents": (
        {"slope": 20, "difficulty": 20, "loading": 6, "cor": 1},
        "loading[problems,language]",
    ),
    "latent_predictor": (
        {"slope": 12, "difficulty": 8, "step": 12, "path": 1, "effect": 2, "cov": 3}
        | dict.fromkeys(["icc", "icc_unconditional", "r2"], 2),
        "path[maths,anxiety]",
    ),
    "polynomial": (
        {"slope": 18, "difficulty": 18, "loading": 3, "path": 1},
        "path[problems,maths^2]",
    ),
    "dif": ({"slope": 12, "difficulty": 12, "dif": 12, "effect": 1, "r2": 1}, "dif[Q07,female]"),
    "dina": (
        SCHOOLS
        | {"guess": 10, "slip": 10}
        | dict.fromkeys(["attribute_slope", "attribute_difficulty", "mastered"], 3),
        "mastered[borrow]",
    ),
    "4pl": (LONG | {"guessing": 16, "ceiling": 16}, "ceiling[Q16]"),
    "lltm": (LLTM, "weight[format=open]"),
    "lltm_residual": (LLTM | {"residual_sd": 1}, "residual_sd"),
    "facets": (
        SCHOOLS | {"slope": 1, "difficulty": 4, "threshold": 3, "severity": 8},
        "severity[R8]",
    ),
    "testlet": (LONG | {"testlet_sd": 3, "testlet_variance": 3}, "testlet_variance[Whales]"),
    "bifactor": (LONG | {"specific_slope": 16}, "specific_slope[Q01]"),
    "speeded": (
        LONG | dict.fromkeys(["onset_median", "onset_sd", "rate_median", "rate_sd"], 1) | GUESSING,
        "onset_median",
    ),
    "hcm": (SCHOOLS | {"slope": 1, "location": 10, "latitude": 20}, "latitude[Q10,3]"),
    "nominal": (
        SCHOOLS | {"category_slope": 18, "category_intercept": 18},
        "category_slope[Q01,3]",
    ),
    "custom": (
        SCHOOLS | {"slope": 20, "difficulty": 20, "lapse_median": 1, "lapse_sd": 1},
        "difficulty[T10]",
    ),
}


QUICK = "custom dina mhirt_c polynomial"


@each_example(QUICK.split())
def test_example(fit_of, name):
    spec = example(name) | {"sampling": BRIEF}
    table = pd.read_csv(spec["data"].pop("file"), dtype=str)
    # In fours, to keep every booklet.
    a_third = table["pupil"].factorize()[0] // 4 % 3 == 0
    fit = fit_of(table[a_third], **spec)
    counts, reported = EXPECTED[name]
    estimates = fit.estimates.query("not name.str.contains('_location')")
    assert estimates.index.str.split("[").str[0].value_counts().to_dict() == {
        k: n for k, n in counts.items() if n
    }
    assert reported in estimates.index
    assert estimates[estimates["sd"] > 0].notna().all(axis=None)
    assert [*fit.record["unavailable"]] == ["dic", "curves"] * (name == "dina")
    assert fit.record["engine"]["form"] != "plain"
    assert fit.record["engine"]["deviance_error"] < 1e-9


@pytest.mark.slow
def test_all_the_examples_data_come_from_simulate(tmp_path):
    for path in CONFIGS.glob("*.yaml"):
        if "simulate" in example(path.stem):
            assert mhirt("simulate", path, "--out", tmp_path).exit_code == 0
    # The item tables are what a simulation starts from.
    shipped = [path for path in (CONFIGS / "data").iterdir() if not path.stem.endswith("_items")]
    assert len(shipped) == 42
    for path in shipped:
        assert path.read_text() == (tmp_path / path.name).read_text(), path.name


def test_rasch_items_of_one_trait_share_their_slope(fit_of):
    table = "A1,A2,B1,B2\n" + "0,1,0,1\n1,2,1,0\n1,0,1,1\n" * 5
    rules = [{"items": "A2", "model": "pcm"}, {"model": "1pl"}]
    traits = {"a": {"items": "A*"}, "b": {"items": "B*"}}
    names = fit_of(table, item_model=rules, traits=traits, sampling=BRIEF).estimates.index
    assert [name for name in names if name.startswith("slope")] == ["slope[a]", "slope[b]"]
