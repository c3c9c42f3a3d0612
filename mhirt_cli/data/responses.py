"""The observed responses in long form, which is all that a model is ever given."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Bools, Floats, Ints, group_means, group_sums
from mhirt_cli.data.items import Item
from mhirt_cli.data.layout import Layout
from mhirt_cli.data.table import Table
from mhirt_cli.errors import InputError, listing


@dataclass(frozen=True)
class Responses:
    """One element per response in `person`, `item`, `score` and `row`, all counted from 0."""

    person: Ints
    item: Ints
    score: Ints
    row: Ints
    """Its row of the data file."""
    trait_of_item: Ints
    categories_of_item: Ints
    shape: tuple[int, int]
    """Persons by first-order traits."""

    @classmethod
    def of(cls, groups: list[list[Item]], layout: Layout, trait_count: int) -> "Responses":
        """Group by group, and person by person within each group."""
        items: list[Item] = []
        parts = []
        for group in groups:
            columns = []
            for member in group:
                scores = member.scores
                given = ~np.isnan(scores)
                rows = member.source.answers.rows[given]
                index = np.full(len(rows), len(items))
                own = [layout.person[rows], index, scores[given], rows]
                columns.append(np.array(own, dtype=np.int32))
                items.append(member)
            joined = np.concatenate(columns, axis=1)
            parts.append(joined[:, joined[0].argsort(kind="stable")])
        person, item, score, row = np.concatenate(parts, axis=1, dtype=np.intp)
        traits = np.array([item.trait for item in items])
        categories = np.array([len(item.scale) for item in items])
        shape = (len(layout.kept), trait_count)
        return cls(person, item, score, row, traits, categories, shape)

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
        sums = group_sums(np.asarray(values, float), self.cell, self.shape[0] * self.shape[1])
        return sums.reshape(self.shape)

    def patterns(self, counted: Bools | bool = True) -> tuple[Bools, Ints, Ints]:
        """The distinct sets of items that persons answered, each person's, and their counts."""
        items = len(self.trait_of_item)
        answered = np.zeros((self.shape[0], items), dtype=bool)
        answered[self.person, self.item] = counted
        packed = np.packbits(answered, axis=1)
        sets, own, sizes = np.unique(packed, axis=0, return_inverse=True, return_counts=True)
        return np.unpackbits(sets, axis=1, count=items).astype(bool), own, sizes

    def item_means(self, values: Floats | Ints) -> Floats:
        return group_means(values.astype(float), self.item, len(self.trait_of_item))


def require_distinct(responses: Responses, table: Table, columns: Iterable[str]) -> None:
    """A person may answer an item twice only if the model's `columns` tell the two apart."""
    table = table.rows(responses.row)
    apart = list(filter(table.has, columns))
    parts = [responses.person, responses.item, *(table.column(n, "data.columns") for n in apart)]
    keys = pd.DataFrame(dict(enumerate(parts)))
    group = keys.groupby(list(keys.columns), sort=False).ngroup().to_numpy()
    if len(repeats := np.flatnonzero(pd.Series(group).duplicated())):
        first, again = np.flatnonzero(group == group[repeats[0]])[:2]
        same = listing(["person", "item", *apart])
        raise InputError(
            f"{table.place(again)} has the same {same} as {table.line(first)}. Keep one, or fit a "
            "model with a response column that tells them apart, as `facets` does for raters."
        )
