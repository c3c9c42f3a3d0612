"""Files stacked as columns of text, each cell traceable to its file and line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Bools, Ints
from mhirt_cli.data.files import read_sheet
from mhirt_cli.data.sheet import (
    NO_VALUE,
    Cell,
    Sheet,
    blank_rows,
    could_be_thousands,
    with_decimal_point,
)
from mhirt_cli.errors import InputError, suggestion

_ROUNDED_ID = re.compile(r"\d([.,]\d+[eE]|E)\+\d+")
FILE_COLUMN = "file"


@dataclass(frozen=True)
class Table:
    sheets: list[Sheet]
    order: Ints
    """Its rows, counted through all the sheets."""

    @classmethod
    def of(cls, *sheets: Sheet) -> Self:
        return cls(list(sheets), np.arange(sum(len(sheet.cells) for sheet in sheets)))

    def __len__(self) -> int:
        return len(self.order)

    @property
    def name(self) -> str:
        return " + ".join(sheet.name for sheet in self.sheets)

    @cached_property
    def columns(self) -> list[str]:
        """As the first file that has each spells it."""
        return [
            name
            for k, sheet in enumerate(self.sheets)
            for name in dict.fromkeys(sheet.cells.columns)
            if name and not any(earlier.has(name) for earlier in self.sheets[:k])
        ]

    @cached_property
    def sheet_of_row(self) -> Ints:
        return self._starts.searchsorted(self.order, side="right") - 1

    def has(self, name: str) -> bool:
        return any(sheet.has(name) for sheet in self.sheets)

    def distinct(self, name: str, key: str) -> tuple[Ints, list[Cell]]:
        """Each row's position in a short list of the column's values, with decimal points."""
        self._require_labels_alike(name)
        positions, cells = np.empty(len(self), dtype=np.intp), list[Cell]()
        for sheet, rows, own, texts in self._parts(name, key):
            positions[rows] = own + len(cells)
            if marked := _with_thousands_marks(texts, sheet.thousands_mark):
                row = np.arange(len(self))[rows][(own == texts.index(marked)).argmax()]
                raise InputError(
                    f"{self.where(name, row)} holds '{marked}', where '{sheet.thousands_mark}' "
                    "could mark decimals or thousands. Save the column without thousands marks, "
                    "or with more decimals."
                )
            texts = list(map(with_decimal_point, texts))
            cells += sheet.described(name, texts) if sheet.has(name) else map(Cell, texts)
        return positions, cells

    def column(self, name: str, key: str) -> pd.Series:
        """The text of the column that the spec asks for under `key`; blank if user-missing."""
        column = np.empty(len(self), dtype=object)
        for sheet, rows, own, texts in self._parts(name, key):
            if sheet.has(name) and sheet.find(name) in sheet.user_missing:
                texts = ["" if c.user_missing else c.text for c in sheet.described(name, texts)]
            column[rows] = np.array(texts, dtype=object)[own]
        return pd.Series(column, name=name, dtype=object)

    def complete_column(self, name: str, key: str) -> pd.Series:
        column = self.column(name, key)
        if len(blank := np.flatnonzero(column == "")):
            raise InputError(f"{self.where(name, blank[0])} is blank. {key} needs it in every row.")
        return column

    def ids(self, names: list[str], key: str, unique: bool = False) -> pd.DataFrame:
        ids = pd.DataFrame({name: self.complete_column(name, key) for name in names})
        for name in names:
            values = ids[name].unique()
            if not unique and (absent := next(filter(NO_VALUE.fullmatch, values), None)):
                raise InputError(
                    f"{self.where(name, (ids[name] == absent).argmax())} is {absent}. {key} needs "
                    "it in every row. If that is a real id, such as a country code, spell it out."
                )
            if rounded := next(filter(_ROUNDED_ID.fullmatch, values), None):
                raise InputError(
                    f"{self.where(name, (ids[name] == rounded).argmax())} holds '{rounded}': an "
                    "id that a program has rounded, and may have merged with others. Save the "
                    "column again, as text."
                )
        if unique and len(repeats := np.flatnonzero(ids.duplicated())):
            value = ids.iloc[repeats[0]]
            first = (ids == value).all(axis=1).argmax()
            apart = self.sheet_of_row[first] != self.sheet_of_row[repeats[0]]
            raise InputError(
                f"{self.where(names[-1], repeats[0])} repeats '{'/'.join(value)}' from "
                f"{self.line(first)}. {key} needs a different value in every row."
                + f" If each file counts afresh, use [{FILE_COLUMN}, {names[-1]}]."
                * int(apart)
            )
        return ids

    def lacking(self, name: str) -> Bools:
        """The rows from files without that column."""
        return np.array([not sheet.has(name) for sheet in self.sheets])[self.sheet_of_row]

    def labels(self, name: str) -> list[tuple[str, str]]:
        """Every value that the files label in a column, used or not."""
        having = (sheet for sheet in self.sheets if sheet.has(name))
        return [pair for s in having for pair in s.labels.get(s.find(name), {}).items()]

    def place(self, row: int | np.intp) -> str:
        sheet = self.sheets[k := self.sheet_of_row[row]]
        return f"{sheet.name}, {sheet.unit} {sheet.cells.index[self.order[row] - self._starts[k]]}"

    def line(self, row: int | np.intp) -> str:
        """For a second place in one message."""
        return self.place(row).removeprefix(f"{self.name}, ")

    def where(self, column: str, row: int | np.intp) -> str:
        lacking = self.has(column) and not self.sheets[self.sheet_of_row[row]].has(column)
        return f"{self.place(row)}, column '{column}'" + " (which that file lacks)" * lacking

    def rows(self, rows: Ints) -> Self:
        return replace(self, order=self.order[rows])

    def one_row_each(self, group: Ints, columns: list[str], of: str, key: str) -> Self:
        """The first row of each group, whose other rows must agree with it in these columns."""
        first = np.unique(group, return_index=True)[1]
        for name in columns:
            own, texts = pd.factorize(values := self.column(name, key).to_numpy())
            same = pd.factorize(np.array([Cell(with_decimal_point(t)).value for t in texts]))[0][
                own
            ]
            if len(rows := np.flatnonzero(same != same[first][group])):
                earlier = first[group[rows[0]]]
                raise InputError(
                    f"{self.where(name, rows[0])} holds '{values[rows[0]]}', but "
                    f"{self.line(earlier)} has '{values[earlier]}' for the same {of}. "
                    f"{key} needs one value per {of}."
                )
        return self.rows(first)

    def without_blank_rows(self) -> Self:
        blank = [blank_rows(s.cells) + k for s, k in zip(self.sheets, self._starts, strict=False)]
        return self.rows(np.flatnonzero(~np.isin(self.order, np.concatenate(blank))))

    def _require_labels_alike(self, name: str) -> None:
        earlier: dict[str, tuple[set[str], str]] = {}
        for sheet in (sheet for sheet in self.sheets if sheet.has(name)):
            codes: dict[str, set[str]] = {}
            for cell in sheet.described(name, list(sheet.labels.get(sheet.find(name), ()))):
                if not (cell.user_missing or cell.says_no_answer):
                    codes.setdefault(cell.label.casefold(), set()).add(cell.text)
            for label, own in codes.items():
                theirs, file = earlier.setdefault(label, (own, sheet.name))
                if not own & theirs:
                    raise InputError(
                        f"In the column '{name}', '{label}' is {min(theirs)} in {file} but "
                        f"{min(own)} in {sheet.name}. Code it alike in the files that you stack."
                    )

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *(len(sheet.cells) for sheet in self.sheets)])

    def _parts(self, name: str, key: str) -> Iterator[tuple[Sheet, Ints | slice, Ints, list[str]]]:
        """For each sheet: which rows are its, and their positions in a list of texts."""
        stacked = len(self.sheets) > 1
        by_file = stacked and name == FILE_COLUMN and not self.has(name)
        if not (by_file or self.has(name)):
            raise InputError(
                f"{key}: {self.name} has no column '{name}'. {suggestion(name, self.columns)}"
            )
        stems = [Path(sheet.name).name for sheet in self.sheets]
        for k, sheet in enumerate(self.sheets):
            rows = np.flatnonzero(self.sheet_of_row == k) if stacked else slice(None)
            if not len(own := self.order[rows] - self._starts[k]):
                continue
            if sheet.has(name):
                yield sheet, rows, *sheet.texts(name, own)
            else:
                text = stems[k] if len(set(stems)) == len(stems) else str(k + 1)
                yield sheet, rows, np.zeros_like(own), [text * by_file]


def read_table(
    paths: Sequence[Path], encoding: str | None, expected: Sequence[str], key: str
) -> Table:
    return Table.of(*(read_sheet(path, encoding, expected, key) for path in paths))


def _with_thousands_marks(texts: list[str], mark: str) -> str | None:
    """One of the values, if every mark among them could stand between thousands."""
    marked = [text for text in texts if mark in text]
    return marked[0] if marked and all(could_be_thousands(t, mark) for t in marked) else None
