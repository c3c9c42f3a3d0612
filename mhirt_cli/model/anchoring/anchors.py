"""Which parameters of a model are fixed, and at what."""

from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.passes import Passes
from mhirt_cli.bugs.steps import ranges_in
from mhirt_cli.bugs.syntax import Statements, definitions
from mhirt_cli.data.dataset import Dataset
from mhirt_cli.data.items import Item
from mhirt_cli.errors import InputError, each
from mhirt_cli.model.anchoring.fixable import Fixable, built_in_parameters
from mhirt_cli.model.anchoring.names import FIXED, FREE, TABLE
from mhirt_cli.model.anchoring.table import Entry, read_fixed
from mhirt_cli.model.anchoring.values import item_values
from mhirt_cli.model.blocks import Block
from mhirt_cli.model.locations import LOCATION_PRIOR
from mhirt_cli.spec.fixed import Fixed


@dataclass(frozen=True)
class Anchors:
    settings: Fixed
    file: str
    parameters: list[Fixable]
    """All that could be fixed."""
    values: dict[Fixable, dict[int, list[Entry]]]
    """By row, for those that have any."""
    notes: list[str]
    settled: frozenset[str] = frozenset()
    """The templates' variables of which nothing is left to estimate."""

    def free_rows(self, parameter: Fixable) -> list[int]:
        return sorted({row for *_, row in parameter.rows()} - {*self.values.get(parameter, ())})

    def fixes(self, variable: str, cell: tuple[int, ...]) -> bool:
        """Or leaves it nothing to describe, as when a trait has no free location."""
        if variable in LOCATION_PRIOR:
            return all(
                row in self.values.get(p, ())
                for p in self.parameters
                for block, i, row in p.rows()
                if p.role == "location" and block.items[i].trait == cell[0]
            )
        return any(p.variable == variable and cell[0] in rows for p, rows in self.values.items())

    def of_items(self) -> dict[str, dict[Fixable, list[float]]]:
        """A trait's parameter counts for each item that it bears on."""
        found: dict[str, dict[Fixable, list[float]]] = {}
        for parameter, rows in self.values.items():
            for block, i, row in parameter.rows():
                if row in rows:
                    own = found.setdefault(block.items[i].name, {})
                    own[parameter] = [entry.value for entry in rows[row]]
        return found

    def of_trait(self, trait: int) -> dict[Fixable, Floats]:
        found = {}
        for parameter, rows in self.values.items():
            own = {row for block, i, row in parameter.rows() if block.items[i].trait == trait}
            if numbers := [entry.value for row in sorted(own & rows.keys()) for entry in rows[row]]:
                found[parameter] = np.array(numbers)
        return found

    def with_role(self, trait: int, role: str) -> Floats:
        own = (values for p, values in self.of_trait(trait).items() if p.role == role)
        return np.concatenate([np.zeros(0), *own])

    @property
    def sizes(self) -> dict[str, str]:
        """For each list of rows, the data that counts all those rows."""
        return {p.variable + end: p.size for p in self.values for end in (FIXED, FREE)}

    def data(self, statements: Statements, known: Values) -> Values:
        """`known` is the rest of the model's data, which says how long each row must be."""
        data, defined = dict[str, Floats](), definitions(statements)
        for parameter, rows in self.values.items():
            name = parameter.variable
            data[name + FIXED] = np.array(sorted(rows)) + 1.0
            data[name + FREE] = np.array(self.free_rows(parameter)) + 1.0
            lengths = np.zeros(max(row for *_, row in parameter.rows()) + 1, dtype=np.intp)
            for relation, loops in defined.get(name, []):
                for passes in Passes.through(loops, known | data).by_length(ranges_in(relation)):
                    first, *last = passes.positions(relation.target, (0,) * (1 + parameter.stepped))
                    np.maximum.at(lengths, first[:, 0], last[0].max(axis=1) + 1 if last else 1)
            table = np.full((len(lengths), lengths.max()), np.nan)
            for row, entries in rows.items() if name in defined else ():
                _require_length(parameter, row, entries, lengths[row])
                table[row, : len(entries)] = [entry.value for entry in entries]
            data[name + TABLE] = table if parameter.stepped else table.ravel()
        return data


def read_anchors(
    fixed: Fixed,
    encoding: str | None,
    dataset: Dataset,
    blocks: list[Block],
    parameters: list[Fixable],
    computed: set[str],
) -> Anchors:
    """`computed` are reported beside the parameters, so a fit's own table has them too."""
    others = (p.label for p in built_in_parameters() if p.label not in computed)
    labels = list(dict.fromkeys([*(p.label for p in parameters), *others]))
    table = read_fixed(fixed, encoding, dataset, labels)
    values: dict[Fixable, dict[int, list[Entry]]] = {parameter: {} for parameter in parameters}

    def place(entry: tuple[Block, int, Item]) -> None:
        block, i, item = entry
        own = [p for p in parameters if any(user is block for user in p.users)]
        for p, entries in item_values(item, table.rows[item.name], own, fixed.convention).items():
            earlier = values[p].setdefault(i if p.of_items else item.trait, entries)
            _require_alike(p, earlier, entries, dataset.traits[item.trait])

    items = ((block, i, item) for block in blocks for i, item in enumerate(block.items))
    each(place, (entry for entry in items if entry[2].name in table.rows))
    return Anchors(
        fixed, table.name, parameters, {p: v for p, v in values.items() if v}, table.notes
    )


def _require_alike(parameter: Fixable, first: list[Entry], later: list[Entry], trait: str) -> None:
    pairs = [(a, b) for a, b in zip(first, later, strict=False) if a.value != b.value]
    if pairs or len(first) != len(later):
        ours, theirs = pairs[0] if pairs else (first[-1], later[-1])
        raise InputError(
            f"{theirs.cited}, but {ours.cited}. These items of {trait} share their "
            f"{parameter.label}: give it alike in each row, or choose a model that lets it differ."
        )


def _require_length(parameter: Fixable, row: int, entries: list[Entry], length: int) -> None:
    if len(entries) != length:
        item = next(block.items[i] for block, i, own in parameter.rows() if own == row)
        raise InputError(
            f"{entries[-1].cited}, the last of {len(entries)} value(s) for {parameter.label}, but "
            f"the model of '{item.name}' takes {length}. If nobody here chose its lowest or "
            "highest category, declare them all under `data.categories`."
        )
