"""Which items a spec's selections mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from mhirt_cli.data.table import BLANKS, Table
from mhirt_cli.errors import InputError, listing, suggestion
from mhirt_cli.spec.fields import ItemSelection
from mhirt_cli.spec.schema import CategoryRule, ModelRule


@dataclass(frozen=True)
class ItemFinder:
    names: list[str]
    """The possible items, in the order of the data."""
    what: str
    """What they are, as in "column of pupils.csv"."""
    item_table: Table | None

    def select(self, selection: ItemSelection, key: str) -> list[str]:
        if isinstance(selection, dict):
            return self._matching(selection, key)
        return [name for entry in selection for name in self._named(entry, key)]

    def apply[Rule: (ModelRule, CategoryRule)](
        self, rules: Sequence[Rule], items: list[str], key: str
    ) -> dict[str, Rule]:
        """The rule of each item that has one. A rule without `items` takes all that are left."""
        chosen: dict[str, Rule] = {}
        for rule in sorted(rules, key=lambda rule: rule.items is None):
            left = [name for name in items if name not in chosen]
            for name in self.select(rule.items, key) if rule.items else left:
                if name in items and chosen.setdefault(name, rule) is not rule:
                    raise InputError(f"{key}: two rules cover the item '{name}'. Keep it in one.")
        return chosen

    def answer_keys(self) -> dict[str, str]:
        if not self.item_table or "key" not in self.item_table.columns:
            return {}
        keys = zip(self.listed(), self.item_table.column("key", "data.item_table"), strict=True)
        return {name: key for name, key in keys if key not in BLANKS}

    def listed(self) -> list[str]:
        """The items in the item table."""
        if not self.item_table:
            return []
        return list(self.item_table.unique_column("item", "data.item_table"))

    def _named(self, entry: str, key: str) -> list[str]:
        columns = self.names
        if entry in columns:
            return [entry]
        if ".." in entry:
            first, last = (self._position(end.strip(), key) for end in entry.split("..", 1))
            if first > last:
                raise InputError(
                    f"{key}: {entry} runs against the order in the data. Swap its ends."
                )
            return columns[first : last + 1]
        if matches := [name for name in columns if fnmatchcase(name, entry)]:
            return matches
        raise self._unmatched(entry, key)

    def _position(self, name: str, key: str) -> int:
        if name not in self.names:
            raise self._unmatched(name, key)
        return self.names.index(name)

    def _unmatched(self, entry: str, key: str) -> InputError:
        advice = suggestion(entry, self.names)
        return InputError(f"{key}: no {self.what} matches '{entry}'. {advice}")

    def _matching(self, wanted: dict[str, list[str]], key: str) -> list[str]:
        if not self.item_table:
            raise InputError(f"{key}: matching on {listing(wanted)} needs `data.item_table`.")
        names = self.listed()
        keep = set(names)
        for column, values in wanted.items():
            present = list(self.item_table.column(column, key))
            folded = [value.casefold() for value in present]
            for value in values:
                if value.casefold() not in folded:
                    raise InputError(
                        f"{key}: no item in {self.item_table.path} has {column} '{value}'. "
                        + suggestion(value, present)
                    )
            accepted = {value.casefold() for value in values}
            keep &= {name for name, value in zip(names, folded, strict=True) if value in accepted}
        if not keep:
            raise InputError(f"{key}: no item meets the conditions on {listing(wanted)} together.")
        return [name for name in names if name in keep]
