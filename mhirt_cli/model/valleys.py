"""Persons whose answers fit two distant trait values, as disagreeing with every unfolding item
does. Small steps never cross between the two, so a sampler needs a jump."""

import numpy as np
from scipy.special import softmax

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.model.build import Model

_GRID = np.linspace(-4, 4, 17)
_DEPTH = 2
"""In log-likelihood, below the best value on either side."""
_TRAIT_VARIANCE = 1.3
"""Roughly, with that between clusters. A poor midpoint costs only accepted jumps."""


def find_valleys(model: Model, values: Values) -> Floats:
    """Persons by traits: the point midway between the two values, or NaN if there is no valley."""
    responses = model.responses
    if model.anchors:
        # Posterior means have the anchored traits too, which would hide those of the grid.
        values = {name: own for name, own in values.items() if name != model.reported_as("theta1")}
    heights = np.empty((len(_GRID), *responses.shape))
    for k, theta in enumerate(_GRID):
        each = model.evaluator.log_likelihood(values | {"theta1": np.full(responses.shape, theta)})
        heights[k] = responses.totals(np.fmax(each, -50))
    depths = np.maximum.accumulate(heights)
    np.minimum(depths, np.maximum.accumulate(heights[::-1])[::-1], out=depths)
    depths -= heights
    torn, grid = depths.max(axis=0) > _DEPTH, _GRID[:, None]
    heights, depths = heights[:, torn], depths[:, torn]
    posterior, bottom = heights - grid**2 / (2 * _TRAIT_VARIANCE), _GRID[depths.argmax(axis=0)]
    sides = (np.where(side, posterior, -np.inf) for side in (grid <= bottom, grid >= bottom))
    midway = np.full(responses.shape, np.nan)
    midway[torn] = sum((softmax(side, axis=0) * grid).sum(axis=0) for side in sides) / 2
    return midway
