"""Starting values: one dispersed draw around the guess for each chain."""

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values, group_means
from mhirt_cli.bugs.distributions import DISCRETE, Law, draw_multivariate_normal
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Draw
from mhirt_cli.errors import InputError
from mhirt_cli.model.anchoring.names import MEAN, SD
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import START_ADVICE, Guess
from mhirt_cli.model.locating import describe_response, response_relation
from mhirt_cli.model.structure import implied_correlations

_SPREAD = 0.25
"""On the scale of the traits, or of logs: several posterior SDs in all but tiny samples."""


def make_start(model: Model, guess: Guess, rng: np.random.Generator) -> Values:
    """A value for each unknown that the guess has one for."""
    structure = _structure(model, guess, rng)
    for boldness in (1, 0.5, 0.2, 0.05, 0):
        start = _around_guess(model, guess, structure, boldness, rng)
        if not guess.complete:
            return start
        start = _with_plausible_traits(model, start)
        possible = np.isfinite(model.evaluator.log_likelihood(start))
        if possible.all():
            return start
    response = int(possible.argmin())
    problem = f"the answer of {describe_response(model, response)} is impossible at the start"
    raise InputError(f"{about(response_relation(model, response), problem)}\n{START_ADVICE}")


def as_inits(model: Model, start: Values) -> Values:
    """The start as JAGS wants it, with NaN in each cell that is not random."""
    random = model.program.defined_cells
    return {name: np.where(random(name, Draw), value, np.nan) for name, value in start.items()}


def _around_guess(
    model: Model, guess: Guess, structure: Values, boldness: float, rng: np.random.Generator
) -> Values:
    shapes = model.program.shapes
    latent = {quantity.random for quantity in model.quantities if quantity.latent}
    noise = {}
    for name in guess.values:
        # One shift for all rows as well as one each, to disperse the slow directions too.
        shift = rng.normal(0, _SPREAD / 2) + rng.normal(0, _SPREAD, shapes[name][:1])
        noise[name] = (np.ones(shapes[name]).T * shift * boldness).T
    if model.has_link(MEAN) and MEAN in noise:
        noise[MEAN] *= model.program.evaluate(guess.values, [SD])[SD]

    def choose(name: str, cells: Ints, law: Law) -> Floats:
        if model.has(name) and name in structure and structure[name].shape == shapes[name]:
            return law.inside(structure[name].take(cells))
        centre = np.asarray(guess.values[name]).take(cells)
        if law.name in DISCRETE:
            return law.draw(rng) if boldness else centre
        if name in latent:
            return law.inside(centre + boldness * (law.draw(rng).reshape(cells.shape) - centre))
        return law.nudged(centre, np.asarray(noise[name]).take(cells))

    values = model.program.choose({}, guess.values, choose)
    return {name: values[name] for name in guess.values}


def _structure(model: Model, guess: Guess, rng: np.random.Generator) -> Values:
    """The unknowns of the built-in structure."""
    start: Values = {}
    count = model.structure.trait_count
    within = guess.within
    if model.structure.parent:
        start["loading"] = _loadings(model, guess, rng)
        within = implied_correlations(start["loading"])
    elif model.structure.correlated:
        partial = _jitter_correlations(_partial_correlations(within), rng)
        start["partial"] = ((partial + 1) / 2)[:, :-1]
        within = model.usual_program.evaluate(start, ["cor"])["cor"]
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
    if model.structure.parent:
        residual = start["theta1"] - expected
        weights = prior @ start["loading"]
        start["theta2"] = rng.normal(residual @ weights, np.sqrt(1 - weights @ start["loading"]))
    return start


def _with_plausible_traits(model: Model, start: Values) -> Values:
    """Draw in the persons with a response so unlikely that JAGS might round its chance to 0."""
    for _ in range(20 if "theta1" in start else 0):
        unlikely = ~(model.evaluator.log_likelihood(start) > np.log(1e-12))
        if not unlikely.any():
            break
        factor = np.where(model.responses.totals(unlikely) > 0, 0.8, 1)
        start = start | {"theta1": factor * start["theta1"]}
    return start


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
    return {"u": u, "Omega": precision, "mixing": 1 / precision.diagonal()}


def _jitter_correlations(correlations: Floats, rng: np.random.Generator) -> Floats:
    return np.tanh(np.arctanh(correlations) + rng.normal(0, _SPREAD, correlations.shape))


def _partial_correlations(correlations: Floats) -> Floats:
    """Below the diagonal: each pair's correlation, given the traits before both."""
    root = np.linalg.cholesky(correlations)
    unexplained = 1 - (root**2).cumsum(axis=1) + root**2
    return np.tril(root / np.sqrt(np.maximum(unexplained, 1e-12)), -1)
