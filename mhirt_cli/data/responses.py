"""The observed responses in long form, which is all that a model is ever given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mhirt_cli.arrays import Bools, Floats, Ints, group_means, group_sums
from mhirt_cli.data.dataset import Item


@dataclass(frozen=True)
class Responses:
    """One element per response in `person`, `item` and `score`, all counted from 0."""

    person: Ints
    item: Ints
    score: Ints
    trait_of_item: Ints
    categories_of_item: Ints
    shape: tuple[int, int]
    """Persons by first-order traits."""

    @classmethod
    def of(cls, groups: list[list[Item]], shape: tuple[int, int]) -> "Responses":
        """Group by group, and person by person within each group."""
        items: list[Item] = []
        parts = []
        for group in groups:
            scores = np.column_stack([item.scores for item in group])
            person, item = np.nonzero(~np.isnan(scores))
            parts.append([person, item + len(items), scores[person, item].astype(np.intp)])
            items += group
        person, item, score = np.concatenate(parts, axis=1)
        traits = np.array([item.trait for item in items])
        return cls(person, item, score, traits, np.array([len(i.scale) for i in items]), shape)

    def __len__(self) -> int:
        return len(self.score)

    @cached_property
    def trait(self) -> Ints:
        return self.trait_of_item[self.item]

    @cached_property
    def cell(self) -> Ints:
        """Each response's flat position in a persons-by-traits array."""
        return self.person * self.shape[1] + self.trait

    @cached_property
    def answered(self) -> Floats:
        """How many items of each trait each person answered."""
        return self.totals(np.ones(len(self)))

    def totals(self, values: Floats | Ints | Bools) -> Floats:
        """Sum one value per response into a persons-by-traits array."""
        sums = group_sums(values.astype(float), self.cell, self.shape[0] * self.shape[1])
        return sums.reshape(self.shape)

    def item_means(self, values: Floats | Ints) -> Floats:
        return group_means(values.astype(float), self.item, len(self.trait_of_item))
