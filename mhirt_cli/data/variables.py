"""A column that is no item, as numbers or as contrasts between its categories."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from mhirt_cli.arrays import Bools, Floats
from mhirt_cli.data.sheet import Cell
from mhirt_cli.data.table import Table
from mhirt_cli.errors import InputError, listing
from mhirt_cli.spec.covariates import ColumnOptions
from mhirt_cli.spec.fields import as_number

MAX_LEVELS = 100
_USUAL_MISSING_CODE = re.compile(r"-?(9|9+\d|([678])\2+)(\.0*|\.9+)?")


class Known(NamedTuple):
    """What a column's values turned out to be, so that another file's can be read alike."""

    levels: dict[str, str]
    """The name of each category's indicator, by its value; blank for the reference."""
    ends: tuple[float, float] | None = None
    """Of a numeric column."""


class Variable(NamedTuple):
    columns: dict[str, Floats]
    """A numeric column as it is, or one indicator for each level but the reference. NaN where
    there is no value."""
    summary: str
    """Its range, or its reference."""
    known: Known


def read_variable(
    table: Table,
    name: str,
    options: ColumnOptions,
    key: str,
    of_persons: bool = True,
    known: Known | None = None,
) -> Variable:
    """Only persons, and their clusters, leave questions unanswered."""
    positions, cells = table.distinct(name, key)
    missing = np.array(
        [c.blank or c.user_missing or any(map(c.matches, options.missing)) for c in cells]
    )
    numbers = np.array([as_number(cell.text) for cell in cells], dtype=np.float64)
    words = np.isnan(numbers) & ~missing
    numbers[missing] = np.nan
    advice = f"`{key}: {{{name}: {{%s}}}}`"

    def cite(among: Bools) -> str:
        row = among[positions].argmax()
        return f"{table.where(name, row)} holds {cells[positions[row]]}"

    if missing.all() and not known:
        raise InputError(f"{key}: the column '{name}' has no values. Leave it out.")
    numeric = bool(known.ends) if known else options.reference is None and not words[~missing].all()
    if numeric and words.any():
        raise InputError(
            f"{cite(words)} among numbers. Correct it, list it as in "
            f"{advice % 'missing: [...]'} or, if the values are categories, name one as in "
            f"{advice % 'reference: ...'}."
        )
    if options.valid:
        invalid = ~missing & ~np.array([any(map(cell.matches, options.valid)) for cell in cells])
        if invalid.any():
            raise InputError(f"{cite(invalid)}, which is neither `valid` nor `missing` in {key}.")
    elif of_persons and (strays := _strays(cells, numbers, known) & ~missing).any():
        raise InputError(
            f"{cite(strays)}, which looks like a code for no answer. List it as in "
            f"{advice % 'missing: [...]'} or, if it is real, give all the real values as in "
            f"{advice % 'valid: 0..100'}."
        )
    if numeric:
        ends = (known and known.ends) or (float(np.nanmin(numbers)), float(np.nanmax(numbers)))
        if (far := np.abs(numbers - np.mean(ends)) >= 1.5 * np.ptp(ends)).any() and known:
            raise InputError(
                f"{cite(far)}, far outside the {ends[0]:.6g} to {ends[1]:.6g} of the fit. Code "
                "it as the fit's data were."
            )
        summary = f"{name} from {ends[0]:.6g} to {ends[1]:.6g}"
        return Variable({name: numbers[positions]}, summary, Known({}, ends))
    present = [cell for cell, absent in zip(cells, missing, strict=True) if not absent]
    levels = np.array([cell.value for cell in cells])
    reference, known = ("", known) if known else _contrasts(name, present, options, key)
    if (unknown := ~missing & ~np.isin(levels, list(known.levels))).any():
        raise InputError(f"{cite(unknown)}, but the fit knew only {listing(known.levels)}.")
    columns = {
        label: np.where(missing, np.nan, levels == level)[positions]
        for level, label in known.levels.items()
        if label
    }
    return Variable(columns, f"{name} against {reference}", known)


def read_complete(
    table: Table,
    name: str,
    options: ColumnOptions,
    key: str,
    of_persons: bool,
    known: Known | None = None,
) -> dict[str, Floats]:
    columns = read_variable(table, name, options, key, of_persons, known).columns
    if len(rows := np.flatnonzero(np.isnan(next(iter(columns.values()))))):
        raise InputError(
            f"{table.where(name, rows[0])} is missing ({len(rows)} of {len(table)} rows are). "
            f"{key} needs a value in every row."
        )
    return columns


def _contrasts(
    name: str, present: list[Cell], options: ColumnOptions, key: str
) -> tuple[str, Known]:
    """The reference's name, and all the levels. They go by their labels, if these all differ."""
    spellings = dict(sorted({cell.value: cell for cell in reversed(present)}.items()))
    wanted = options.reference
    found = [level for level, cell in spellings.items() if wanted and cell.matches(wanted)]
    if (wanted and len(found) != 1) or not 2 <= len(spellings) <= MAX_LEVELS:
        raise InputError(
            f"{key}: the categories of '{name}' are {listing(spellings.values())}. It needs 2 to "
            f"{MAX_LEVELS} categories, and its `reference` must be one of them."
        )
    names = {level: cell.label or cell.text for level, cell in spellings.items()}
    if max(Counter(names.values()).values()) > 1:
        names = {level: cell.text for level, cell in spellings.items()}
    reference = found[0] if found else next(iter(names))
    levels = {level: f"{name}={label}" for level, label in names.items()}
    return names[reference], Known(levels | {reference: ""})


def _strays(cells: list[Cell], numbers: Floats, known: Known | None) -> Bools:
    """Values that say no answer, and those like 9 or -99 that lie far beyond the others."""
    strays = np.array([cell.says_no_answer for cell in cells])
    usual = np.array([bool(_USUAL_MISSING_CODE.fullmatch(cell.text)) for cell in cells])
    rest = np.array(known.ends or ()) if known else numbers[~usual & ~np.isnan(numbers)]
    if len(rest):
        beyond = np.where(numbers > 0, numbers - rest.max(), rest.min() - numbers)
        strays |= usual & (beyond > max(0.7 * np.ptp(rest), 1))
    return strays
