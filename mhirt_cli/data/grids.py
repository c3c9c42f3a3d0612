"""Delimited text and workbooks: grids of cells, in which the table has to be found."""

import csv
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook, CellError

from mhirt_cli.arrays import Ints
from mhirt_cli.data.sheet import Sheet, as_text, blank_rows, could_be_thousands, with_decimal_point
from mhirt_cli.errors import InputError, listing, suggestion

_TOP = 100
"""The rows in which to look for the header."""
_DELIMITERS = ";\t,|"


def read_delimited(path: Path, encoding: str, expected: Sequence[str]) -> Sheet:
    """`expected` holds names and patterns that the header is likely to have."""
    with path.open(encoding=encoding, newline="") as file:
        top = list(islice(file, _TOP))
        file.seek(0)
        try:
            delimiter = max(_DELIMITERS, key=lambda mark: _plausibility(top, mark, expected))
            # pandas would pad a short row without a word, and cannot tell a row's line.
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            lines, lengths = np.array([(reader.line_num, len(r)) for r in reader] or [(0, 0)]).T
            file.seek(0)
            grid = pd.read_csv(
                file,
                sep=delimiter,
                names=range(max(lengths.max(), 1)),
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except (csv.Error, pd.errors.ParserError) as error:
            raise InputError(f"{path}: {str(error).strip()}. Check its quotes.") from None
    grid.index = pd.Index(lines[: len(grid)])
    _require_closed_quotes(path, grid, delimiter, lengths)
    empty = np.intersect1d(blank_rows(grid), np.flatnonzero(lengths < 2))
    grid = grid.drop(grid.index[empty]) if len(empty) else grid
    cells, notes = _table_in(grid, str(path), "line", expected)
    _require_even(path, cells, pd.Series(lengths, lines))
    commas = (text for row in _top(cells) for text in row if with_decimal_point(text) != text)
    continental = delimiter == ";" or not all(could_be_thousands(text, ",") for text in commas)
    return Sheet(str(path), cells, "line", "." if continental else ",", notes=notes)


def read_workbook(path: Path, sheet: str, expected: Sequence[str]) -> Sheet:
    with CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        if sheet and sheet not in names:
            raise InputError(f"{path} has no sheet '{sheet}'. {suggestion(sheet, names)}")
        grids = {name: _grid(book, name) for name in ([sheet] if sheet else names)}
    filled = {name: grid for name, grid in grids.items() if grid.size}
    found = {name: _header(_top(grid), expected)[1] for name, grid in filled.items()}
    fitting = [name for name, count in found.items() if 2 * count > max(found.values())]
    fitting = fitting or list(filled) or [next(iter(grids))]
    if len(fitting) > 1:
        raise InputError(
            f"{path} has the sheets {listing(fitting)}. Name one, as in {path.name}#{fitting[0]}."
        )
    grid, name = grids[fitting[0]], f"{path}#{fitting[0]}" if len(names) > 1 else str(path)
    cells, notes = _table_in(grid.set_axis(grid.index + 1), name, "row", expected)
    if others := [other for other in filled if other != fitting[0]]:
        notes.append(f"{name} is read, and not {listing(others)}.")
    return Sheet(name, cells, notes=notes)


def _grid(book: CalamineWorkbook, sheet: str) -> pd.DataFrame:
    """pandas' own reader would make a formula's error a blank."""
    cells = book.get_sheet_by_name(sheet, load_merged_cells=False)
    rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
    return pd.DataFrame(
        [[str(c) if type(c) is CellError else c for c in r] for r in rows], dtype=object
    )


def _plausibility(top: list[str], delimiter: str, expected: Sequence[str]) -> tuple[int, ...]:
    """The expected names that it finds, then how many rows it cuts alike, and into how many."""
    rows = [[*map(as_text, row)] for row in csv.reader(top, delimiter=delimiter)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    evenness = max(((count, width) for width, count in widths.items()), default=(0, 0))
    return bool(widths), _header(rows, expected)[1], *evenness


def _top(grid: pd.DataFrame) -> list[list[str]]:
    return [[*map(as_text, row)] for row in grid.head(_TOP).to_numpy().tolist()]


def _header(rows: list[list[str]], expected: Sequence[str]) -> tuple[int, int]:
    """The first well-varied row that has the most expected names, and how many it has."""
    filled = [len({*row} - {""}) for row in rows]
    names = {name.casefold() for name in expected}
    patterns = [name for name in names if {*name} & {*"*?["}]
    texts = [{text.casefold() for text in row} for row in rows]
    hits = {
        t for t in set().union(*texts) if t in names or any(fnmatchcase(t, p) for p in patterns)
    }
    found = {k: len(texts[k] & hits) for k, n in enumerate(filled) if 2 * n > max(filled)}
    return max(found.items(), key=lambda row: row[1], default=(0, 0))


def _table_in(
    grid: pd.DataFrame, name: str, unit: str, expected: Sequence[str]
) -> tuple[pd.DataFrame, list[str]]:
    """From the header to the last row with anything in it, and a note of any title above."""
    filled: Ints = np.setdiff1d(np.arange(len(grid)), blank_rows(grid), assume_unique=True)
    top = _top(grid.iloc[filled[:_TOP]])
    if len(filled) < (header := _header(top, expected)[0]) + 2:
        raise InputError(f"{name} needs a header {unit} and at least one row of data.")
    cells = grid.iloc[filled[header + 1] : filled[-1] + 1].set_axis(top[header], axis=1)
    cells.index.name = grid.index[filled[header]]
    note = f"{name}: the header is {unit} {cells.index.name}, and what is above it is passed over."
    return cells, [note] * bool(header)


def _require_closed_quotes(path: Path, grid: pd.DataFrame, delimiter: str, lengths: Ints) -> None:
    """Two stray quotes make one cell of all the rows between them."""
    spans, marks = np.diff(grid.index, prepend=0), max(int(np.median(lengths)) - 1, 1)
    for row in np.flatnonzero(spans > 1).tolist():
        for text in grid.iloc[row]:
            if 0 < marks * (len([*filter(None, text.splitlines())]) - 1) <= text.count(delimiter):
                raise InputError(
                    f"{path}, line {grid.index[row] - spans[row] + 1} opens a quote that takes in "
                    f"what look like rows, up to line {grid.index[row]}. Remove the stray quotes."
                )


def _require_even(path: Path, cells: pd.DataFrame, lengths: pd.Series) -> None:
    """A row that is too short or too long has its cells under the wrong names."""
    width = lengths[lengths.index == cells.index.name].item()
    own = lengths.loc[cells.index].to_numpy()
    named = np.flatnonzero(cells.columns != "")[-1] + 1
    uneven = np.ones(len(cells), dtype=bool)
    uneven[blank_rows(cells.iloc[:, width:])] = False
    uneven |= own < named
    uneven[blank_rows(cells)] = False
    if uneven.any():
        raise InputError(
            f"{path}, line {cells.index[uneven][0]} has {own[uneven][0]} cells, but "
            f"the header has {width}. Every row must have one cell for each column."
            + " If the rows begin with R's row names, give those a header too."
            * int((own == width + 1).all())
        )
