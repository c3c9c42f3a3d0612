"""Starting values: one dispersed draw around the guess for each chain."""

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values
from mhirt_cli.bugs.distributions import DISCRETE, Law
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Draw
from mhirt_cli.errors import InputError
from mhirt_cli.model.anchoring.names import MEAN, SD
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import START_ADVICE, Guess
from mhirt_cli.model.locating import describe_response, response_relation
from mhirt_cli.model.structure.start import SPREAD, structure_start


def make_start(model: Model, guess: Guess, rng: np.random.Generator) -> Values:
    """A value for each unknown that the guess has one for."""
    persons = guess.theta, guess.gradient, guess.information
    structure = structure_start(model.structure, model.usual_program, model.sketch, persons, rng)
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
        shift = rng.normal(0, SPREAD / 2) + rng.normal(0, SPREAD, shapes[name][:1])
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


def _with_plausible_traits(model: Model, start: Values) -> Values:
    """Draw in the persons with a response so unlikely that JAGS might round its chance to 0."""
    for _ in range(20 if "theta1" in start else 0):
        unlikely = ~(model.evaluator.log_likelihood(start) > np.log(1e-12))
        if not unlikely.any():
            break
        factor = np.where(model.responses.totals(unlikely) > 0, 0.8, 1)
        start = start | {"theta1": factor * start["theta1"]}
    return start
