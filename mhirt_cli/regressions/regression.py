"""Random-intercept regressions by REML, and their pooling over plausible values."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats

from mhirt_cli.arrays import Floats, Ints, group_means


@dataclass(frozen=True)
class Regression:
    effects: Floats
    """The intercept first."""
    errors: Floats
    within: float
    between: float


def regress(outcome: Floats, covariates: Floats, cluster: Ints) -> Regression:
    """Given the ICC, the rest is least squares on the deviations within clusters and on their
    weighted means. That leaves one bounded search (Bates and DebRoy, 2004)."""
    columns = np.column_stack([np.ones(len(outcome)), covariates, outcome])
    _, cluster, sizes = np.unique(cluster, return_inverse=True, return_counts=True)
    means = group_means(columns, cluster, len(sizes))
    deviations = np.linalg.qr(columns - means[cluster], mode="r")
    df = len(outcome) - columns.shape[1] + 1

    def triangle(ratio: float) -> Floats:
        weighted = means * np.sqrt(sizes / (1 + sizes * ratio))[:, None]
        return np.linalg.qr(np.vstack([deviations, weighted]), mode="r")

    def deviance(icc: float) -> float:
        ratio = icc / (1 - icc)
        logs = np.log(triangle(ratio).diagonal() ** 2)
        return np.log1p(sizes * ratio).sum() + logs[:-1].sum() + df * logs[-1]

    icc = optimize.minimize_scalar(deviance, bounds=(1e-7, 1 - 1e-7)).x
    root = triangle(ratio := icc / (1 - icc))
    inverse, within = np.linalg.inv(root[:-1, :-1]), root[-1, -1] ** 2 / df
    errors = np.sqrt(within * (inverse**2).sum(axis=1))
    return Regression(inverse @ root[:-1, -1], errors, within, within * ratio)


def pooled(estimates: Floats, errors: Floats, df: Floats) -> tuple[Floats, Floats, Floats]:
    """Rubin's (1987) rules, for a row from each set: the estimates, their standard errors, and
    half the widths of their 95% intervals. `df` is that of one set (Barnard and Rubin, 1999)."""
    sets, within = len(estimates), (errors**2).mean(axis=0)
    if sets == 1:
        return estimates[0], errors[0], stats.t.ppf(0.975, df) * errors[0]
    total = within + (1 + 1 / sets) * estimates.var(axis=0, ddof=1)
    missing = 1 - within / total
    df = 1 / (missing**2 / (sets - 1) + (df + 3) / ((df + 1) * df * (1 - missing)))
    return estimates.mean(axis=0), np.sqrt(total), stats.t.ppf(0.975, df) * np.sqrt(total)


def explained(within: Floats, between: Floats, null: tuple[Floats, Floats], size: float) -> Floats:
    """Snijders and Bosker's (2012) R2 for means of `size` persons."""
    return 1 - (within / size + between) / (null[0] / size + null[1])
