"""Persons whose answers fit two distant trait values, as disagreeing with every unfolding item
does. Small steps never cross between the two, so a sampler needs a jump."""

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.model.build import Model

_GRID = np.linspace(-4, 4, 17)
_DEPTH = 2
"""In log-likelihood, below the best value on either side."""


def find_valleys(model: Model, values: Values) -> Floats:
    """Persons by traits: the bottom of the valley in the likelihood, or NaN if there is none."""
    responses = model.responses
    heights = np.empty((len(_GRID), *responses.shape))
    for k, theta in enumerate(_GRID):
        each = model.evaluator.log_likelihood(values | {"theta1": np.full(responses.shape, theta)})
        heights[k] = responses.totals(np.fmax(each, -50))
    left, right = np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1]
    depths = np.minimum(left, right) - heights
    return np.where(depths.max(axis=0) > _DEPTH, _GRID[depths.argmax(axis=0)], np.nan)
