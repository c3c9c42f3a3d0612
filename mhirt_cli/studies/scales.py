"""The generating values on the scale of a model that has another origin or unit."""

from typing import Any

import numpy as np
import pandas as pd

from mhirt_cli.model.quantities import moved
from mhirt_cli.studies.errors import CELL


def links(scores: pd.DataFrame) -> pd.DataFrame:
    """For each cell's scores, the map origin + unit * truth that gives the true values the mean and
    variance that the fits find. Replications are pooled, so each keeps its sampling error."""
    means = scores.groupby([*CELL, "score"], sort=False).mean(numeric_only=True)
    unit = ((means["variance"] + means["posterior_variance"]) / means["true_variance"]) ** 0.5
    own = means["own_scale"] > 0
    origin = means["mean"] - unit * means["true_mean"]
    return pd.DataFrame({"origin": origin.where(own, 0), "unit": unit.where(own, 1)})


def on_fitted_scale(estimates: pd.DataFrame, maps: pd.DataFrame) -> pd.Series:
    """NaN for what should follow a trait's scale, but not any one known trait's."""
    values, known = estimates["true"].to_numpy(copy=True), maps.to_dict("index")
    changing = estimates.assign(traits=estimates["traits"].map(tuple))
    changing["role"] = changing["role"].where(changing["own_scale"])
    alike: dict[Any, Any] = changing.groupby([*CELL, "role", "traits"]).indices
    for (*cell, role, traits), rows in alike.items():
        for trait in traits or [None]:
            origin, unit = known.get((*cell, trait), {0: np.nan, 1: np.nan}).values()
            values[rows] = moved(role, values[rows], origin, unit)
    return pd.Series(values, estimates.index)
