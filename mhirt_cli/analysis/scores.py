"""Person scores, cluster effects and reliability."""

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Floats
from mhirt_cli.model.build import Model
from mhirt_cli.run.draws import Draws, RunningMoments

type Posteriors = dict[str, tuple[Floats, Floats]]
"""The means and variances of each score."""


def person_scores(model: Model, draws: Draws) -> pd.DataFrame:
    return _table(model.dataset.ids.to_frame(), _persons(model, draws))


def cluster_effects(model: Model, draws: Draws) -> pd.DataFrame | None:
    if not model.dataset.clusters or "u" not in draws.moments:
        return None
    return _table(model.dataset.clusters.ids, _by_trait(model, draws.moments["u"]))


def reliabilities(model: Model, draws: Draws) -> tuple[dict[str, float], dict[str, float]]:
    """Of each score; and, given clusters, of each first-order trait's part within them."""
    within = _by_trait(model, draws.moments["within"]) if "within" in draws.moments else {}
    return (
        {name: reliability(*score) for name, score in _persons(model, draws).items()},
        {name: reliability(*score) for name, score in within.items()},
    )


def reliability(means: Floats, variances: Floats) -> float:
    spread = means.var(ddof=1)
    return float(spread / (spread + variances.mean()))


def _persons(model: Model, draws: Draws) -> Posteriors:
    scores = _by_trait(model, draws.moments["theta1"])
    if parent := model.structure.parent:
        residual = draws.moments["theta2"]
        overall = draws.moments.get("overall", residual)
        scores[parent] = (overall.mean, overall.variance)
        if overall is not residual:
            scores[f"{parent}_within"] = (residual.mean, residual.variance)
    return scores


def _by_trait(model: Model, moments: RunningMoments) -> Posteriors:
    traits = enumerate(model.dataset.traits)
    return {trait: (moments.mean[:, v], moments.variance[:, v]) for v, trait in traits}


def _table(ids: pd.DataFrame, posteriors: Posteriors) -> pd.DataFrame:
    table = ids.copy()
    for name, (mean, variance) in posteriors.items():
        table[name], table[f"{name}_sd"] = mean, np.sqrt(variance)
    return table
