"""WAIC and PSIS-LOO (Vehtari, Gelman and Gabry, 2017), with a person as the unit that is left out.
Both are on the scale of the deviance, as DIC is."""

import math
from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from mhirt_cli.analysis.convergence import mcse
from mhirt_cli.arrays import Bools, Floats, Ints, group_sums
from mhirt_cli.bugs.syntax import Unsupported

_FEWEST_DRAWS, _LARGEST_VARIANCE = 50, 0.4


@dataclass(frozen=True)
class Criterion:
    by_person: Floats
    parameters: float
    """Their effective number."""
    mcse: float
    doubtful: int
    """The persons for whom the approximation is unreliable."""

    @property
    def total(self) -> float:
        return float(self.by_person.sum())


def waic_and_loo(log_likelihood: Floats, chains: int) -> dict[str, Criterion]:
    """`log_likelihood` is draws by persons, chain after chain."""
    if (draws := len(log_likelihood)) < _FEWEST_DRAWS:
        raise Unsupported(f"They need {_FEWEST_DRAWS} draws, and the run has {draws}.")

    def criterion(each: Floats, influence: Floats, doubtful: Bools) -> Criterion:
        """The total is, to first order, the mean of `influence` over draws."""
        error = 2 * mcse(influence.reshape(chains, -1)) if np.ptp(influence) > 0 else 0
        return Criterion(-2 * each, float((fit - each).sum()), error, int(doubtful.sum()))

    fit = logsumexp(log_likelihood, axis=0) - math.log(draws)
    squares = (log_likelihood - log_likelihood.mean(axis=0)) ** 2
    variance = squares.sum(axis=0) / (draws - 1)
    influence = (np.exp(log_likelihood - fit) - squares).sum(axis=1)
    weights, shape = np.full(log_likelihood.shape, -math.log(draws)), np.zeros(len(fit))
    # A person without answers has the same likelihood at every draw, and no tail to smooth.
    varies = np.ptp(log_likelihood, axis=0) > 1e-9
    if varies.any():
        smoothed, shape[varies] = array_stats.psislw(log_likelihood.T[varies])
        weights[:, varies] = smoothed.T
    # Nor does a long tail matter among weights that are all but equal.
    unreliable = (shape > min(1 - 1 / math.log10(draws), 0.7)) & (
        np.exp(weights.max(axis=0)) > 2 / draws
    )
    left_out = logsumexp(weights + log_likelihood, axis=0)
    return {
        "waic": criterion(fit - variance, influence, variance > _LARGEST_VARIANCE),
        "loo": criterion(left_out, draws * np.exp(weights).sum(axis=1), unreliable),
    }


def standard_error(differences: Floats, cluster: Ints | None) -> float:
    """Of their sum. Persons of one cluster gain or lose together, so clusters are the units."""
    centred = differences - differences.mean()
    if cluster is not None:
        centred = group_sums(centred, cluster, int(cluster.max()) + 1)
    return float(np.sqrt(len(centred) * centred.var(ddof=1)))
