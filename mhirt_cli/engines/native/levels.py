"""The levels of random effects, in the general form that the structure's moves take."""

from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Floats, Ints, group_sums
from mhirt_cli.engines.native import state
from mhirt_cli.engines.native.moves.structure import LEVEL_WORK_BLOCKS, walk_steps
from mhirt_cli.model.build import Model
from mhirt_cli.spec.priors import CovariancePrior


@dataclass(frozen=True)
class Level:
    cluster: Ints
    """Of each person."""
    regressors: Floats
    """Persons by regressors with random effects, of which the first is the constant."""
    covariates: dict[int, Floats]
    """By their numbers, the covariates that have one value per cluster."""

    @property
    def clusters(self) -> int:
        return int(self.cluster.max()) + 1


def levels_of(model: Model) -> list[Level]:
    dataset = model.dataset
    if not (dataset.clusters and model.has("u")):
        return []
    columns = dataset.designs["Z"].matrix.T if "Z" in dataset.designs else np.zeros((0, 0))
    covariates = dict(enumerate(columns, len(dataset.covariate_names) - len(columns)))
    return [Level(dataset.clusters.of_person, np.ones((len(dataset.ids), 1)), covariates)]


def level_state(
    levels: list[Level], order: Ints, prior: CovariancePrior, traits: int, *views: Floats
) -> state.Levels:
    """`order` lists the persons as memory has them. `views` are of the effects, covariances,
    precisions and mixing variables there, each padded to the largest level's size."""
    effects, covariance, precision, mixing = views
    count, size, clusters = effects.shape
    most = max((len(level.covariates) for level in levels), default=0)
    regressors = np.array([level.regressors.shape[1] for level in levels], dtype=np.intp)
    design = np.zeros((count, size // traits, len(order)))
    gram = np.zeros((count, size // traits, size // traits, clusters))
    covariates, values = np.full((count, most), -1), np.zeros((count, most, clusters))
    for k, level in enumerate(levels):
        design[k, : regressors[k]] = level.regressors[order].T
        for i, j in np.ndindex(regressors[k], regressors[k]):
            gram[k, i, j] = group_sums(design[k, i] * design[k, j], level.cluster[order], clusters)
        for i, (number, column) in enumerate(level.covariates.items()):
            covariates[k, i], values[k, i, : len(column)] = number, column
    half_t, wishart = prior.half_t, prior.inverse_wishart
    return state.Levels(
        clusters=np.array([level.clusters for level in levels], dtype=np.intp),
        regressors=regressors,
        cluster=np.array([level.cluster[order] for level in levels], np.intp).reshape(
            -1, len(order)
        ),
        design=design,
        gram=gram,
        covariates=covariates,
        covariate_values=values,
        effects=effects,
        covariance=covariance,
        precision=precision,
        scatter=2 * half_t.df * mixing
        if half_t
        else np.full(mixing.shape, wishart and wishart.scale),
        mixing=mixing,
        df=traits * regressors.astype(np.float64) + (half_t.df - 1 if half_t else 0),
        half_t_df=float(half_t.df if half_t else 0),
        half_t_rate=float(half_t.scale**-2 if half_t else 0),
        steps=walk_steps((count, size * (size + 1) // 2), max(clusters, 1) ** -0.5),
        evidence=np.zeros((size**2, clusters)),
        root=np.zeros((size**2, clusters)),
        work=np.zeros((LEVEL_WORK_BLOCKS, size, clusters)),
    )
