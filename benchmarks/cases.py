"""A data set and a spec for every item model, every structure and some awkward designs.

Each is a function of a folder, a seed and the number of schools, and returns the spec's path.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.command import run_mhirt
from tests.fitting import example, traits_of, write_spec_in
from tests.simulation import BINARY, ORDERED, simulate
from tests.structures import CASES as STRUCTURES

type Case = Callable[[Path, int, int], Path]

PUPILS = 16
_FROM_EXAMPLES = "4pl bifactor dina facets hcm lltm lltm_residual nominal speeded testlet custom"
_USUAL = {"loadings": {"a": 0.85, "b": 0.8, "c": 0.7}, "items": 10, "variance": 0.3, "slope": 1.3}
_TWELVE = {"loadings": dict.fromkeys("abcdefghijkl", 0.75), "items": 4}
_AWKWARD: dict[str, tuple[str, dict[str, Any]]] = {
    "unbalanced_clusters": ("2pl", {"unbalanced": True}),
    "few_clusters": ("2pl", {"clusters": 5}),
    "sparse_booklets": ("2pl", {"items": 60, "answered": 6}),
    "many_categories": ("gpcm", {"items": 4, "categories": 11, "spread": 1.2}),
    "many_traits": ("grm", _TWELVE),
    "many_correlated": ("grm", _TWELVE | {"parent": False}),
    "steep_items": ("grm", {"items": 3, "slope": 4.0, "spread": 1.0}),
    "weak_items": ("2pl", {"slope": 0.5}),
    "no_variance": ("2pl", {"variance": 0.002}),
    "loadings_near_one": ("2pl", {"loadings": {"a": 0.99, "b": 0.98, "c": 0.96}}),
}


def _higher_order(
    model: str, changes: dict[str, Any], folder: Path, seed: int, schools: int
) -> Path:
    design: dict[str, Any] = _USUAL | {"clusters": schools} | changes
    traits = traits_of(design["loadings"], parent=design.pop("parent", True))
    unbalanced, size = design.pop("unbalanced", False), schools * PUPILS // design["clusters"]
    table = simulate(model, seed, size=size * (10 if unbalanced else 1), **design).table
    if unbalanced:
        shares = np.random.default_rng(seed).lognormal(0, 1.3, schools).repeat(10 * size)
        keys = np.random.default_rng(seed + 1).exponential(1 / shares)
        table = table.iloc[np.sort(keys.argsort()[: schools * PUPILS])]
    spec = {"traits": traits, "covariates": ["ses"]}
    return write_spec_in(
        folder, table, item_model=model, clusters={"school": {"id": "school"}}, **spec
    )


def _example(name: str, folder: Path, seed: int, schools: int) -> Path:
    spec = example(name)
    spec["data"]["file"] = "data.csv"
    spec["simulate"] |= {"persons": schools * PUPILS, "clusters": schools, "seed": seed}
    path = write_spec_in(folder, **spec)
    run_mhirt(["simulate", str(path)], folder)
    return path


def _structure(name: str, folder: Path, seed: int, schools: int) -> Path:
    table = STRUCTURES[name].simulate(seed, schools=schools, pupils=PUPILS)[0]
    return write_spec_in(folder, table, **STRUCTURES[name].spec)


CASES: dict[str, Case] = {
    **{model: partial(_higher_order, model, {}) for model in [*BINARY, *ORDERED]},
    **{name: partial(_example, name) for name in _FROM_EXAMPLES.split()},
    **{name: partial(_structure, name) for name in STRUCTURES},
    **{name: partial(_higher_order, *design) for name, design in _AWKWARD.items()},
}
