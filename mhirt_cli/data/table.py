"""A delimited text file as columns of text, each cell traceable to its line."""

import csv
import re
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Ints
from mhirt_cli.errors import InputError, suggestion

BLANKS = ("", "NA")
"""How spreadsheets and R write a cell that has no value."""
_DECIMAL_COMMA = re.compile(r"^([+-]?\d*),(\d+([eE].\d+)?)$")
_THOUSANDS_MARKS = {";": ".", "\t": ","}
"""What a spreadsheet that uses each delimiter might put between thousands."""


@dataclass(frozen=True)
class Table:
    path: Path
    cells: pd.DataFrame
    """Text, indexed by line number."""
    delimiter: str

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def columns(self) -> list[str]:
        return [name for name in self.cells.columns if name]

    def column(self, name: str, key: str) -> pd.Series:
        """The column that the spec asks for under `key`."""
        count = self.columns.count(name)
        if count > 1:
            raise InputError(f"{self.path} has {count} columns named '{name}'. Rename all but one.")
        if not count:
            raise InputError(
                f"{key}: {self.path} has no column '{name}'. {suggestion(name, self.columns)}"
            )
        return self.cells[name]

    def complete_column(self, name: str, key: str) -> pd.Series:
        column = self.column(name, key)
        if len(blank := np.flatnonzero(column == "")):
            raise InputError(f"{self.where(name, blank[0])} is blank. {key} needs it in every row.")
        return column

    def unique_column(self, name: str, key: str) -> pd.Series:
        column = self.complete_column(name, key)
        if len(repeats := np.flatnonzero(column.duplicated())):
            value = column.iloc[repeats[0]]
            raise InputError(
                f"{self.where(name, repeats[0])} repeats '{value}' from line "
                f"{column.index[column == value][0]}. {key} needs a different value in every row."
            )
        return column

    def distinct(self, name: str, key: str) -> tuple[Ints, list[str]]:
        """Each row's position among the column's distinct values, and those values."""
        positions, values = pd.factorize(self.column(name, key))
        if self.delimiter == ",":
            return positions, list(values)
        mark = _THOUSANDS_MARKS[self.delimiter]
        marked = [value for value in values if mark in value]
        if marked and all(re.fullmatch(rf"[+-]?[1-9]\d?\d?[{mark}]\d{{3}}", v) for v in marked):
            row = (positions == values.get_loc(marked[0])).argmax()
            raise InputError(
                f"{self.where(name, row)} holds '{marked[0]}', where '{mark}' could mark decimals "
                "or thousands. Save the column without thousands marks, or with more decimals."
            )
        return positions, [_DECIMAL_COMMA.sub(r"\1.\2", value) for value in values]

    def where(self, column: str, row: int | np.intp) -> str:
        return f"{self.path}, line {self.cells.index[int(row)]}, column '{column}'"

    def rows(self, rows: Ints) -> "Table":
        return Table(self.path, self.cells.iloc[rows], self.delimiter)

    def one_row_each(self, group: Ints, columns: list[str], of: str, key: str) -> "Table":
        """The first row of each group, whose other rows must agree with it in these columns."""
        first = np.unique(group, return_index=True)[1]
        for name in columns:
            values = self.column(name, key).to_numpy()
            if len(rows := np.flatnonzero(values != values[first][group])):
                earlier = first[group[rows[0]]]
                raise InputError(
                    f"{self.where(name, rows[0])} holds '{values[rows[0]]}', but line "
                    f"{self.cells.index[earlier]} has '{values[earlier]}' for the same {of}. "
                    f"{key} needs one value per {of}."
                )
        return self.rows(first)

    def without_blank_rows(self) -> "Table":
        return Table(self.path, self.cells[(self.cells != "").any(axis=1)], self.delimiter)


def read_table(path: Path, encoding: str, key: str) -> Table:
    try:
        lines = StringIO(normalize("NFC", path.read_text(encoding))).readlines()
    except OSError as error:
        raise InputError(
            f"{key}: cannot read {path}: {error.strerror}. Paths are relative to the spec."
        ) from None
    except (UnicodeError, LookupError):
        raise InputError(
            f"{key}: {path} is not {encoding.removesuffix('-sig')} text. Save it as CSV in "
            "UTF-8, or name its encoding under `data.encoding` (such as cp1252 or utf-16)."
        ) from None
    first = next((line for line in lines if line.strip()), "")
    delimiter = max(",;\t", key=lambda mark: len(next(csv.reader([first], delimiter=mark), [])))
    rows = _rows(path, lines, delimiter)
    if len(rows) < 2:
        raise InputError(f"{key}: {path} needs a header line and at least one row of data.")
    header = rows.pop(next(iter(rows)))
    for line, row in rows.items():
        if len(row) < len(header) or any(row[len(header) :]):
            raise InputError(
                f"{path}, line {line} has {len(row)} cells, but the header has {len(header)}. "
                "The first line must name the columns, and every row must have one cell for each."
            )
    cells = pd.DataFrame([row[: len(header)] for row in rows.values()], list(rows), header, object)
    return Table(path, cells, delimiter)


def _rows(path: Path, lines: list[str], delimiter: str) -> dict[int, list[str]]:
    """Rows by line number, without empty lines or blank rows above and below the table."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from None
    filled = [line for line, row in rows if any(row)] or [0]
    return {
        line: row
        for line, row in rows
        if filled[0] <= line <= filled[-1] and (len(row) > 1 or any(row))
    }
