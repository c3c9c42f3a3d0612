"""Data sets that the fitted model might have given.

Each keeps one posterior draw's parameters and cluster effects, and draws new persons and their
responses to the items that the real persons answered.
"""

from collections.abc import Callable

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values
from mhirt_cli.bugs.distributions import draw_categories
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.model.build import Model
from mhirt_cli.model.locating import invalid_probabilities
from mhirt_cli.model.recording import Recording

type Replicator = Callable[[Values, np.random.Generator], Ints | None]
"""Draws each response's score, given all unknowns; or leaves it to the evaluator."""


def replication_obstacle(model: Model) -> str | None:
    """Why new persons and their responses cannot be drawn, if they cannot."""
    recording = Recording.of(model)
    kept = {*recording.traced, *recording.thinned} - {*recording.of_persons}
    return model.evaluator.drawing_obstacle(model.evaluator.outcomes, kept)


def replicate(
    model: Model, kept: Values, rng: np.random.Generator, faster: Replicator | None
) -> tuple[Floats, Ints]:
    """New persons' traits, and each response's score."""
    program = model.program
    wanted = program.needs(model.evaluator.outcomes, kept) & {*program.unknowns}
    values = program.evaluate(kept, ["theta1", *wanted], rng)
    if faster and (scores := faster(values, rng)) is not None:
        return values["theta1"], scores
    table = model.evaluator.probabilities(values)
    if not table.min() >= 0 and (problem := invalid_probabilities(model, table)):
        raise Unsupported(f"In a replicate, {problem}")
    return values["theta1"], draw_categories(table, rng)
