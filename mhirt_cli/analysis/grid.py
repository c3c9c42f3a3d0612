"""The items' probabilities at chosen values of the traits, from the model's own text.

Responses that share an item, and all the data that its formula reads, are of one kind. A formula is
evaluated once for each kind, however many persons there are.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Floats, Ints, Values, evenly_spaced, refined_kinds
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.run.fitted import Fitted

_MOST_CHECKED = 100_000
LEAST_LOG = -700
_LEAST_CHANCE = 1e-16
"""Below this, 1 - p rounds to 0. A lower floor would be a cliff, which a cubic overshoots."""


@dataclass(frozen=True)
class Kinds:
    of_person: Ints
    of_response: Ints

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        anatomy, responses, read = fitted.anatomy, fitted.responses, fitted.evaluator.read_by_items
        of_person = np.zeros(responses.shape[0], dtype=np.intp)
        for name in read & {*anatomy.of_persons}:
            of_person = refined_kinds(of_person, fitted.data[name])
        of_response = refined_kinds(responses.item, of_person[responses.person])
        for outcome, names in anatomy.of_responses.items():
            for name in names:
                values = np.zeros((len(responses), *fitted.data[name].shape[1:]))
                values[fitted.blocks[outcome]] = fitted.data[name]
                of_response = refined_kinds(of_response, values)
        return cls(of_person, of_response)

    @property
    def examples(self) -> Ints:
        """The first response of each kind. Kinds are numbered in that order."""
        return np.unique(self.of_response, return_index=True)[1]


class Grid:
    def __init__(self, fitted: Fitted, kinds: Kinds, examples: Ints, points: int) -> None:
        """`examples` are responses, in order."""
        self._fitted, self._points, persons = fitted, points, fitted.responses.person[examples]
        _, first, kind = np.unique(kinds.of_person[persons], return_index=True, return_inverse=True)
        person = (kind[:, None] * points + np.arange(points)).ravel()
        self._copies = len(first), 1
        like, like_person = examples.repeat(points), persons[first].repeat(points)
        self._evaluator = fitted.subset(like, person, like_person)

    def probabilities(self, draw: Values, theta: Floats, normals: Floats) -> Floats:
        """Examples by points by categories. The last two have a row for each point."""
        persons = (np.tile(rows, self._copies) for rows in (theta, normals))
        values = self._fitted.with_persons(self._evaluator, draw, *persons)
        table = self._evaluator.probabilities(values)
        return table.reshape(-1, self._points, table.shape[1])


def require_one_trait_each(fitted: Fitted, kinds: Kinds, examples: Ints) -> None:
    """That a response depends on no other trait or person is checked on numbers."""
    responses, draw, points = fitted.responses, next(fitted.joint(1)), 3
    levels = np.quantile(fitted.theta[0], [0.1, 0.5, 0.9]) + np.array([-0.1, 0, 0.1])
    point = np.random.default_rng(0).integers(points, size=responses.shape)
    normals = np.full((responses.shape[0], fitted.own_count), 0.3)
    values = fitted.with_persons(fitted.evaluator, draw, levels[point], normals)
    table = Grid(fitted, kinds, examples, points).probabilities(
        draw, np.tile(levels[:, None], responses.shape[1]), normals[:1].repeat(points, axis=0)
    )
    example = pd.Index(kinds.of_response[examples]).get_indexer(pd.Index(kinds.of_response))
    rows = np.flatnonzero(example >= 0)
    rows = rows[evenly_spaced(len(rows), _MOST_CHECKED)]
    ours = table[example[rows], point.take(responses.cell[rows])]
    if not np.allclose(ours, fitted.evaluator.probabilities(values)[rows], equal_nan=True):
        raise Unsupported("A response depends on more than its own person's value of one trait.")


def log_chances(table: Floats) -> Floats:
    """From `Grid.probabilities`, a row for each example and category."""
    return np.log(np.fmax(table.transpose(0, 2, 1), _LEAST_CHANCE)).reshape(-1, table.shape[1])
