"""Scores for categories that need not be in order, by reciprocal averaging.

This is the first axis of a multiple correspondence analysis of each trait's items. It tells
which way an unfolding or nominal item points, which the raw scores cannot.
"""

from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Bools, Floats, Ints, group_sums
from mhirt_cli.data.responses import Responses

_ROUNDS = 60
_SHRINKAGE = 3
"""Responses' worth, so that a rare category cannot become an axis of its own."""


@dataclass(frozen=True)
class Scaling:
    values: Floats
    """Items by categories: the mean standardised position of those who chose each."""
    counts: Floats

    def contrast(self, categories: Ints) -> tuple[Floats, Floats]:
        """Each item's highest category less its lowest, and the standard error of that."""
        top = (np.arange(len(categories)), categories - 1)
        error = np.sqrt(1 / (self.counts[top] + 1) + 1 / (self.counts[:, 0] + 1))
        return self.values[top] - self.values[:, 0], error


def scale_categories(responses: Responses, free: Bools) -> Scaling:
    """Items that are not `free` keep their raw scores, which then set the direction."""
    shape = (len(free), int(responses.categories_of_item.max()))
    category = responses.item * shape[1] + responses.score
    counts = group_sums(np.ones(len(responses)), category, shape[0] * shape[1])
    raw = responses.score - responses.item_means(responses.score)[responses.item]
    position = np.random.default_rng(0).standard_normal(responses.shape)
    for _ in range(_ROUNDS):
        own = position.take(responses.cell)
        own = own - responses.item_means(own)[responses.item]
        values = group_sums(own, category, len(counts)) / (counts + _SHRINKAGE)
        position = responses.totals(np.where(free[responses.item], values[category], raw))
        position /= np.sqrt(np.maximum(responses.answered, 1))
        position /= np.maximum(position.std(axis=0), 1e-12)
        agreement = (position * responses.totals(raw * ~free[responses.item])).sum(axis=0)
        position *= np.where(agreement < 0, -1, 1)
    return Scaling(values.reshape(shape), counts.reshape(shape))
