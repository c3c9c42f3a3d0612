"""Method-of-moments summaries of the raw scores, valid under any booklet design."""

from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Floats, Ints, group_sums
from mhirt_cli.data.responses import Responses


@dataclass(frozen=True)
class Moments:
    within: Floats
    """Correlations of the traits within clusters, free of measurement error."""
    between: Floats
    """Covariances of the cluster means, where the variance within clusters is 1."""
    item_covariance: Floats
    """Covariance of each item's score with its trait, in units of the trait's total SD."""


def moments(responses: Responses, score: Floats, cluster_of_person: Ints | None) -> Moments:
    """Averages products of standardised scores over pairs of responses that share a person,
    or that share only a cluster."""
    centred = score - responses.item_means(score)[responses.item]
    item_sd = np.sqrt(responses.item_means(centred**2))
    z = centred / np.maximum(item_sd, 1e-6)[responses.item]
    sums, counts = responses.totals(z), responses.answered

    own_squares = np.diag(responses.totals(z**2).sum(axis=0))
    total = _ratio(sums.T @ sums - own_squares, counts.T @ counts - np.diag(counts.sum(axis=0)))
    np.fill_diagonal(total, np.maximum(total.diagonal(), 0.02))
    between = np.zeros_like(total)
    if cluster_of_person is not None:
        between = _ratio(*(_among_peers(x, cluster_of_person) for x in (sums, counts)))
    within_sd = np.sqrt(np.maximum((total - between).diagonal(), total.diagonal() / 10))
    scale = np.outer(within_sd, within_sd)

    others = counts.take(responses.cell) - 1
    with_rest = responses.item_means(z * (sums.take(responses.cell) - z))
    correlation = with_rest / np.maximum(responses.item_means(others), 1e-6)
    correlation /= np.sqrt(total.diagonal())[responses.trait_of_item]
    within = (total - between) / scale
    np.fill_diagonal(within, 1)
    return Moments(within, between / scale, correlation * item_sd)


def _among_peers(values: Floats, cluster: Ints) -> Floats:
    """The sum of products over pairs of different persons in one cluster."""
    totals = group_sums(values, cluster, int(cluster.max()) + 1)
    return totals.T @ totals - values.T @ values


def _ratio(products: Floats, pairs: Floats) -> Floats:
    return products / np.maximum(pairs, 1)
