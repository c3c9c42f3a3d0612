"""A column that is no item, as numbers or as contrasts between its categories."""

import re

import numpy as np

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.data.sheet import Cell
from mhirt_cli.data.table import Table
from mhirt_cli.errors import InputError, listing
from mhirt_cli.spec.covariates import ColumnOptions
from mhirt_cli.spec.fields import as_number

MAX_LEVELS = 100
_USUAL_MISSING_CODE = re.compile(r"-?(9|9+[6-9])(\.0*)?")


def read_variable(table: Table, name: str, options: ColumnOptions, key: str) -> dict[str, Floats]:
    """A numeric column as it is, or one indicator for each level but the reference. NaN where
    there is no value."""
    positions, cells = table.distinct(name, key)
    missing = np.array(
        [c.blank or c.user_missing or any(map(c.matches, options.missing)) for c in cells]
    )
    numbers = np.array([as_number(cell.text) for cell in cells], dtype=np.float64)
    words = np.isnan(numbers) & ~missing
    numbers[missing] = np.nan
    advice = f"`{key}: {{{name}: {{%s}}}}`"

    def cite(k: int | np.intp) -> str:
        return f"{table.where(name, (positions == k).argmax())} holds {cells[k]}"

    if missing.all():
        raise InputError(f"{key}: the column '{name}' has no values. Leave it out.")
    if options.reference is None and 0 < words.sum() < (~missing).sum():
        raise InputError(
            f"{cite(words.argmax())} among numbers. Correct it, list it as in "
            f"{advice % 'missing: [...]'} or, if the values are categories, name one as in "
            f"{advice % 'reference: ...'}."
        )
    if "missing" not in options.model_fields_set and len(strays := _strays(cells, numbers)):
        raise InputError(
            f"{cite(strays[0])}, which looks like a code for no answer. List it as in "
            f"{advice % f'missing: [{cells[strays[0]].text}]'}, or give `missing: []` if it "
            "is real."
        )
    if options.reference is None and not words.any():
        return {name: numbers[positions]}
    present = [cell for cell, absent in zip(cells, missing, strict=True) if not absent]
    levels = np.array([_level(cell) for cell in cells])
    return {
        f"{name}={cell.label or cell.text}": np.where(missing, np.nan, levels == level)[positions]
        for level, cell in _contrasts(name, present, options, key).items()
    }


def read_complete(table: Table, name: str, options: ColumnOptions, key: str) -> dict[str, Floats]:
    columns = read_variable(table, name, options, key)
    if len(rows := np.flatnonzero(np.isnan(next(iter(columns.values()))))):
        raise InputError(
            f"{table.where(name, rows[0])} is missing ({len(rows)} of {len(table)} rows are). "
            f"{key} needs a value in every row."
        )
    return columns


def _contrasts(name: str, present: list[Cell], options: ColumnOptions, key: str) -> dict[str, Cell]:
    """The levels but the reference, each as it is first spelt."""
    spellings = dict(sorted({_level(cell): cell for cell in reversed(present)}.items()))
    wanted = options.reference
    reference = next(
        (k for k, cell in spellings.items() if not wanted or cell.matches(wanted)), None
    )
    if reference is None or not 2 <= len(spellings) <= MAX_LEVELS:
        raise InputError(
            f"{key}: the categories of '{name}' are {listing(spellings.values())}. It needs 2 to "
            f"{MAX_LEVELS} categories, and its `reference` must be one of them."
        )
    return {level: cell for level, cell in spellings.items() if level != reference}


def _level(cell: Cell) -> str:
    number = as_number(cell.text)
    return cell.text.casefold() if number is None else f"{number:.15g}"


def _strays(cells: list[Cell], numbers: Floats) -> Ints:
    """Values labelled as no answer, and those like 9 or -99 that lie far beyond the others."""
    strays = np.array([cell.labelled_as_no_answer for cell in cells]) & ~np.isnan(numbers)
    usual = np.array([bool(_USUAL_MISSING_CODE.fullmatch(cell.text)) for cell in cells])
    if len(rest := np.unique(numbers[~usual & ~np.isnan(numbers)])) > 1:
        beyond = np.where(numbers > 0, numbers - rest[-1], rest[0] - numbers)
        strays |= usual & (beyond > max(0.7 * (rest[-1] - rest[0]), 1))
    return np.flatnonzero(strays)
