"""Random-intercept regressions by REML, and their pooling over plausible values."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats
from statsmodels.regression.mixed_linear_model import MixedLM, MixedLMParams

from mhirt_cli.arrays import Floats, Ints


@dataclass(frozen=True)
class Regression:
    effects: Floats
    """The intercept first."""
    errors: Floats
    within: float
    between: float


def regress(outcome: Floats, covariates: Floats, cluster: Ints) -> Regression:
    """statsmodels' own optimisers stop short on ordinary data, or call a variance of 0 the
    maximum. Its profile likelihood has only the ICC left in it, where a bounded search is sure."""
    design = np.column_stack([np.ones(len(outcome)), covariates])
    model, size = MixedLM(outcome, design, cluster), design.shape[1]
    model.reml, model.cov_pen, model.fe_pen = True, None, None

    def parameters(icc: float, effects: Floats) -> MixedLMParams:
        return MixedLMParams.from_components(effects, cov_re=np.array([[icc / (1 - icc)]]))

    icc = optimize.minimize_scalar(
        lambda icc: -model.loglike(parameters(icc, np.zeros(size))), bounds=(1e-7, 1 - 1e-7)
    ).x
    ratio, none = np.array([[icc / (1 - icc)]]), np.zeros(0)
    effects = model.get_fe_params(ratio, none)[0]
    within = model.get_scale(effects, ratio, none)
    curvature = -model.hessian(parameters(icc, effects))[0][:size, :size]
    errors = np.sqrt(np.linalg.inv(curvature).diagonal())
    return Regression(effects, errors, within, within * ratio.item())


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
