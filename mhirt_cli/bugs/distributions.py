"""BUGS distributions over many loop passes at once, laid out as in `functions`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special, stats

from mhirt_cli.arrays import Bools, Floats, Ints
from mhirt_cli.bugs.functions import as_rows
from mhirt_cli.bugs.syntax import Unsupported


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


def _binomial(chance: Floats, trials: Floats) -> Floats:
    return stats.binom.pmf(np.arange(trials.max() + 1), trials[:, None], chance[:, None])


CATEGORICAL = {
    "dbern": Categorical(0, lambda p: np.stack([1 - p, p], axis=1)),
    "dbin": Categorical(0, _binomial),
    "dcat": Categorical(1, _normalised),
    "dordered.logit": Categorical(1, partial(_ordered, special.expit)),
    "dordered.probit": Categorical(1, partial(_ordered, special.ndtr)),
}


class _Bound:
    """Stands in for a frozen SciPy distribution, which takes a millisecond to build."""

    def __init__(self, family: Any, *arguments: Floats, **named: Floats) -> None:
        self._family, self._arguments, self._named = family, arguments, named

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *at: getattr(self._family, method)(*at, *self._arguments, **self._named)


CONTINUOUS: dict[str, Callable[..., Any]] = {
    "dbeta": lambda a, b: _Bound(stats.beta, a, b),
    "dchisqr": lambda df: _Bound(stats.chi2, df),
    "ddexp": lambda mean, rate: _Bound(stats.laplace, mean, 1 / rate),
    "dexp": lambda rate: _Bound(stats.expon, scale=1 / rate),
    "dgamma": lambda shape, rate: _Bound(stats.gamma, shape, scale=1 / rate),
    "dlnorm": lambda mean, precision: _Bound(stats.lognorm, precision**-0.5, scale=np.exp(mean)),
    "dlogis": lambda mean, rate: _Bound(stats.logistic, mean, 1 / rate),
    "dnorm": lambda mean, precision: _Bound(stats.norm, mean, precision**-0.5),
    "dt": lambda mean, precision, df: _Bound(stats.t, df, mean, precision**-0.5),
    "dunif": lambda lower, upper: _Bound(stats.uniform, lower, upper - lower),
    "dweib": lambda shape, rate: _Bound(stats.weibull_min, shape, scale=rate ** (-1 / shape)),
}
"""Each maps JAGS' parameters to the same distribution in SciPy."""

_MULTIVARIATE = ("dmnorm", "dwish", "ddirch", "ddirich")
DISCRETE = {*CATEGORICAL, "dpois", "dnegbin", "dhyper", "dbetabin", "dmulti", "dsample"}


