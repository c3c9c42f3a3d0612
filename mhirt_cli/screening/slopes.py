"""Covariates whose slope on the raw scores is one thing within clusters and another between."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mhirt_cli.arrays import Floats, group_means
from mhirt_cli.data.dataset import Dataset

_CHANCE = 0.0027
"""That of three standard errors, since many pairs of a covariate and a trait are looked at."""


@dataclass(frozen=True)
class Slopes:
    covariate: str
    within: float
    between: float
    """Both in SDs of the raw scores per unit of the covariate."""


def differing_slopes(dataset: Dataset, raw_scores: Floats, icc: float) -> list[Slopes]:
    """Each given the other covariates. One that is centred in its clusters has no slope between
    them, and one whose cluster mean is in the model has none left."""
    if not dataset.clusters or "W" not in dataset.designs or np.isnan(icc):
        return []
    design, took = dataset.designs["W"], ~np.isnan(raw_scores)
    scores = raw_scores[took] / raw_scores[took].std()
    table = np.column_stack([scores, dataset.covariates_per_person()[took]])
    _, cluster, sizes = np.unique(
        dataset.clusters.of_person[took], return_inverse=True, return_counts=True
    )
    means = group_means(table, cluster, len(sizes))
    within, within_variance, _ = _regression(table - means[cluster], len(sizes))
    weights = 1 / (max(icc, 0) + (1 - max(icc, 0)) / sizes)
    means = (means - np.average(means, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    between, between_variance, df = _regression(means, 1)
    t = np.abs(between - within) / np.sqrt(within_variance + between_variance)
    return [
        Slopes(name, within[k] / design.units[k], between[k] / design.units[k])
        for k, name in enumerate(design.names)
        if 2 * special.stdtr(df, -t[k]) < _CHANCE
    ]


def _regression(centred: Floats, means_taken: int) -> tuple[Floats, Floats, int]:
    """Of the first column on the others: slopes, their variances and the degrees of freedom.
    The variance is infinite for a slope that cannot be told from the others."""
    y, x = centred[:, 0], centred[:, 1:]
    values, axes = np.linalg.eigh(x.T @ x)
    real = values > 1e-9 * len(x)
    inverse = (axes[:, real] / values[real]) @ axes[:, real].T
    slopes, df = inverse @ (x.T @ y), max(len(y) - means_taken - int(real.sum()), 1)
    variance = max(((y - x @ slopes) ** 2).sum() / df, 1e-12) * inverse.diagonal()
    known = ((axes[:, ~real] ** 2).sum(axis=1) < 1e-9) & (df > 1)
    return slopes, np.where(known, variance, np.inf), df
