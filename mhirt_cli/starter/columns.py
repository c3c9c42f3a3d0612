"""A first guess at what a file's columns are. It is only ever written into a spec to be read."""

import re
from collections import Counter
from dataclasses import dataclass

from mhirt_cli.data.sheet import Cell
from mhirt_cli.data.table import Table
from mhirt_cli.errors import InputError

_MOST_CODES = 15
_FEWEST_ITEMS = 3
_ID = re.compile(r"^id|id$|stud|pupil|person|subject|respondent|case", re.IGNORECASE)
_CLUSTER = re.compile(r"sch|class|cluster|group|comp|team|site", re.IGNORECASE)
_ITEM = re.compile(r"(item|question)[ _.]?(id|name|code)?", re.IGNORECASE)
_RESPONSE = re.compile(r"resp(onse)?|score|answer|rating|value|y", re.IGNORECASE)


@dataclass(frozen=True)
class Survey:
    columns: list[str]
    id: str | None
    cluster: str | None
    long: tuple[str, str] | None
    """The columns of the item and of the response."""
    groups: dict[str, list[str]]
    """Columns that look like items, by the start of their names."""
    codes: dict[str, list[Cell]]
    """The values of each item's column, blanks apart."""
    others: list[str]


def survey(table: Table) -> Survey:
    counts = Counter(table.sheets[0].cells.columns)
    values = {name: _values(table, name) for name in table.columns if counts[name] == 1}
    item = next(filter(_ITEM.fullmatch, values), None)
    response = next(filter(_RESPONSE.fullmatch, values), None)
    long = (item, response) if item and response else None
    named = [name for name in values if _ID.search(name) and name not in (long or ())]
    named = sorted(named, key=lambda name: -len(values[name]))
    first = list(values)[:1]
    unique = [n for n in (*named, *first) if len(values[n]) == len(table)]
    person = next(iter(named or first if long else unique), None)
    clusters = (n for n in values if _CLUSTER.search(n) and 2 < len(values[n]) < len(table) / 2)
    cluster = next((name for name in clusters if name != person), None)
    rest = {n: own for n, own in values.items() if n not in (person, cluster, *(long or ()))}
    few = {n: own for n, own in rest.items() if 1 < len(own) <= _MOST_CODES and _are_codes(own)}
    groups = {} if long else _groups(few)
    items = [long[1]] if long else [name for group in groups.values() for name in group]
    if not items:
        raise InputError(
            f"No columns of {table.name} look like items, which have 2 to {_MOST_CODES} codes "
            "each. `mhirt --help` shows a spec to start from."
        )
    codes = {name: values[name] for name in items}
    others = [name for name in rest if name not in codes]
    return Survey(table.columns, person, cluster, long, groups, codes, others)


def _values(table: Table, name: str) -> list[Cell]:
    (sheet,) = table.sheets
    texts = dict.fromkeys(sheet.texts(name, table.order)[1])
    return [cell for cell in sheet.described(name, list(texts)) if not cell.blank]


def _are_codes(cells: list[Cell]) -> bool:
    return not any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", cell.text) for cell in cells)


def _groups(few: dict[str, list[Cell]]) -> dict[str, list[str]]:
    """By what comes before the first digit; failing that, those with the commonest codes."""
    groups: dict[str, list[str]] = {}
    for name in few:
        if start := re.match(r"(\D*)\d", name):
            groups.setdefault(start[1], []).append(name)
    if large := {start: names for start, names in groups.items() if len(names) >= _FEWEST_ITEMS}:
        return large
    codes = {name: frozenset(cell.text for cell in cells) for name, cells in few.items()}
    common = max(codes.values(), key=Counter(codes.values()).__getitem__, default=frozenset())
    names = [name for name in few if codes[name] <= common]
    return {"": names} if len(names) > 1 else {}
