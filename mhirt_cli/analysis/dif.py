"""Which items function differently between groups."""

import numpy as np
import pandas as pd
from scipy import special, stats

from mhirt_cli.model.build import Model
from mhirt_cli.model.parameters import Parameter

FALSE_DISCOVERIES = 0.05


def dif_table(model: Model, parameters: list[Parameter]) -> pd.DataFrame:
    """A row for each item that is no anchor, and each covariate. The flags keep the share of false
    ones down by the rule of Benjamini and Hochberg (1995)."""
    if not (grouping := model.grouping):
        return pd.DataFrame()
    own = [p for p in parameters if p.family == "dif" and p.labels[0] not in grouping.anchors]
    if not own:
        return pd.DataFrame()
    draws = np.array([parameter.draws.ravel() for parameter in own])
    table = pd.DataFrame([parameter.labels for parameter in own], columns=["item", "covariate"])
    table["dif"], table["sd"] = draws.mean(axis=1), draws.std(axis=1, ddof=1)
    table["q2.5"], table["q97.5"] = np.quantile(draws, [0.025, 0.975], axis=1)
    # A normal tail, since a few hundred effective draws cannot measure one of 0.001.
    tails = 2 * special.ndtr(-(table["dif"] / table["sd"]).abs().fillna(0))
    return table.assign(flagged=stats.false_discovery_control(tails) < FALSE_DISCOVERIES)
