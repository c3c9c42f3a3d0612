"""Where a data file keeps each person and each item: one row per person, or one per response."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Ints
from mhirt_cli.data.table import Table
from mhirt_cli.errors import InputError, suggestion
from mhirt_cli.spec.schema import Data, Long


@dataclass(frozen=True)
class Answers:
    """The answers to one item."""

    table: Table
    column: str
    rows: Ints
    """Where each row of `table` is in the whole file."""


@dataclass(frozen=True)
class Layout:
    table: Table
    ids: pd.Series
    """One for each person, in order of first appearance."""
    person: Ints
    """The person of each row."""
    long: Long | None
    rows_of_item: dict[str, Ints]

    @classmethod
    def of(cls, table: Table, data: Data) -> Self:
        rows = np.arange(len(table))
        if not data.long:
            ids = pd.Series((rows + 1).astype(str), name="row")
            if data.id:
                ids = table.unique_column(data.id, "data.id").reset_index(drop=True)
            return cls(table, ids, rows, None, dict.fromkeys(table.columns, rows))
        person, names = pd.factorize(table.complete_column(str(data.id), "data.id"))
        table.column(data.long.response, "data.long.response")
        item, items = pd.factorize(table.complete_column(data.long.item, "data.long.item"))
        if (same := items.str.casefold().duplicated()).any():
            row = (item == same.argmax()).argmax()
            raise InputError(
                f"{table.where(data.long.item, row)} holds '{items[same][0]}', which differs from "
                "another item only in letter case. Spell each item one way."
            )
        by_item = np.split(item.argsort(kind="stable"), np.bincount(item).cumsum()[:-1])
        rows_of_item = dict(zip(items, by_item, strict=True))
        return cls(table, pd.Series(names, name=data.id), person, data.long, rows_of_item)

    @property
    def item_names(self) -> list[str]:
        """All that could be items, in the order of the file."""
        return list(self.rows_of_item)

    @property
    def what(self) -> str:
        return f"{'item' if self.long else 'column'} of {self.table.path}"

    def answers(self, item: str, key: str) -> Answers:
        if item not in self.rows_of_item:
            advice = suggestion(item, self.item_names)
            raise InputError(f"{key}: no {self.what} matches '{item}'. {advice}")
        rows = self.rows_of_item[item]
        if self.long:
            return Answers(self.table.rows(rows), self.long.response, rows)
        return Answers(self.table, item, rows)

    def persons(self, columns: Iterable[str], key: str) -> Table:
        """One row per person, which holds for that person in these columns."""
        if not self.long:
            return self.table
        return self.table.one_row_each(self.person, list(columns), "person", key)
