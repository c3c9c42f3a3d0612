"""The structure as the raw scores suggest it. It picks the anchors, and places the starts."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.data.classical import Moments, moments
from mhirt_cli.data.responses import Responses
from mhirt_cli.model.structure.paths import Paths
from mhirt_cli.model.structure.terms import INTERCEPT, Level
from mhirt_cli.model.structure.whole import Structure

_STRONGEST, _USUAL_LOADING = 0.97, 0.8
_USUAL_VARIANCE = 0.08
LEAST_VARIANCE = 0.06
"""About what the sketch leaves to any combination of traits, even where the data show none."""


@dataclass(frozen=True)
class Sketch:
    loading: Floats
    cor: Floats
    within: Floats
    between: Floats
    """Of the traits with items, over all levels."""
    covariances: list[Floats]
    """Each level's Sigma."""
    variances: list[Floats]
    """Its diagonal, without the floor that keeps it positive definite."""
    anchors: list[int]
    """For each higher-order trait, the path whose loading is held positive."""
    item_covariance: Floats

    def data(self, levels: list[Level]) -> Values:
        """A cluster-level trait's loading is held positive where the clusters differ most."""
        data = {"anchor": np.squeeze(np.array(self.anchors) + 1.0)}
        for level, covariance in zip(levels, self.covariances, strict=True):
            if level.covariance == "factor":
                data[f"lead{level.suffix}"] = 1.0 * (
                    leads(level, covariance) == range(len(covariance))
                )
        return data


def leads(level: Level, covariance: Floats) -> np.ndarray:
    """For each row, the one of its term that varies most."""
    alike = level.term_of_row[:, None] == level.term_of_row
    return (alike * covariance.diagonal()).argmax(axis=1)


def sketch(structure: Structure, responses: Responses, scores: Floats) -> Sketch:
    paths, clusters = structure.paths, map(structure.clusters_of, structure.levels)
    lowest, *higher = [moments(responses, scores, own.of_person) for own in clusters] or [
        moments(responses, scores, None)
    ]
    table, anchors = _with_uppers(structure, lowest.within)
    loading = np.zeros(len(paths.paths))
    for t in range(paths.count):
        if own := [j for j in paths.into(t) if paths.paths[j].parent < paths.count]:
            parents = [paths.paths[j].parent for j in own]
            among = _correlations(table[np.ix_(parents, parents)])
            weights = np.linalg.solve(among, table[parents, t])
            loading[own] = weights / np.maximum(np.sqrt(weights @ among @ weights) / _STRONGEST, 1)
    cor = _correlations(table[np.ix_(paths.roots, paths.roots)])
    within = paths.covariance_at({"loading": loading, "cor": cor})[
        : paths.measured, : paths.measured
    ]
    none = np.zeros_like(within)
    totals = [lowest.between, *(_on_scale_of(lowest, own) for own in higher), none]
    gaps = [own - above for own, above in pairwise(totals)][: len(structure.levels)]
    parts = [_positive_definite(own, 0.02) for own in gaps]
    variances = [
        _of_rows(level, paths, own).diagonal().clip(0)
        for level, own in zip(structure.levels, gaps, strict=True)
    ]
    covariances = [
        _of_rows(level, paths, own) for level, own in zip(structure.levels, parts, strict=True)
    ]
    return Sketch(
        loading,
        cor,
        within,
        sum(parts, none),
        covariances,
        variances,
        anchors,
        lowest.item_covariance,
    )


def one_factor_loadings(correlations: Floats) -> Floats:
    """Principal-axis loadings, up to their common sign."""
    reduced = correlations.copy()
    for _ in range(50):
        eigenvalues, eigenvectors = np.linalg.eigh(reduced)
        loadings = eigenvectors[:, -1] * np.sqrt(max(eigenvalues[-1], 0))
        np.fill_diagonal(reduced, np.minimum(loadings**2, 1))
    return loadings


def _with_uppers(structure: Structure, measured: Floats) -> tuple[Floats, list[int]]:
    """The correlations of all traits, from the bottom up, and the anchors."""
    paths, anchors = structure.paths, {}
    table = np.pad(measured, (0, len(paths.uppers)))
    for t in (t for t in reversed(paths.order) if t in paths.uppers):
        children = [paths.paths[j].child for j in paths.pure(t)]
        own = one_factor_loadings(table[np.ix_(children, children)])
        own = own if len(own) > 1 else np.full(1, _USUAL_LOADING)
        row = own @ table[children] / np.maximum(own @ own, 0.01)
        row[children] = own
        named = structure.spec.traits[paths.names[t]].anchor
        choices = [j for j in paths.governed(t) if paths.names[paths.paths[j].child] == named]
        choices = choices or [j for j in paths.pure(t) if j not in paths.tied.values()]
        anchors[t] = max(choices, key=lambda j: abs(row[paths.paths[j].child]))
        row = row.clip(-1, 1) * (1 if row[paths.paths[anchors[t]].child] >= 0 else -1)
        table[t], table[:, t], table[t, t] = row, row, 1
    return table, [anchors[t] for t in paths.uppers]


def _on_scale_of(lowest: Moments, higher: Moments) -> Floats:
    """Each has the variance within its own clusters as its unit."""
    unit = np.sqrt((1 + lowest.between.diagonal()) / (1 + higher.between.diagonal()))
    return higher.between * np.outer(unit, unit)


def _of_rows(level: Level, paths: Paths, between: Floats) -> Floats:
    covariance = _USUAL_VARIANCE * np.eye(len(level.rows))
    traits = [t for t, term in level.rows if term == INTERCEPT and t < paths.measured]
    covariance[: len(traits), : len(traits)] = between[np.ix_(traits, traits)]
    return np.diag(covariance.diagonal()) if level.covariance == "diagonal" else covariance


def _correlations(matrix: Floats) -> Floats:
    matrix = _positive_definite(matrix, LEAST_VARIANCE)
    return matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))


def _positive_definite(matrix: Floats, floor: float) -> Floats:
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    return (eigenvectors * np.maximum(eigenvalues, floor)) @ eigenvectors.T
