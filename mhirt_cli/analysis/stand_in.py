"""A Gaussian stand-in for each person's likelihood along each trait, to propose values from."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from mhirt_cli.arrays import Floats

_NODES = np.linspace(-4, 4, 17)[:, None, None]
_MOST_ROUNDS = 8


class StandIn(NamedTuple):
    """exp(pull * theta - precision * theta^2 / 2), as persons by traits."""

    precision: Floats
    pull: Floats


def fit_stand_in(log_likelihood: Callable[[Floats], Floats], centre: Floats, sd: Floats) -> StandIn:
    """It gives the same posterior mean and variance under a normal prior of that centre and SD.
    Unlike a curvature at the mode, that covers skewed posteriors, and those with two modes."""
    mean, spread = centre, np.broadcast_to(sd, centre.shape)
    for _ in range(_MOST_ROUNDS):
        nodes = mean + spread * _NODES
        heights = np.array([log_likelihood(theta) for theta in nodes])
        weights = softmax(heights - ((nodes - centre) / sd) ** 2 / 2, axis=0)
        mean = (weights * nodes).sum(axis=0)
        found = np.sqrt((weights * (nodes - mean) ** 2).sum(axis=0))
        resolved, spread = (found > 0.4 * spread).all(), np.maximum(found, spread / 4)
        if resolved:
            break
    return _leading_to(mean, spread**2, centre, sd)


def covering(stand_ins: list[StandIn], centre: Floats, sd: Floats) -> StandIn:
    """One whose posterior has the mean and variance of a mixture of theirs."""
    precision, pull = np.array(stand_ins).swapaxes(0, 1)
    variances = 1 / (precision + sd**-2)
    means = (pull + centre / sd**2) * variances
    return _leading_to(means.mean(axis=0), variances.mean(axis=0) + means.var(axis=0), centre, sd)


def _leading_to(mean: Floats, variance: Floats, centre: Floats, sd: Floats) -> StandIn:
    precision = np.maximum(1 / variance - sd**-2, 0)
    return StandIn(precision, mean * precision + (mean - centre) / sd**2)
