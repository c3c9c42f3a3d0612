"""The ridges of an item's likelihood: how its locations trade off against its other parameters."""

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.model.blocks import Block
from mhirt_cli.model.build import Model

_NUDGE = 1e-5


def ridge(model: Model, block: Block, values: Values, location: str, other: str) -> Floats:
    """How far each cell of `location` must move to make up for one unit of `other`.

    This is the regression, item by item and weighted as in Fisher's information, of the one's
    effect on the probabilities on those of the others.
    """
    here = model.evaluator.probabilities(values)

    def effect(name: str, direction: Floats | float) -> Floats:
        there = model.evaluator.probabilities(values | {name: values[name] + _NUDGE * direction})
        return (there - here) / _NUDGE / np.sqrt(here + 1e-9)

    shape = values[location].shape
    columns = np.eye(shape[1] if len(shape) > 1 else 1)
    effects = np.stack(
        [*(effect(location, column) for column in columns), effect(other, 1)], axis=1
    )
    rows, items = effects @ effects.swapaxes(1, 2), block.item_range
    information = model.responses.item_means(rows.reshape(len(rows), -1))[items][: shape[0]]
    information = information.reshape(-1, *rows.shape[1:])
    # The small diagonal covers boundaries that an item does not have.
    own = information[:, :-1, :-1] + 1e-4 * columns
    return -np.linalg.solve(own, information[:, :-1, -1:]).reshape(shape)
