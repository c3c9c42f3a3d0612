"""Bias, RMSE and coverage over replications, each with its Monte Carlo error."""

import pandas as pd

CELL = ["condition", "model"]


def recovery(estimates: pd.DataFrame, truth: str, by: list[str]) -> pd.DataFrame:
    """Means over the parameters that agree in `by`. A replication's parameters err together, as
    when its schools happen to be able, so Monte Carlo errors take the replication as their unit."""
    known = estimates.dropna(subset=truth)
    error, each = known["mean"] - known[truth], list(dict.fromkeys([*by, "name"]))
    rmse = (error**2).groupby([known[key] for key in each]).transform("mean") ** 0.5
    parts = known[[*each, "replication"]].assign(
        bias=error,
        # The delta method's linear stand-in, whose mean is the RMSE itself.
        rmse=((error**2 + rmse**2) / (2 * rmse)).fillna(0),
        coverage=known[truth].between(known["q2.5"], known["q97.5"]).astype(float),
    )

    def means_by(keys: list[str]) -> pd.DataFrame:
        return parts.groupby(keys, sort=False)[["bias", "rmse", "coverage"]].mean()

    means = means_by(each).groupby(by, sort=False).mean()
    errors = means_by([*by, "replication"]).groupby(by, sort=False).sem()
    return means.join(errors.add_suffix("_mcse"))


def person_rmse(scores: pd.DataFrame, origin: pd.Series | int, unit: pd.Series | int) -> pd.Series:
    """Of each row's posterior means, against origin + unit * truth."""
    shift = scores["mean"] - origin - unit * scores["true_mean"]
    spread = (
        scores["variance"] - 2 * unit * scores["covariance"] + unit**2 * scores["true_variance"]
    )
    return (shift**2 + spread) ** 0.5
