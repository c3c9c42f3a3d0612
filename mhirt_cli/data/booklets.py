"""Telling three kinds of blank apart: not given, omitted, and not reached."""

from collections.abc import Callable

import numpy as np

from mhirt_cli.arrays import Bools, Ints
from mhirt_cli.data.layout import Layout
from mhirt_cli.data.scoring import WRONG, ItemCodes, Rules
from mhirt_cli.data.selection import ItemFinder
from mhirt_cli.errors import InputError, each, listing
from mhirt_cli.spec.data import Booklets

_MOST_BLANKS_WITHOUT_BOOKLETS = 0.3
KINDS = {"omitted": "omitted", "not_reached": "not reached"}
_KEY = "data.booklets"

type Places = Callable[[str], Ints]
"""For each row of an item, its place in that person's test; -1 if it was not given."""


def with_blanks_scored(
    items: list[ItemCodes],
    layout: Layout,
    finder: ItemFinder,
    rules: dict[str, Rules],
    booklets: Booklets | None,
) -> list[ItemCodes]:
    settings = {item.rules.setting(kind) for item in items for kind in KINDS}
    if not booklets and "wrong" not in settings:
        return items
    if booklets:
        names, places = _in_booklets(layout, finder, booklets)
    else:
        _require_few_blanks(items)
        modelled = {item.name for item in items}
        names = [name for name in finder.names if name in modelled]
        places = _in_file_order(layout, names)
    last = np.full(len(layout.kept), -1)
    for name in names:
        answers = layout.answers(name, _KEY)
        positions, cells = answers.table.distinct(answers.column, _KEY)
        # An item that is not modelled may hold what no rule explains, and that is an answer too.
        meanings = np.array([rules[name].meaning(cell) or 0 for cell in cells])
        filled = ~np.isnan(meanings)[positions]
        np.maximum.at(last, layout.person[answers.rows[filled]], places(name)[filled])
    return each(lambda item: _scored(item, places(item.name), last[layout.person]), items)


def _scored(item: ItemCodes, places: Ints, last_of_row: Ints) -> ItemCodes:
    table, last = item.answers.table, last_of_row[item.answers.rows]
    if (outside := (places < 0) & ~np.isnan(item.meanings)[item.positions]).any():
        raise InputError(
            f"{table.where(item.name, outside.argmax())} has an answer, but {_KEY} does not give "
            "that item in this person's booklet. Correct the map."
        )
    # Someone who answered nothing did not sit the test.
    blank = _blank(item) & (places >= 0) & (last >= 0)
    for kind, rows in zip(KINDS, (blank & (places < last), blank & (places > last)), strict=True):
        if rows.any():
            if not (setting := item.rules.setting(kind)):
                raise InputError(
                    f"Some blanks are items that were given but {KINDS[kind]}. Say what they "
                    f"count as: set `data.{kind}` to wrong or to missing."
                )
            item = item.with_blanks(rows, KINDS[kind], WRONG if setting == "wrong" else np.nan)
    return item


def _blank(item: ItemCodes) -> Bools:
    """By row. A stacked file that lacks the item did not give it."""
    blank = np.array([cell.blank for cell in item.cells])[item.positions]
    return blank & ~item.answers.table.lacking(item.answers.column)


def _in_booklets(
    layout: Layout, finder: ItemFinder, booklets: Booklets
) -> tuple[list[str], Places]:
    positions, cells = layout.table.distinct(booklets.id, f"{_KEY}.id")
    found = np.array([[cell.matches(code) for code in booklets.items] for cell in cells])
    if (unknown := found.sum(axis=1)[positions] != 1).any():
        raise InputError(
            f"{layout.table.where(booklets.id, unknown.argmax())} holds "
            f"{cells[positions[unknown.argmax()]]}, which must be exactly one of the booklets "
            f"under {_KEY}.items: {listing(code.text for code in booklets.items)}."
        )
    booklet, places = found.argmax(axis=1)[positions], dict[str, Ints]()
    for b, (code, selection) in enumerate(booklets.items.items()):
        given = finder.select(selection, f"{_KEY}.items.{code.text}", in_given_order=True)
        for place, name in enumerate(given):
            places.setdefault(name, np.full(len(booklets.items), -1))[b] = place
    names = [name for name in places if name in layout.rows_of_item]
    return names, lambda name: places[name][booklet] if name in places else booklet * 0 - 1


def _in_file_order(layout: Layout, names: list[str]) -> Places:
    if layout.long:
        return layout.rows_of_item.__getitem__
    return lambda name: np.full(len(layout.table), names.index(name))


def _require_few_blanks(items: list[ItemCodes]) -> None:
    share = sum(_blank(i).sum() for i in items) / sum(len(i.positions) for i in items)
    if share > _MOST_BLANKS_WITHOUT_BOOKLETS:
        raise InputError(
            f"{share:.0%} of the answers are blank, so it seems that not everyone was given every "
            f"item, and those blanks must not count as wrong. Say who was given what under "
            f"`{_KEY}`; in long data, keep a row only for an item that was given."
        )
