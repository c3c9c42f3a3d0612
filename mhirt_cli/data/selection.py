"""Which items a spec's selections mean."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np

from mhirt_cli.data.layout import require_one_case
from mhirt_cli.data.sheet import BLANKS, with_decimal_point
from mhirt_cli.data.table import Table
from mhirt_cli.errors import InputError, listing, suggestion
from mhirt_cli.spec.data import ItemRule
from mhirt_cli.spec.fields import Code, ItemSelection


@dataclass(frozen=True)
class ItemFinder:
    names: list[str]
    """The possible items, in the order of the data."""
    what: str
    """What they are, as in "column of pupils.csv"."""
    item_table: Table | None
    by_appearance: bool = False
    """Whether their order is only that in which someone first answered them."""

    def select(self, selection: ItemSelection, key: str, in_given_order: bool = False) -> list[str]:
        """A match comes in the item table's order, or else in that of its first column's values."""
        if isinstance(selection, dict):
            return self._matching(selection, key, in_given_order)
        return [name for entry in selection for name in self._named(entry, key)]

    def apply[Rule: ItemRule](
        self, rules: Sequence[Rule], items: list[str], key: str
    ) -> dict[str, Rule]:
        """The rule of each item that has one. A rule without `items` takes all that are left."""
        chosen: dict[str, Rule] = {}
        wanted = set(items)
        for rule in sorted(rules, key=lambda rule: rule.items is None):
            left = [name for name in items if name not in chosen]
            for name in self.select(rule.items, key) if rule.items else left:
                if name in wanted and chosen.setdefault(name, rule) is not rule:
                    raise InputError(f"{key}: two rules cover the item '{name}'. Keep it in one.")
        return chosen

    def answer_keys(self) -> dict[str, str]:
        if not self.item_table or not self.item_table.has("key"):
            return {}
        keys = zip(self.listed, self.item_table.column("key", "data.item_table"), strict=True)
        return {name: with_decimal_point(key) for name, key in keys if key not in BLANKS}

    @cached_property
    def listed(self) -> list[str]:
        """The items in the item table, spelt as in the data."""
        if not (table := self.item_table):
            return []
        given = table.ids(["item"], "data.item_table", unique=True)["item"]
        names = list(map(self.spelling, given))
        if len(set(names)) < len(names):
            require_one_case(table, "item", np.arange(len(names)), given, "item")
        return names

    def spelling(self, name: str) -> str:
        """As the data have it, if they have it in another letter case only."""
        return name if name in self._places else self._by_folded.get(name.casefold(), name)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    @cached_property
    def _by_folded(self) -> dict[str, str]:
        counts = Counter(name.casefold() for name in self.names)
        return {name.casefold(): name for name in self.names if counts[name.casefold()] == 1}

    def _named(self, entry: str, key: str) -> list[str]:
        if self.spelling(entry) in self._places:
            return [self.spelling(entry)]
        if ".." in entry:
            first, last = (self._position(end.strip(), key) for end in entry.split("..", 1))
            if first > last:
                raise InputError(
                    f"{key}: {entry} runs against the order in the data. Swap its ends."
                )
            if self.by_appearance:
                self._require_none_passed_over(first, last, f"{key}: {entry}")
            return self.names[first : last + 1]
        # Beside N01, "N*" also takes n02, but not `name`.
        exact = {name for name in self.names if fnmatchcase(name, entry)}
        shapes = set(map(_shape, exact))
        loose = {
            name
            for folded, name in self._by_folded.items()
            if fnmatchcase(folded, entry.casefold())
        }
        taken = exact | {name for name in loose if not exact or _shape(name) in shapes}
        if not taken:
            raise self._unmatched(entry, key)
        return [name for name in self.names if name in taken]

    def _require_none_passed_over(self, first: int, last: int, where: str) -> None:
        low, high = self.names[first], self.names[last]
        for name in self.names[:first] + self.names[last + 1 :]:
            alike = _shape(low) == _shape(name) == _shape(high)
            if alike and natural_order(low) < natural_order(name) < natural_order(high):
                raise InputError(
                    f"{where} would leave out {name}, which first appears elsewhere in the file. "
                    "Use a pattern or a list."
                )

    def _position(self, name: str, key: str) -> int:
        if self.spelling(name) not in self._places:
            raise self._unmatched(name, key)
        return self._places[self.spelling(name)]

    def _unmatched(self, entry: str, key: str) -> InputError:
        advice = suggestion(entry, self.names)
        return InputError(f"{key}: no {self.what} matches '{entry}'. {advice}")

    def _matching(self, wanted: dict[str, list[str]], key: str, in_given_order: bool) -> list[str]:
        if not self.item_table:
            raise InputError(f"{key}: matching on {listing(wanted)} needs `data.item_table`.")
        ranks = []
        for column, values in wanted.items():
            present = self.item_table.column(column, key)
            found = np.array([[Code(value).matches(text) for text in present] for value in values])
            if not (seen := found.any(axis=1)).all():
                value = values[seen.argmin()]
                raise InputError(
                    f"{key}: no item in {self.item_table.name} has {column} '{value}'. "
                    + suggestion(value, present)
                )
            ranks.append(np.where(found.any(axis=0), found.argmax(axis=0), -1))
        if not len(rows := np.flatnonzero(np.min(ranks, axis=0) >= 0)):
            raise InputError(f"{key}: no item meets the conditions on {listing(wanted)} together.")
        rows = rows[ranks[0][rows].argsort(kind="stable")] if in_given_order else rows
        return [self.listed[row] for row in rows]


def natural_order(name: str) -> str:
    """Puts Q9 before Q10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold())


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name.casefold())
