"""BUGS distributions over many loop passes at once, laid out as in `functions`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special, stats

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.bugs.functions import as_rows


@dataclass(frozen=True)
class Categorical:
    lowest: int
    """The value that stands for the first category."""
    probabilities: Callable[..., Floats]


def _ordered(cdf: Callable[[Floats], Floats], location: Floats, cuts: Floats) -> Floats:
    edges = np.empty((len(location), as_rows(cuts).shape[1] + 2))
    edges[:, 0], edges[:, -1] = -np.inf, np.inf
    edges[:, 1:-1] = as_rows(cuts) - location[:, None]
    # Subtract the smaller tails, so that a rare category keeps its digits.
    tail = cdf(-np.abs(edges))
    below, above = tail[:, :-1], tail[:, 1:]
    straddles = (edges[:, :-1] < 0) & (edges[:, 1:] >= 0)
    return np.where(straddles, 1 - below - above, np.abs(above - below))


def _normalised(weights: Floats) -> Floats:
    return weights / np.einsum("nk->n", weights)[:, None]


CATEGORICAL = {
    "dbern": Categorical(0, lambda p: np.stack([1 - p, p], axis=1)),
    "dcat": Categorical(1, _normalised),
    "dordered.logit": Categorical(1, partial(_ordered, special.expit)),
    "dordered.probit": Categorical(1, partial(_ordered, special.ndtr)),
}

CONTINUOUS: dict[str, Callable[..., Any]] = {
    "dbeta": lambda a, b: stats.beta(a, b),
    "dexp": lambda rate: stats.expon(scale=1 / rate),
    "dgamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "dlnorm": lambda mean, precision: stats.lognorm(precision**-0.5, scale=np.exp(mean)),
    "dnorm": lambda mean, precision: stats.norm(mean, precision**-0.5),
    "dt": lambda mean, precision, df: stats.t(df, mean, precision**-0.5),
    "dunif": lambda lower, upper: stats.uniform(lower, upper - lower),
}
"""Each maps JAGS' parameters to the same distribution in SciPy."""

DRAWABLE = {*CATEGORICAL, *CONTINUOUS, "dmnorm"}


def draw(
    name: str, arguments: list[Floats], bounds: tuple[Floats, Floats], rng: np.random.Generator
) -> Floats:
    if name in CATEGORICAL:
        family = CATEGORICAL[name]
        return draw_categories(family.probabilities(*arguments), rng) + float(family.lowest)
    if name == "dmnorm":
        return draw_multivariate_normal(arguments[0], arguments[1], rng)
    law = CONTINUOUS[name](*arguments)
    return law.ppf(rng.uniform(law.cdf(bounds[0]), law.cdf(bounds[1])))


def draw_categories(probabilities: Floats, rng: np.random.Generator) -> Ints:
    """One category per row, counted from 0."""
    return (probabilities.cumsum(axis=1)[:, :-1] < rng.random((len(probabilities), 1))).sum(axis=1)


def draw_multivariate_normal(mean: Floats, precision: Floats, rng: np.random.Generator) -> Floats:
    root = np.linalg.cholesky(precision).swapaxes(-1, -2)
    return mean + np.linalg.solve(root, rng.standard_normal((*mean.shape, 1)))[..., 0]
