"""Shares of each trait's variance: ICCs, and the R2 of the covariates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values, group_means
from mhirt_cli.model.structure.terms import INTERCEPT, Level
from mhirt_cli.model.structure.whole import Structure


class Share(NamedTuple):
    family: str
    labels: tuple[str, ...]
    draws: Floats


def shares(structure: Structure, traces: Values) -> list[Share]:
    if not (structure.levels or structure.masks):
        return []
    return sorted(_Variances(structure, traces).shares(), key=lambda share: share.family)


def nested_covariances(values: Floats, levels: list[Ints]) -> list[Floats]:
    """The columns' covariance in parts: within the lowest clusters, then that of each level. It is
    a nested analysis of variance (Henderson, 1953), in which the top level takes what is left."""
    values, count = values - values.mean(axis=0), len(values)
    groups, parts = [np.arange(count), *levels], list[Floats]()
    sizes = [np.bincount(own)[own].astype(float) for own in groups]
    means = [group_means(values, own, int(own.max()) + 1)[own] for own in groups]
    for k in range(len(levels)):
        gaps = means[k] - means[k + 1]
        weights = [(own / sizes[k] - own / sizes[k + 1]).sum() for own in sizes[: k + 1]]
        lower = sum(weight * part for weight, part in zip(weights, parts, strict=False))
        parts.append((gaps.T @ gaps - lower) / weights[k])
    return [*parts, values.T @ values / count - sum(parts)]


class _Variances:
    """Each trait's residual variance within clusters is 1."""

    def __init__(self, structure: Structure, traces: Values) -> None:
        self._structure, self._traces, paths = structure, traces, structure.paths
        self._levels, self._reach = structure.levels, paths.reach_at(traces)
        self._shifts = self._reach[..., : paths.measured] @ paths.projections_at(traces).mT
        """How far a shift of a row's trait moves the score of a column's."""
        clusters = [structure.clusters_of(level).of_person for level in self._levels]
        self._parts = nested_covariances(structure.dataset.covariates_per_person(), clusters)

    def shares(self) -> Iterator[Share]:
        paths, levels = self._structure.paths, self._levels
        for t, trait in enumerate(paths.names[: paths.count]):
            intercepts = [self._of_intercepts(level, t) for level in levels]
            residual = 1 + sum(intercepts) + sum(self._of_loadings(level, t) for level in levels)
            fixed = self._of_covariates(t)
            predicted = [own + self._of_slopes(t, k) for k, own in enumerate(fixed)]
            variance = residual + sum(predicted)
            if np.any(explained := sum(fixed)):
                yield Share("r2", (trait,), np.divide(explained, variance))
            for level, own, more in zip(levels, intercepts, predicted[1:], strict=True):
                if own.any():
                    yield Share("icc", (level.name, trait), own / residual)
                if np.any(explained):
                    whole = (np.maximum(more, 0) + own) / variance
                    yield Share("icc_unconditional", (level.name, trait), whole)

    def _of_covariates(self, t: int) -> list[Floats]:
        """Within the lowest clusters, and then at each level."""
        matrices = (self._traces[f"effect_{key}"] for key in self._structure.masks)
        effects = [(own @ self._shifts[..., : own.shape[-1], t, None])[..., 0] for own in matrices]
        effect = np.concatenate(effects, axis=-1) if effects else np.zeros(0)
        return [_quadratic(effect, part) for part in self._parts]

    def _of_intercepts(self, level: Level, t: int) -> Floats:
        own = np.array([row.term == INTERCEPT for row in level.rows])
        return _quadratic(self._shifts[..., level.traits, t] * own, self._sigma(level))

    def _of_slopes(self, t: int, part: int) -> Floats | float:
        """A level's slopes spread the persons at its own level and below."""
        total: Floats | float = 0
        for k, level in enumerate(self._levels, 1):
            rows = [q for q, row in enumerate(level.rows) if row.term.covariate is not None]
            if rows and part <= k:
                columns = [level.rows[q].term.covariate for q in rows]
                spread = np.sum(self._parts[part : None if part == k else part + 1], axis=0)
                total = total + self._of_rows(level, rows, self._shifts[..., t], spread, columns)
        return total

    def _of_loadings(self, level: Level, t: int) -> Floats | float:
        if not (rows := [q for q, row in enumerate(level.rows) if row.term.parent is not None]):
            return 0
        among, parents = self._structure.paths.covariance_at(self._traces), level.rows
        return self._of_rows(
            level, rows, self._reach[..., t], among, [parents[q].term.parent for q in rows]
        )

    def _of_rows(
        self,
        level: Level,
        rows: list[int],
        shifts: Floats,
        moments: Floats,
        terms: list[int | None],
    ) -> Floats:
        """`moments` holds the covariances of what the rows multiply, which `terms` picks."""
        sigma, picked = self._sigma(level)[..., rows, :][..., rows], np.array(terms)
        weights = shifts[..., [level.traits[q] for q in rows]]
        return _quadratic(weights, sigma * moments[..., picked, :][..., picked])

    def _sigma(self, level: Level) -> Floats:
        return self._traces[f"Sigma{level.suffix}"]


def _quadratic(vector: Floats, matrix: Floats) -> Floats:
    return np.einsum("...v,...vw,...w->...", vector, matrix, vector)