@dataclass(frozen=True)
class Law:
    """One distribution for each pass."""

    name: str
    arguments: list[Floats]
    lower: Floats
    upper: Floats

    def require_known(self) -> None:
        if self.name not in (*CATEGORICAL, *CONTINUOUS, *_MULTIVARIATE):
            raise Unsupported(f"mhirt does not know the distribution {self.name}")
        if self.name not in CONTINUOUS and np.isfinite(np.append(self.lower, self.upper)).any():
            raise Unsupported(f"mhirt cannot truncate {self.name}")

    def probabilities(self) -> Floats:
        return CATEGORICAL[self.name].probabilities(*self.arguments)

    def draw(self, rng: np.random.Generator) -> Floats:
        first, last = self.arguments[0], self.arguments[-1]
        if self.name not in _MULTIVARIATE:
            return self.quantiles(rng.uniform(size=len(first)))
        if self.name == "dmnorm":
            return draw_multivariate_normal(first, last, rng)
        if self.name == "dwish":
            pairs = zip(last, np.linalg.inv(first), strict=True)
            return np.array([stats.wishart.rvs(df, scale, random_state=rng) for df, scale in pairs])
        return _normalised(rng.gamma(first))

    def quantiles(self, shares: Floats) -> Floats:
        if self.name in _MULTIVARIATE:
            raise Unsupported(f"mhirt cannot integrate over {self.name}")
        if self.name in CATEGORICAL:
            return self._coded(_categories_at(self.probabilities(), shares))
        if self.name == "dnorm" and np.isinf(self.lower).all() and np.isinf(self.upper).all():
            # Every replicate draws all the persons, and SciPy's general way is ten times slower.
            return self.arguments[0] + special.ndtri(shares) * self.arguments[1] ** -0.5
        law = CONTINUOUS[self.name](*self.arguments)
        return law.ppf(shares * self._mass(law) + law.cdf(self.lower))

    def typical(self) -> Floats:
        """An ordinary value, even under a vague prior: as near to 0 as is plausible, or to 1 if
        it must be positive."""
        first = self.arguments[0]
        if self.name in CATEGORICAL:
            return self._coded(self.probabilities().argmax(axis=1))
        if self.name in CONTINUOUS:
            law, (lower, upper) = CONTINUOUS[self.name](*self.arguments), self.support()
            mean, reach = law.mean(), 2 * law.std()
            neutral = np.where(upper - lower <= 1, mean, lower >= 0)
            return self.inside(np.fmin(np.fmax(neutral, mean - reach), mean + reach))
        if self.name == "dmnorm":
            return first
        if self.name == "dwish":
            return np.broadcast_to(np.eye(first.shape[1]), first.shape)
        return _normalised(first)

    def inside(self, values: Floats) -> Floats:
        """Values moved to where the density is positive."""
        return inside(values, *self.support()) if self.name in CONTINUOUS else values

    def excludes(self, values: Floats) -> Bools:
        lower, upper = self.support() if self.name in CONTINUOUS else (-np.inf, np.inf)
        return np.less(values, lower) | np.greater(values, upper)

    def nudged(self, values: Floats, noise: Floats) -> Floats:
        """Values moved by `noise`: by a factor if positive, and less under a narrow prior."""
        if self.name == "dmnorm":
            return values + noise
        if self.name not in CONTINUOUS:
            return values
        width = np.fmin(CONTINUOUS[self.name](*self.arguments).std() / 2, 1)
        positive = self.support()[0] >= 0
        return self.inside(np.where(positive, values * np.exp(noise / 2), values + width * noise))

    def log_density(self, values: Floats) -> Floats:
        if self.name in CATEGORICAL:
            chosen = values.astype(np.intp) - CATEGORICAL[self.name].lowest
            return np.log(self.probabilities()[np.arange(len(values)), chosen])
        law = CONTINUOUS[self.name](*self.arguments)
        return law.logpdf(values) - np.log(self._mass(law))

    def _coded(self, categories: Ints) -> Floats:
        return categories.astype(np.float64) + CATEGORICAL[self.name].lowest

    def _mass(self, law: Any) -> Floats:
        return law.cdf(self.upper) - law.cdf(self.lower)

    def support(self) -> tuple[Floats, Floats]:
        lower, upper = CONTINUOUS[self.name](*self.arguments).support()
        return np.maximum(lower, self.lower), np.minimum(upper, self.upper)


def inside(values: Floats, lower: Floats | float, upper: Floats | float) -> Floats:
    """Values moved into a range without making ties, which ordered steps must not have."""
    margin = np.minimum(0.02, (upper - lower) / 4)
    clipped = np.clip(values, lower + margin, upper - margin)
    return clipped + margin / 2 * np.tanh(values - clipped)


def draw_categories(probabilities: Floats, rng: np.random.Generator) -> Ints:
    """One category per row, counted from 0."""
    return _categories_at(probabilities, rng.random(len(probabilities)))


def _categories_at(probabilities: Floats, shares: Floats) -> Ints:
    return (probabilities.cumsum(axis=1)[:, :-1] < shares[:, None]).sum(axis=1)


def draw_multivariate_normal(mean: Floats, precision: Floats, rng: np.random.Generator) -> Floats:
    root = np.linalg.cholesky(precision).swapaxes(-1, -2)
    return mean + np.linalg.solve(root, rng.standard_normal((*mean.shape, 1)))[..., 0]
