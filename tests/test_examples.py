"""A short real run of every example."""

import pytest
import yaml

from tests.fitting import BRIEF, CONFIGS

SINGLE = {"slope": 8, "difficulty": 8}
STEPS = {"slope": 4, "step": 12}
HIRT = {"slope": 24, "difficulty": 24, "loading": 3}
MHIRT = HIRT | {"cov": 6, "icc": 4}
MLIRT = SINGLE | {"cov": 1, "icc": 1}
SHARES = {"icc_unconditional": 1, "r2": 1}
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
}


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.yaml")), ids=lambda path: path.stem)
def test_example(fit_of, path):
    spec = yaml.safe_load(path.read_text())
    files = spec["data"].keys() & {"file", "item_table"}
    spec["data"] |= {key: CONFIGS / spec["data"][key] for key in files}
    fit = fit_of(**spec | {"sampling": BRIEF})
    counts, name = EXPECTED[path.stem]
    estimates = fit.estimates
    assert estimates.index.str.split("[").str[0].value_counts().to_dict() == counts
    assert name in estimates.index
    assert estimates.notna().all(axis=None)
    assert fit.record["engine"]["deviance_error"] < 1e-9


def test_rasch_items_of_one_trait_share_their_slope(fit_of):
    table = "A1,A2,B1,B2\n" + "0,1,0,1\n1,2,1,0\n1,0,1,1\n" * 5
    rules = [{"items": "A2", "model": "pcm"}, {"model": "1pl"}]
    traits = {"a": {"items": "A*"}, "b": {"items": "B*"}}
    names = fit_of(table, item_model=rules, traits=traits, sampling=BRIEF).estimates.index
    assert [name for name in names if name.startswith("slope")] == ["slope[a]", "slope[b]"]
