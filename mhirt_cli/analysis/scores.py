"""Person scores, plausible values, cluster effects and reliability."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Floats, Values, group_means
from mhirt_cli.data.clusters import Clusters
from mhirt_cli.model.build import Model
from mhirt_cli.model.scores import Score, cluster_scores, for_clusters, person_scores
from mhirt_cli.run.draws import Draws, RunningMoments

type Scales = Mapping[str, Sequence[float]]
"""By trait, the origin and the unit of its reporting scale."""
type SetScales = Mapping[str, Sequence[Sequence[float]]]
"""The same for each set of plausible values."""


def reporting_scales(model: Model, draws: Draws) -> Scales:
    """The traits themselves get that mean and SD, so their posterior means have a smaller SD.
    Fixed items have set a scale already, which must not depend on the sample."""
    spec, scales = model.structure.spec, {}
    for score in _of_traits(model):
        if wanted := spec.scores.scale:
            mean, sd = (0, 1) if spec.fixed else distribution(score, draws.moments)
            scales[score.name] = [wanted.mean - wanted.sd * mean / sd, wanted.sd / sd]
    return scales


def distribution(score: Score, moments: Mapping[str, RunningMoments]) -> tuple[float, float]:
    """The mean and the SD of the values themselves, over persons."""
    means, variances = _posterior(score, moments)
    return float(means.mean()), float(np.sqrt(means.var() + variances.mean()))


def person_table(model: Model, draws: Draws, scales: Scales) -> pd.DataFrame:
    return model.dataset.for_everyone(score_columns(person_scores(model), draws.moments, scales))


def plausible_table(model: Model, draws: Draws, scales: Scales) -> tuple[pd.DataFrame, SetScales]:
    """Each draw has an origin and a unit of its own, which Rubin's rules would take for measurement
    error. So every set gets the posterior's mean and SD, unless the items set them."""
    program, kept = model.program, [*draws.traces, *draws.thinned]
    # An edited structure may make a score from what is not kept, or what only JAGS can compute.
    lost = {*program.unknowns, *program.blocked()}
    scores = [s for s in _of_traits(model) if not program.needs([s.variable], kept) & lost]
    spec = model.structure.spec
    count, chosen = spec.scores.plausible_values, spec.identification
    variables = [score.variable for score in scores]
    sets = [program.evaluate(draw, variables) for draw in draws.joint(count)]
    of_sets: dict[str, list[list[float]]] = {score.name: [] for score in scores}
    usual = {score.name: distribution(score, draws.moments) for score in scores}
    for score, values in product(scores, sets):
        own, (origin, unit) = values[score.variable][score.index], scales.get(score.name, (0, 1))
        if not model.anchors:
            mean, sd = usual[score.name]
            if score.name in model.dataset.traits:
                mean = own.mean() if chosen.origin == "items" else mean
                sd = own.std() if chosen.unit == "first_slope" else sd
            origin, unit = (
                origin + unit * (mean - sd * own.mean() / own.std()),
                unit * sd / own.std(),
            )
        of_sets[score.name].append([float(origin), float(unit)])
    return model.dataset.for_everyone(plausible_columns(scores, sets, of_sets)), of_sets


def cluster_table(model: Model, draws: Draws) -> pd.DataFrame:
    """With the share of each cluster's persons for whom a binary variable is 1."""
    binary = [score for score in person_scores(model) if score.variable in model.binary_of_persons]

    def columns(level: Clusters) -> pd.DataFrame:
        table = score_columns(cluster_scores(model, level), draws.moments, {})
        for score in binary:
            kept = draws.thinned[score.variable][(..., *score.index)].reshape(len(draws), -1)
            rows = np.column_stack([_posterior(score, draws.moments)[0], kept.T])
            shares = group_means(rows, level.of_person, len(level))
            table[score.name] = shares[:, 0]
            table[f"{score.name}_sd"] = shares[:, 1:].std(axis=1, ddof=1)
        return table

    return for_clusters(model, columns)


def score_columns(
    scores: Iterable[Score], moments: Mapping[str, RunningMoments], scales: Scales
) -> pd.DataFrame:
    columns: dict[str, Floats] = {}
    for score in scores:
        (mean, variance), (origin, unit) = (
            _posterior(score, moments),
            scales.get(score.name, (0, 1)),
        )
        columns |= {score.name: origin + unit * mean, f"{score.name}_sd": unit * np.sqrt(variance)}
    return pd.DataFrame(columns)


def plausible_columns(
    scores: Iterable[Score], sets: list[Values], scales: SetScales
) -> pd.DataFrame:
    columns = {}
    for score in (score for score in scores if score.name in scales):
        for k, (origin, unit) in enumerate(scales[score.name]):
            columns[f"{score.name}_pv{k + 1}"] = (
                origin + unit * sets[k][score.variable][score.index]
            )
    return pd.DataFrame(columns)


def reliabilities(scores: list[Score], draws: Draws) -> dict[str, float]:
    """A score that is the same for everyone has none."""
    posteriors = {score.name: _posterior(score, draws.moments) for score in scores}
    return {name: reliability(*p) for name, p in posteriors.items() if np.ptp(p[0]) > 0}


def reliability(means: Floats, variances: Floats) -> float:
    spread = means.var(ddof=1)
    return float(spread / (spread + variances.mean()))


def _of_traits(model: Model) -> list[Score]:
    return [score for score in person_scores(model) if score.name in model.structure.spec.traits]


def _posterior(score: Score, moments: Mapping[str, RunningMoments]) -> tuple[Floats, Floats]:
    own = moments[score.variable]
    return own.mean[score.index] / score.unit, own.variance[score.index] / score.unit**2
