"""Summaries of the draws, and whether they can be trusted.

R-hat, ESS and MCSE are those of Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from mhirt_cli.arrays import Bools, Floats
from mhirt_cli.model.parameters import Parameter
from mhirt_cli.spec.schema import Sampling

_LAGGARDS = 10
_COLUMNS = "name mean sd q2.5 median q97.5 mcse ess_bulk ess_tail rhat".split()


@dataclass(frozen=True)
class Convergence:
    rhat: float
    rhat_of: str
    ess: float
    ess_of: str
    rhat_target: float
    ess_target: int
    laggards: frozenset[str] = frozenset()
    """The parameters with the worst of each."""

    @classmethod
    def of(cls, table: pd.DataFrame, targets: Sampling) -> Self:
        """The largest rank R-hat and the smallest bulk ESS."""
        free = table.dropna(subset="ess_bulk")
        names, rhat, ess = (free[column].to_numpy() for column in ("name", "rhat", "ess_bulk"))
        worst, fewest = rhat.argmax(), ess.argmin()
        return cls(
            float(rhat[worst]),
            names[worst],
            float(ess[fewest]),
            names[fewest],
            targets.rhat,
            targets.ess,
            frozenset(names[k] for order in (-rhat, ess) for k in order.argsort()[:_LAGGARDS]),
        )

    @property
    def converged(self) -> bool:
        return self.rhat <= self.rhat_target and self.ess >= self.ess_target

    @property
    def status(self) -> str:
        return f"R-hat {self.rhat:.3f}, ESS {self.ess:.0f}"


def assess(parameters: list[Parameter], targets: Sampling) -> Convergence:
    return Convergence.of(_diagnostics(parameters), targets)


def _diagnostics(parameters: list[Parameter]) -> pd.DataFrame:
    draws = _stacked(parameters)
    table, varies = pd.DataFrame({"name": [p.name for p in parameters]}), _varies(draws)
    table.loc[varies, "ess_bulk"] = array_stats.ess(draws[varies])
    table.loc[varies, "rhat"] = array_stats.rhat(draws[varies])
    return table


def estimates(parameters: list[Parameter]) -> pd.DataFrame:
    draws = _stacked(parameters)
    pooled = draws.reshape(len(draws), -1)
    low, median, high = np.quantile(pooled, [0.025, 0.5, 0.975], axis=1)
    table = _diagnostics(parameters)
    table["mean"], table["sd"] = pooled.mean(axis=1), pooled.std(axis=1, ddof=1)
    table["q2.5"], table["median"], table["q97.5"] = low, median, high
    varies = _varies(draws)
    free = draws[varies]
    table.loc[varies, "mcse"] = array_stats.mcse(free)
    table.loc[varies, "ess_tail"] = array_stats.ess(free, method="tail", prob=(0.05, 0.95))
    return table[_COLUMNS]


def mcse(draws: Floats) -> float:
    return float(array_stats.mcse(draws))


def mpsrf(draws: Floats) -> float | None:
    """Brooks and Gelman's (1998) multivariate factor, for parameters by chains by draws.

    Directions in which the draws cannot move, such as the sum of thresholds, are left out.
    None if there are too few draws to estimate the covariance within chains.
    """
    draws = draws[_varies(draws)]
    count, chains, length = draws.shape
    if chains * (length - 1) <= count:
        return None
    draws = draws / draws.std(axis=(1, 2), keepdims=True)
    means = draws.mean(axis=2)
    within = (draws - means[..., None]).reshape(count, -1)
    variances, axes = np.linalg.eigh(within @ within.T / (chains * (length - 1)))
    free = variances > 1e-10 * variances[-1]
    between = (axes[:, free] / np.sqrt(variances[free])).T @ (means - means.mean(axis=1)[:, None])
    largest = np.linalg.norm(between, 2) ** 2 / (chains - 1)
    return float((length - 1) / length + (chains + 1) / chains * largest)


def _stacked(parameters: list[Parameter]) -> Floats:
    return np.stack([parameter.draws for parameter in parameters])


def _varies(draws: Floats) -> Bools:
    """False for a parameter that the model fixes, such as a rating scale's only threshold."""
    return np.ptp(draws, axis=(1, 2)) > 0
