"""Data in rotated booklets that fit their model, or break it in one known way."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.simulation import simulate

ITEMS, PERSONS = 18, 1500
MEANT_FOR = {
    "guessing": "item_fit",
    "slope": "item_fit",
    "pair": "odds_ratio_max",
    "dimensions": "odds_ratio_spread",
}
SCHOOLS = {"school": {"id": "school"}}


def binary_design(fault, seed):
    """A table and its spec. Each person meets 12 of 18 items; A01 is the item at fault."""
    rng = np.random.default_rng(seed)
    theta = rng.standard_normal((PERSONS, 1)).repeat(ITEMS, axis=1)
    if fault == "dimensions":
        theta[:, ::2] = 0.7 * theta[:, ::2] + np.sqrt(0.51) * rng.standard_normal((PERSONS, 1))
    slopes = np.full(ITEMS, 1.4) if fault == "slope" else rng.uniform(1, 2, ITEMS)
    difficulties = rng.uniform(-1.2, 1.2, ITEMS)
    if fault in ("guessing", "slope"):
        slopes[0], difficulties[0] = (4, 0.8) if fault == "guessing" else (0.7, 0)
    chances = expit(slopes * (theta - difficulties))
    if fault == "guessing":
        chances[:, 0] = 0.3 + 0.7 * chances[:, 0]
    answers = (rng.random(chances.shape) < chances).astype(float)
    if fault == "pair":
        answers[:, 1] = np.where(rng.random(PERSONS) < 0.3, answers[:, 0], answers[:, 1])
    answers[(np.arange(ITEMS) - 6 * rng.integers(3, size=(PERSONS, 1))) % ITEMS >= 12] = np.nan
    table = pd.DataFrame(answers, columns=[f"A{i + 1:02}" for i in range(ITEMS)]).astype("Int64")
    return table, {"item_model": "1pl" if fault == "slope" else "2pl"}


def graded_design(seed):
    """Three traits under one, in schools, with a covariate. It fits."""
    design = {"items": 8, "answered": 4, "clusters": 40, "size": 15, "variance": 0.4, "slope": 1.5}
    made = simulate("grm", seed, dict.fromkeys("abc", 0.8), effects={"ses": 0.4}, **design)
    traits = {name: {"items": f"{name.upper()}*"} for name in "abc"}
    traits["overall"] = {"governs": list("abc")}
    spec = {"item_model": "grm", "traits": traits, "covariates": ["ses"], "clusters": SCHOOLS}
    return made.table, spec | {"data": {"categories": "0..3"}}


def failed(run):
    return set(run.checks.query("misfit")["statistic"])
