"""Person scores, cluster effects and reliability."""

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Floats
from mhirt_cli.model.build import Model
from mhirt_cli.model.scores import Score, cluster_scores, person_scores
from mhirt_cli.run.draws import Draws


def person_table(model: Model, draws: Draws) -> pd.DataFrame:
    return model.dataset.for_everyone(_table(person_scores(model), draws))


def cluster_table(model: Model, draws: Draws) -> pd.DataFrame | None:
    clusters, scores = model.dataset.clusters, cluster_scores(model)
    return clusters.ids.join(_table(scores, draws)) if clusters and scores else None


def reliabilities(scores: list[Score], draws: Draws) -> dict[str, float]:
    """A score that is the same for everyone has none."""
    posteriors = {score.name: _posterior(score, draws) for score in scores}
    return {name: reliability(*p) for name, p in posteriors.items() if np.ptp(p[0]) > 0}


def reliability(means: Floats, variances: Floats) -> float:
    spread = means.var(ddof=1)
    return float(spread / (spread + variances.mean()))


def _posterior(score: Score, draws: Draws) -> tuple[Floats, Floats]:
    moments = draws.moments[score.variable]
    return moments.mean[score.index], moments.variance[score.index]


def _table(scores: list[Score], draws: Draws) -> pd.DataFrame:
    columns: dict[str, Floats] = {}
    for score in scores:
        mean, variance = _posterior(score, draws)
        columns |= {score.name: mean, f"{score.name}_sd": np.sqrt(variance)}
    return pd.DataFrame(columns)
