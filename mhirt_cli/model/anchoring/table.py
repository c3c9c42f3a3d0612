"""The table of fixed parameters, as numbers that remember their cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mhirt_cli.data.dataset import Dataset
from mhirt_cli.data.layout import require_one_case
from mhirt_cli.data.table import Table, read_table
from mhirt_cli.errors import InputError, listing, suggestion
from mhirt_cli.model.catalogue import item_models
from mhirt_cli.spec.fields import as_number
from mhirt_cli.spec.fixed import Fixed

_KEY = "fixed.file"


@dataclass(frozen=True)
class Entry:
    value: float
    cited: str
    """Its cell, and what that holds."""


type Row = dict[str, list[Entry]]
"""By parameter."""


@dataclass(frozen=True)
class FixedTable:
    name: str
    rows: dict[str, Row]
    """By item, for those of the model that have a value."""
    notes: list[str]


def read_fixed(
    fixed: Fixed, encoding: str | None, dataset: Dataset, parameters: list[str]
) -> FixedTable:
    """`parameters` are the names by which a column is recognised."""
    expected = ["item", *([c for own in fixed.columns.values() for c in own] or parameters)]
    table = read_table([fixed.file], encoding, expected, _KEY).without_blank_rows()
    columns = _columns(table, fixed, parameters)
    notes = [note for sheet in table.sheets for note in sheet.notes]
    row_of = _item_rows(table, fixed, dataset, notes)
    if not fixed.columns:
        _require_same_models(table, row_of, dataset)
    rows: dict[str, Row] = {item: {} for item in row_of}
    for label, names in columns.items():
        read = [_entries(table, name, row_of.values()) for name in names]
        for (item, row), entries in zip(row_of.items(), zip(*read, strict=True), strict=True):
            given = [entry for entry in entries if entry]
            if None in entries[: len(given)]:
                raise InputError(
                    f"{table.where(names[entries.index(None)], row)} is blank, but a later "
                    f"{label} is not. Give all of an item's, or none."
                )
            rows[item] |= {label: given} if given else {}
    if not any(rows.values()):
        raise InputError(f"{_KEY}: {table.name} has no value for {listing(rows)}.")
    used = {name.casefold() for names in (["item"], *columns.values()) for name in names}
    if others := [name for name in table.columns if name.casefold() not in used]:
        notes.append(f"Columns of {table.name} that fix nothing: {listing(others)}.")
    return FixedTable(table.name, {item: row for item, row in rows.items() if row}, notes)


def _columns(table: Table, fixed: Fixed, parameters: list[str]) -> dict[str, list[str]]:
    for label in fixed.columns:
        if label not in parameters:
            advice = suggestion(label, parameters)
            raise InputError(f"fixed.columns: no item model has a '{label}' to fix. {advice}")
    columns: dict[str, list[str]] = {}
    for label, names in (fixed.columns or {label: [label] for label in parameters}).items():
        for name in names:
            if found := _numbered(table, name, alone=len(names) == 1):
                columns[label] = [*columns.get(label, []), *found]
            elif fixed.columns:
                raise InputError(
                    f"fixed.columns.{label}: {table.name} has no column '{name}'. "
                    + suggestion(name, table.columns)
                )
    if not columns:
        raise InputError(
            f"{_KEY}: none of the columns of {table.name} ({listing(table.columns)}) is named "
            "after a parameter. Say which is which, as in `columns: {slope: a, difficulty: b}`."
        )
    names = [name.casefold() for own in columns.values() for name in own]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"fixed.columns: the column '{twice[0]}' is named twice.")
    return columns


def _numbered(table: Table, name: str, alone: bool) -> list[str]:
    """The column itself or, if it stands `alone`, NAME1, NAME2 and so on."""
    pattern = re.compile(rf"{re.escape(name)}[_. ]?(\d+)", re.IGNORECASE)
    found = sorted((int(m[1]), m[0]) for m in map(pattern.fullmatch, table.columns) if m and alone)
    names = [name] * table.has(name) + [column for _, column in found]
    if found and (table.has(name) or [k for k, _ in found] != list(range(1, len(found) + 1))):
        raise InputError(
            f"{_KEY}: {table.name} has the columns {listing(names)}, which do not count up from "
            "1. List those to use, from the lowest score, under `fixed.columns`."
        )
    return names


def _item_rows(table: Table, fixed: Fixed, dataset: Dataset, notes: list[str]) -> dict[str, int]:
    given = table.ids(["item"], _KEY, unique=True)["item"]
    listed = {dataset.finder.spelling(name): row for row, name in enumerate(given)}
    if len(listed) < len(given):
        require_one_case(table, "item", np.arange(len(given)), given, "item")
    modelled = dict.fromkeys(item.name for item in dataset.items)
    if others := [name for name in listed if name not in modelled]:
        notes.append(f"Rows of {table.name} for items that are not fitted: {listing(others)}.")
    wanted = list(modelled)
    if fixed.items:
        wanted = [n for n in dataset.finder.select(fixed.items, "fixed.items") if n in modelled]
        if absent := [name for name in wanted if name not in listed]:
            notes.append(f"Under fixed.items but not in {table.name}, so free: {listing(absent)}.")
    if not (rows := {name: listed[name] for name in wanted if name in listed}):
        raise InputError(
            f"{_KEY}: {table.name} has the items {listing(listed, 4)}, and none of the "
            f"{'selected' if fixed.items else 'fitted'} ones ({listing(wanted, 4)})."
        )
    return rows


def _require_same_models(table: Table, row_of: dict[str, int], dataset: Dataset) -> None:
    """Two models may name their parameters alike and mean other curves by them."""
    if not table.has("model"):
        return
    theirs, known = table.column("model", _KEY).str.casefold(), item_models()
    for item in (item for item in dataset.items if item.name in row_of):
        row, ours = row_of[item.name], item.model.casefold()
        if theirs[row] in known and ours in known and theirs[row] != ours:
            raise InputError(
                f"{table.where('model', row)} says {theirs[row]}, but the spec gives "
                f"'{item.name}' the model {ours}. If the values hold for that too, name their "
                "columns under `fixed.columns`."
            )


def _entries(table: Table, column: str, rows: Iterable[int]) -> list[Entry | None]:
    positions, cells = table.distinct(column, _KEY)
    entries: list[Entry | None] = []
    for row in rows:
        cell = cells[positions[row]]
        cited = f"{table.where(column, row)} holds {cell}"
        if cell.blank or cell.user_missing:
            entries.append(None)
        # A table copied from a report has typeset minus signs.
        elif (number := as_number(cell.text.replace("\N{MINUS SIGN}", "-"))) is None:
            raise InputError(f"{cited}, which is not a number. A free parameter is left blank.")
        else:
            entries.append(Entry(number, cited))
    return entries
