"""Random-intercept regressions by REML, and their pooling over plausible values."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import stats
from statsmodels.regression.mixed_linear_model import MixedLM
from statsmodels.tools.sm_exceptions import ConvergenceWarning

from mhirt_cli.arrays import Floats, Ints


@dataclass(frozen=True)
class Regression:
    effects: Floats
    """The intercept first."""
    errors: Floats
    within: float
    between: float


def regress(outcome: Floats, covariates: Floats, cluster: Ints) -> Regression:
    design = np.column_stack([np.ones(len(outcome)), covariates])
    model = MixedLM(outcome, design, cluster)
    with warnings.catch_warnings():
        # It warns of every variance under 0.01.
        warnings.simplefilter("ignore", ConvergenceWarning)
        result = model.fit(reml=True)
    return Regression(result.fe_params, result.bse_fe, result.scale, result.cov_re.item())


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


def explained[T: (float, Floats)](within: T, between: T, null: tuple[T, T], size: float) -> T:
    """Snijders and Bosker's (2012) R2 for means of `size` persons."""
    return 1 - (within / size + between) / (null[0] / size + null[1])
