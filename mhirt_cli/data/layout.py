"""Where a data file keeps each person and each item: one row per person, or one per response."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Bools, Ints
from mhirt_cli.data.table import Table
from mhirt_cli.errors import InputError, suggestion
from mhirt_cli.spec.data import Data, Long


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
    person: Ints
    """The person of each row."""
    long: Long | None
    everyone: pd.DataFrame
    """The id columns of each person in the files, in order of first appearance."""
    kept: Ints
    """Those of them who are modelled."""
    spellings: tuple[str, ...] = ()
    """Names of items to use where the file has them in another letter case."""

    @classmethod
    def of(cls, table: Table, data: Data) -> Self:
        person = np.arange(len(table))
        if not data.id:
            ids = pd.DataFrame({"row": (person + 1).astype(str)})
        else:
            ids = table.ids(data.id, "data.id", unique=not data.long)
        if data.long:
            for sheet in table.sheets:
                Table.of(sheet).distinct(data.long.response, "data.long.response")
            person, ids = grouped(ids)
        return cls(table, person, data.long, ids, np.arange(len(ids)))

    def without(self, dropped: Bools) -> Self:
        rows = np.flatnonzero(~dropped[self.person])
        person = ((~dropped).cumsum() - 1)[self.person[rows]]
        return replace(self, table=self.table.rows(rows), person=person, kept=self.kept[~dropped])

    @cached_property
    def id_columns(self) -> pd.DataFrame:
        return self.everyone.iloc[self.kept].reset_index(drop=True)

    def for_everyone(self, columns: pd.DataFrame, silent: Bools) -> pd.DataFrame:
        """A row for each person in the files, with flags if any is dropped or has no answers."""
        table = self.everyone.join(columns.set_axis(self.kept))
        flags = {
            "no_answers": table.index.isin(self.kept[silent]),
            "dropped": ~table.index.isin(self.kept),
        }
        return table.assign(**{name: own * 1 for name, own in flags.items() if own.any()})

    @cached_property
    def rows_of_item(self) -> dict[str, Ints]:
        rows = self._rows_as_spelt()
        wanted = {name.casefold(): name for name in self.spellings if name not in rows}
        return {wanted.get(name.casefold(), name): own for name, own in rows.items()}

    def _rows_as_spelt(self) -> dict[str, Ints]:
        table = self.table
        if not self.long:
            return dict.fromkeys(table.columns, np.arange(len(table)))
        item, items = pd.factorize(table.complete_column(self.long.item, "data.long.item"))
        require_one_case(table, self.long.item, item, items, "item")
        by_item = np.split(item.argsort(kind="stable"), np.bincount(item).cumsum()[:-1])
        return dict(zip(items, by_item, strict=True))

    @property
    def item_names(self) -> list[str]:
        """All that could be items, in the order of the file."""
        return list(self.rows_of_item)

    @property
    def what(self) -> str:
        return f"{'item' if self.long else 'column'} of {self.table.name}"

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


def grouped(ids: pd.DataFrame) -> tuple[Ints, pd.DataFrame]:
    """Each row's group and each group's ids, in order of first appearance."""
    group = np.asarray(ids.groupby(list(ids.columns), sort=False).ngroup(), dtype=np.intp)
    return group, ids.iloc[np.unique(group, return_index=True)[1]].reset_index(drop=True)


def joined(ids: pd.DataFrame) -> list[str]:
    return list(map("/".join, ids.to_numpy().tolist()))


def require_one_case(table: Table, column: str, group: Ints, names: Iterable[str], of: str) -> None:
    spellings = pd.Index(list(names), dtype=object)
    if (
        same := spellings.str.casefold().str.replace(r"\.0(?=/|$)", "", regex=True).duplicated()
    ).any():
        raise InputError(
            f"{table.where(column, (group == same.argmax()).argmax())} holds "
            f"'{spellings[same][0]}', which differs from another {of} only in letter case or a .0. "
            f"Spell each {of} one way."
        )
