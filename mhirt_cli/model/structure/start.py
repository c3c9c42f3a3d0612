"""Starting values for the unknowns of the built-in structure."""

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values
from mhirt_cli.bugs.distributions import Law, draw_multivariate_normal
from mhirt_cli.bugs.program import Program
from mhirt_cli.model.structure.conditionals import ClusterEffects, draw_uppers, expected_traits
from mhirt_cli.model.structure.sketch import Sketch, leads
from mhirt_cli.model.structure.terms import Level
from mhirt_cli.model.structure.whole import Structure

SPREAD = 0.25
"""On the scale of the traits, or of logs: several posterior SDs in all but tiny samples."""


def structure_start(
    structure: Structure,
    program: Program,
    sketch: Sketch,
    persons: tuple[Floats, Floats, Floats],
    rng: np.random.Generator,
) -> Values:
    """`persons` holds their modes, and the log-likelihood's gradient and curvature there."""
    (theta, gradient, information), count = persons, structure.trait_count
    start = _within_clusters(structure, program, sketch, rng)
    covariance, reach = structure.paths.covariance_at(start), structure.paths.reach_at(start)
    prior = np.linalg.inv(covariance[:count, :count])
    for key, mask in structure.masks.items():
        start[f"effect_{key}"] = rng.normal(0, SPREAD, mask.shape) * mask
    residuals, covariates = theta, structure.dataset.covariates_per_person()
    for level, guessed in reversed([*zip(structure.levels, sketch.covariances, strict=True)]):
        own, root = _covariance(level, guessed, rng)
        effects = ClusterEffects(level, covariates, structure.clusters_of(level).of_person)
        precision = np.linalg.inv(sketch.within)
        own["xi"] = effects.draw_standardised(residuals, precision, reach[:, :count], root, rng)
        own["u"] = own["xi"] @ root.T
        residuals = residuals - effects.shifts(own["u"], reach[:, :count])
        start |= {name + level.suffix: value for name, value in own.items()}

    expected = expected_traits(program, start, theta.shape)
    precision = prior + information[:, :, None] * np.eye(count)
    evidence = gradient + information * (theta - expected)
    centre = np.linalg.solve(precision, evidence[..., None])[..., 0]
    start["theta1"] = expected + draw_multivariate_normal(centre, precision, rng)
    if structure.uppers:
        start["theta2"] = draw_uppers(covariance, start["theta1"] - expected, rng)
    return start


def _within_clusters(
    structure: Structure, program: Program, sketch: Sketch, rng: np.random.Generator
) -> Values:
    paths, proposed = structure.paths, {}
    if paths.paths:
        table = paths.covariances(sketch.loading, sketch.cor)
        explained = np.zeros(paths.count)
        for j, (child, parent, _) in enumerate(paths.paths):
            explained[child] += sketch.loading[j] * table[child][parent]
        residual = 1 - explained[[path.child for path in paths.paths]]
        alone = _jittered(sketch.loading / np.sqrt(residual + sketch.loading**2), rng)
        alone[sketch.anchors] = np.abs(alone[sketch.anchors])
        proposed = {"loading": alone, "alone": alone}
    if len(paths.roots) > 1:
        proposed["partial"] = (_jittered(_partial_correlations(sketch.cor), rng)[:, :-1] + 1) / 2

    def choose(name: str, cells: Ints, law: Law) -> Floats:
        return law.inside(proposed[name].take(cells))

    return program.choose({}, ["loading", "cor"], choose)


def _covariance(level: Level, guessed: Floats, rng: np.random.Generator) -> tuple[Values, Floats]:
    """Its unknowns, and a root of Sigma."""
    stretch = np.exp(rng.normal(0, SPREAD, len(guessed)))
    covariance = guessed * np.outer(stretch, stretch)
    if level.covariance == "factor":
        against = covariance[np.arange(len(covariance)), leads(level, guessed)] < 0
        loadings = np.sqrt(covariance.diagonal()) * np.where(against, -1, 1)
        return {"lambda": loadings}, loadings[:, None] * np.eye(len(level.terms))[level.term_of_row]
    precision = np.linalg.inv(covariance)
    precision = (precision + precision.T) / 2
    return {"Omega": precision, "mixing": 1 / precision.diagonal()}, np.linalg.cholesky(covariance)


def _jittered(correlations: Floats, rng: np.random.Generator) -> Floats:
    return np.tanh(np.arctanh(correlations) + rng.normal(0, SPREAD, correlations.shape))


def _partial_correlations(correlations: Floats) -> Floats:
    """Below the diagonal: each pair's correlation, given the traits before both."""
    root = np.linalg.cholesky(correlations)
    unexplained = 1 - (root**2).cumsum(axis=1) + root**2
    return np.tril(root / np.sqrt(np.maximum(unexplained, 1e-12)), -1)
