"""Covariates and levels in the general form that the structure's moves take.

Every part of a person's mean is a coefficient, times a regressor, times a direction among the
traits with items. The directions are numbered: one for each trait, which leads along its paths,
and then one for each cluster-level trait.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mhirt_cli.arrays import Floats, Ints, group_sums
from mhirt_cli.engines.native import state
from mhirt_cli.engines.native.moves.structure import walk_steps
from mhirt_cli.model.structure.terms import Level
from mhirt_cli.model.structure.whole import Structure

_KINDS = {"full": state.FULL, "diagonal": state.DIAGONAL, "factor": state.FACTOR}
_ABSORBED = 0.25
"""A covariate is drawn with a level if its clusters' effects could take this share of it."""


@dataclass(frozen=True)
class Rows:
    """What is sampled for each cluster of a level: u, or else xi."""

    level: Level
    cluster: Ints
    regressor: Ints
    direction: Ints

    @property
    def clusters(self) -> int:
        return int(self.cluster.max()) + 1


def rows_of(structure: Structure) -> list[Rows]:
    found, first = [], structure.paths.count
    for level in structure.levels:
        regressor, direction = level.term_of_row, np.array(level.traits)
        if level.covariance == "factor":
            regressor = np.arange(len(level.terms))
            direction, first = first + regressor, first + len(regressor)
        found.append(Rows(level, structure.clusters_of(level).of_person, regressor, direction))
    return found


def free_effects(structure: Structure) -> tuple[Ints, Ints]:
    """The covariate and the trait of each."""
    masks, count = structure.masks.values(), structure.paths.count
    padded = (np.pad(mask, [(0, 0), (0, count - mask.shape[1])]) for mask in masks)
    covariate, trait = np.nonzero(np.vstack([np.zeros((0, count)), *padded]))
    return np.ascontiguousarray(covariate), np.ascontiguousarray(trait)


def own_traits(structure: Structure, directions: int) -> Ints:
    """For each direction, the one trait that it moves; or -1 if it depends on loadings."""
    parents = {path.parent for path in structure.paths.paths}
    own = (t if t < structure.trait_count and t not in parents else -1 for t in range(directions))
    return np.fromiter(own, np.intp)


def level_state(
    structure: Structure, order: Ints, program: int, loadings: list[Ints], *views: Floats
) -> state.Levels:
    """`order` lists the persons as memory has them, and `loadings` the addresses of each level's
    lambda. `views` are of its other arrays there, each padded to the largest level's size."""
    (effects, covariance, precision, mixing), levels = views, rows_of(structure)
    (count, size, clusters), prior = effects.shape, structure.spec.priors.cov
    covariates = structure.dataset.covariates_per_person()
    terms = max((len(own.level.terms) for own in levels), default=1)
    design, gram = np.zeros((count, terms, len(order))), np.zeros((count, terms, terms, clusters))
    absorbed, crosses, covariate_of = [], [], free_effects(structure)[0]
    for k, own in enumerate(levels):
        regressors = own.level.regressors(covariates)
        design[k, : regressors.shape[1]] = regressors[order].T
        cross = np.zeros((covariates.shape[1], terms, clusters))
        for s, column in enumerate(regressors.T):
            gram[k, s, : regressors.shape[1]] = group_sums(
                regressors * column[:, None], own.cluster, clusters
            ).T
            cross[:, s] = group_sums(covariates * column[:, None], own.cluster, clusters).T
        taken = np.einsum("psg,gst,ptg->p", cross, np.linalg.pinv(gram[k].T), cross)
        shares = taken / (covariates**2).sum(axis=0)
        absorbed.append(np.flatnonzero(shares[covariate_of] > _ABSORBED))
        crosses.append(cross[covariate_of[absorbed[-1]]])
    which = _padded(absorbed)
    cross = np.zeros((*which.shape, terms, clusters))
    for k, own_cross in enumerate(crosses):
        cross[k, : len(own_cross)] = own_cross
    half_t, wishart = prior.half_t, prior.inverse_wishart
    blocks = [len(own.regressor) if own.level.covariance == "full" else 1 for own in levels]
    raw, cells = terms * structure.trait_count, _padded(loadings)
    return state.Levels(
        kind=np.array([_KINDS[own.level.covariance] for own in levels], np.intp),
        clusters=np.array([own.clusters for own in levels], np.intp),
        rows=np.array([len(own.regressor) for own in levels], np.intp),
        regressor=_padded([own.regressor for own in levels]),
        direction=_padded([own.direction for own in levels]),
        cluster=np.array([own.cluster[order] for own in levels], np.intp).reshape(-1, len(order)),
        design=design,
        gram=gram,
        absorbed=which,
        cross=cross,
        above=_padded([_above(*pair) for pair in pairwise(levels)]),
        twin=_padded([_twins(*pair) for pair in pairwise(levels)]),
        program=program,
        loadings=cells,
        loaded=_padded([own.level.term_of_row for own in levels]),
        effects=effects,
        covariance=covariance,
        precision=precision,
        scatter=2 * half_t.df * mixing
        if half_t
        else np.full(mixing.shape, wishart and wishart.scale),
        mixing=mixing,
        df=np.array(blocks, np.float64) + (half_t.df - 1 if half_t else 0),
        half_t_df=float(half_t.df if half_t else 0),
        half_t_rate=float(half_t.scale**-2 if half_t else 0),
        steps=walk_steps(
            (count, size + max(size * (size + 1) // 2, cells.shape[1])), max(clusters, 1) ** -0.5
        ),
        sums=np.zeros((raw + 1, raw, clusters)),
        evidence=np.zeros((size**2, clusters)),
        root=np.zeros((size**2, clusters)),
        work=np.zeros((2 + which.shape[1], size, clusters)),
    )


def _above(lower: Rows, upper: Rows) -> Ints:
    above = np.empty(lower.clusters, np.intp)
    above[lower.cluster] = upper.cluster
    return above


def _twins(lower: Rows, upper: Rows) -> Ints:
    """For each row of the upper level, the same one of the lower, or -1."""
    rows = [] if "factor" in (lower.level.covariance, upper.level.covariance) else lower.level.rows
    return np.array([rows.index(row) if row in rows else -1 for row in upper.level.rows])


def _padded(rows: list[Ints]) -> Ints:
    table = np.full((len(rows), max(map(len, rows), default=0)), -1)
    for k, row in enumerate(rows):
        table[k, : len(row)] = row
    return table
