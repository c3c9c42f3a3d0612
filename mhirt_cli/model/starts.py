"""Starting values: one dispersed draw around the guess for each chain."""

import numpy as np

from mhirt_cli.arrays import Floats, Values, group_means
from mhirt_cli.bugs.distributions import draw_multivariate_normal
from mhirt_cli.bugs.syntax import Draw
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import Guess, inside_prior
from mhirt_cli.model.structure import implied_correlations

_SPREAD = 0.25
"""On the scale of the traits, or of logs: several posterior SDs in all but tiny samples."""


def make_start(model: Model, guess: Guess, rng: np.random.Generator) -> Values:
    """A value for every unknown of the model."""
    start = _items(model, guess, rng)
    count = model.structure.trait_count
    within = guess.within
    if model.structure.parent:
        start["loading"] = _loadings(model, guess, rng)
        within = implied_correlations(start["loading"])
    elif model.structure.correlated:
        partial = _jitter_correlations(_partial_correlations(within), rng)
        start["partial"] = ((partial + 1) / 2)[:, :-1]
        within = model.program.evaluate(start, ["cor"])["cor"]
    for level, design in model.dataset.designs.items():
        start[f"effect_{level}"] = rng.normal(0, _SPREAD, (len(design.names), count))
    if model.structure.random_intercepts:
        start |= _clusters(model, guess, rng)

    expected = model.expected_traits(start)
    prior = np.linalg.inv(within)
    precision = prior + guess.information[:, :, None] * np.eye(count)
    evidence = guess.gradient + guess.information * (guess.theta - expected)
    centre = np.linalg.solve(precision, evidence[..., None])[..., 0]
    start["theta1"] = expected + draw_multivariate_normal(centre, precision, rng)
    start["theta1"] = _plausible_traits(model, start)
    if model.structure.parent:
        residual = start["theta1"] - expected
        weights = prior @ start["loading"]
        start["theta2"] = rng.normal(residual @ weights, np.sqrt(1 - weights @ start["loading"]))
    return start


def as_inits(model: Model, start: Values) -> Values:
    """The start as JAGS wants it, with NaN in each cell that is not random."""
    program = model.program
    return {
        name: np.where(program.defined_cells(name, Draw), start[name], np.nan)
        for name in program.unknowns
    }


def _plausible_traits(model: Model, start: Values) -> Floats:
    """Draw in the persons with a response so unlikely that JAGS might round its chance to 0."""
    theta = start["theta1"]
    for _ in range(20):
        unlikely = model.evaluator.log_likelihood(start | {"theta1": theta}) < np.log(1e-12)
        if not unlikely.any():
            break
        theta = np.where(model.responses.totals(unlikely) > 0, 0.8 * theta, theta)
    return theta


def _items(model: Model, guess: Guess, rng: np.random.Generator) -> Values:
    items = {}
    for block in model.blocks:
        for parameter in block.parameters:
            values = guess.items[parameter.random]
            # One shift for all items as well as one each, to disperse the slow directions too.
            shift = rng.normal(0, _SPREAD / 2) + rng.normal(0, _SPREAD, len(values))
            multiplies = parameter.role == "scale" or parameter.start is not None
            moved = values.T * np.exp(shift / 2) if multiplies else values.T + shift
            items[parameter.random] = inside_prior(moved.T, block, parameter)
    return items


def _loadings(model: Model, guess: Guess, rng: np.random.Generator) -> Floats:
    loadings = _jitter_correlations(guess.loadings, rng)
    source = 1 - model.anchor if model.structure.pair else model.anchor
    loadings[model.anchor] = abs(loadings[source])
    return loadings


def _clusters(model: Model, guess: Guess, rng: np.random.Generator) -> Values:
    clusters = model.dataset.clusters
    assert clusters
    stretch = np.exp(rng.normal(0, _SPREAD, len(guess.between)))
    covariance = guess.between * np.outer(stretch, stretch)
    precision = np.linalg.inv(covariance)
    precision = (precision + precision.T) / 2
    evidence = np.bincount(clusters.of_person)[:, None, None] * np.linalg.inv(guess.within)
    means = group_means(guess.theta, clusters.of_person, len(clusters))
    centre = np.linalg.solve(precision + evidence, evidence @ means[..., None])[..., 0]
    u = draw_multivariate_normal(centre, precision + evidence, rng)
    start = {"u": u, "Omega": precision}
    if "mixing" in model.program.unknowns:
        start["mixing"] = 1 / precision.diagonal()
    return start


def _jitter_correlations(correlations: Floats, rng: np.random.Generator) -> Floats:
    return np.tanh(np.arctanh(correlations) + rng.normal(0, _SPREAD, correlations.shape))


def _partial_correlations(correlations: Floats) -> Floats:
    """Below the diagonal: each pair's correlation, given the traits before both."""
    root = np.linalg.cholesky(correlations)
    unexplained = 1 - (root**2).cumsum(axis=1) + root**2
    return np.tril(root / np.sqrt(np.maximum(unexplained, 1e-12)), -1)
