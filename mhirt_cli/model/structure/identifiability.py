"""Whether the traits with items determine the structure above them.

A parameter is identified if no change in it can be made up for by others. That is read from the
rank of a Jacobian at arbitrary values, so it holds for any diagram (Bekker, Merckens and Wansbeek,
1994).
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.linalg import null_space

from mhirt_cli.arrays import Bools, Floats
from mhirt_cli.data.dataset import Dataset
from mhirt_cli.errors import InputError, listing
from mhirt_cli.model.structure.paths import Paths
from mhirt_cli.model.structure.terms import Level
from mhirt_cli.spec.schema import Spec

_STEP = 1e-5
_NOT_IDENTIFIED = "The model is not identified:"


def identified_paths(spec: Spec) -> Paths:
    """With the two loadings of a parent tied, if only their product is determined."""
    paths = Paths.of(spec)
    for t in paths.uppers:
        if not paths.pure(t):
            raise InputError(
                f"{_NOT_IDENTIFIED} other traits act on all that {paths.names[t]} governs, so "
                "nothing tells it from a mixture of them. Give it a trait of its own."
            )
    for t in paths.below(list(paths.products)) & {
        f for own in paths.products.values() for f in own
    }:
        raise InputError(
            f"traits: {paths.names[t]} depends on a product of traits, so it cannot be in one."
        )
    for t in (t for t in paths.order if t in paths.uppers):
        own = paths.governed(t)
        plain = len(own) == 2 and not any(paths.mixes(paths.paths[j].child) for j in own)
        if plain and {*own} <= _undetermined(paths).keys():
            named = spec.traits[paths.names[t]].anchor
            own.sort(key=lambda j: paths.names[paths.paths[j].child] != named)
            paths = replace(paths, tied=paths.tied | {own[0]: own[1]})
    if names := list(_undetermined(paths).values()):
        raise InputError(
            f"{_NOT_IDENTIFIED} {listing(names)} can change together without changing any "
            "correlation between the traits that have items. Remove a path, or add a trait that "
            "only one of the parents governs."
        )
    return paths


def require_distinct_shifts(
    paths: Paths, dataset: Dataset, masks: dict[str, Bools], levels: list[Level]
) -> None:
    """An effect on a parent is also one on its children, so they cannot all have their own."""
    loading = np.random.default_rng(0).uniform(0.3, 0.8, len(paths.paths))
    reach = paths.reach_at({"loading": loading})[:, : paths.measured]

    def require(traits: list[int], what: str, key: str, squared: bool = False) -> None:
        shifts = reach[traits]
        shifts = np.einsum("tv,tw->tvw", shifts, shifts) if squared else shifts
        if tied := _dependent(shifts.reshape(len(traits), -1).T):
            raise InputError(
                f"{_NOT_IDENTIFIED} {what} on {listing(paths.names[traits[k]] for k in tied)} "
                "cannot be told apart, since one on a higher-order trait passes to the traits "
                f"below it. Leave one out of {key}."
            )

    for key, mask in masks.items():
        for name, row in zip(dataset.designs[key].names, mask, strict=True):
            require(np.flatnonzero(row).tolist(), f"the effects of {name}", "its `traits`")
    for level in levels:
        for term in level.terms:
            traits = [row.trait for row in level.rows if row.term == term]
            what, key = (
                f"the effects of each {level.name}",
                f"the `traits` of clusters.{level.name}",
            )
            require(traits, what, key, level.covariance == "diagonal")
    varying = [row for level in levels for row in level.rows if row.term.parent is not None]
    inputs = {row.term.parent for row in varying}
    inputs |= {factor for own in paths.products.values() for factor in own}
    for t in paths.below([row.trait for row in varying]) & inputs:
        raise InputError(
            f"random_slopes: {paths.names[t or 0]} depends on a loading that varies by cluster, so "
            "it can have no varying loadings itself, and be in no product."
        )


def _undetermined(paths: Paths) -> dict[int, str]:
    """The parameters, loadings first. Products are determined by higher moments."""
    pairs, loadings = list(combinations(range(len(paths.roots)), 2)), len(paths.paths)
    free = [j for j, p in enumerate(paths.paths) if p.parent < paths.count and j not in paths.tied]
    if not free:
        return {}
    free += range(loadings, loadings + len(pairs))
    point = np.random.default_rng(0).uniform(0.3, 0.8, loadings + len(pairs))
    point[[j for j, path in enumerate(paths.paths) if path.parent in paths.products]] = 0
    points = point + _STEP * np.array([[[1]], [[-1]]]) * np.eye(len(point))[free]
    points[..., list(paths.tied)] = points[..., list(paths.tied.values())]
    cor = np.ones((2, len(free), len(paths.roots), len(paths.roots)))
    for k, (a, b) in enumerate(pairs, loadings):
        cor[..., a, b] = points[..., k]
    above, below = paths.covariance_at({"loading": points[..., :loadings], "cor": cor})
    slopes = (above - below)[:, : paths.measured, : paths.measured].reshape(len(free), -1)
    names = [f"{paths.names[p.parent]} -> {paths.names[p.child]}" for p in paths.paths]
    names += [f"{paths.names[paths.roots[a]]} <-> {paths.names[paths.roots[b]]}" for a, b in pairs]
    return {free[k]: names[free[k]] for k in _dependent(slopes.T)}


def _dependent(columns: Floats) -> list[int]:
    """Those that some combination of the others can replace."""
    return np.flatnonzero(np.abs(null_space(columns, 1e-8)).sum(axis=1) > 1e-5).tolist()
