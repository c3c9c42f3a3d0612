"""The columns that a model declares, as numbers for BUGS. Their text stays outside it."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Floats, Ints, Values
from mhirt_cli.data.dataset import Dataset
from mhirt_cli.data.designs import make_design, require_independent
from mhirt_cli.data.q_matrix import read_q_matrix
from mhirt_cli.data.responses import Responses, require_distinct
from mhirt_cli.data.selection import natural_order
from mhirt_cli.data.sheet import BLANKS
from mhirt_cli.data.table import Table
from mhirt_cli.data.variables import read_complete
from mhirt_cli.errors import InputError, listing, suggestion
from mhirt_cli.model.blocks import Block, block_of, split_name
from mhirt_cli.model.facts import COLUMN_KINDS, Fact
from mhirt_cli.spec.covariates import ColumnOptions
from mhirt_cli.spec.data import Data


@dataclass(frozen=True)
class Column:
    label: str
    level: str
    """"item", "person" or "response"."""
    sources: list[str]
    """The user's columns behind it."""
    data: Values
    levels: list[str] = field(default_factory=list)
    """The groups or the predictors, which N_LABEL counts."""

    @property
    def variables(self) -> list[str]:
        """Those of its data that have a row for each item, person or response."""
        about_levels = [f"{prefix}_{self.label}" for prefix in ("N", "unit", "trait")]
        return [name for name in self.data if name not in about_levels]


def read_columns(
    facts: list[Fact], data: Data, dataset: Dataset, blocks: list[Block], responses: Responses
) -> list[Column]:
    """Blocks that declare one name share its groups or predictors."""
    declared: dict[str, list[Fact]] = {}
    for fact in facts:
        if fact.kind in COLUMN_KINDS:
            declared.setdefault(split_name(fact.name, blocks)[0], []).append(fact)
    for name in data.columns.keys() - declared.keys():
        advice = suggestion(name, declared) if declared else "It needs none: remove this."
        raise InputError(f"data.columns: the model declares no column '{name}'. {advice}")
    reader = _Reader(data, dataset, blocks, responses)
    columns = [reader.read(label, same) for label, same in declared.items()]
    if data.long:
        apart = (name for own in columns if own.level == "response" for name in own.sources)
        require_distinct(responses, dataset.layout.table, apart)
    return columns


@dataclass(frozen=True)
class _Reader:
    data: Data
    dataset: Dataset
    blocks: list[Block]
    responses: Responses

    def read(self, label: str, facts: list[Fact]) -> Column:
        first, key = facts[0], f"data.columns.{label}"
        for other in facts:
            if (other.kind, other.detail) != (first.kind, first.detail):
                raise InputError(f"{other.place}: {first.place} declares {label} differently.")
        level, kind = first.kind.split()[0], first.detail.strip("()")
        sources = self.data.columns.get(label, {label: ColumnOptions()})
        if len(sources) > 1 and kind not in ("predictors", "attributes"):
            raise InputError(f"{key}: {first.place} asks for one column, not {len(sources)}.")
        members = {fact.name: self._members(fact, level) for fact in facts}
        everyone = np.unique(np.concatenate(list(members.values())))
        table = self._table(level, everyone, list(sources), first, key)
        extra: Values = {}
        if kind == "predictors":
            read = [
                read_complete(table, *source, key, level != "item") for source in sources.items()
            ]
            design = make_design(
                {n: v for own in read for n, v in own.items()}, np.arange(len(table))
            )
            self._require_independent(design.names, design.matrix, level, everyone, key)
            values, levels = design.matrix * design.units, design.names
            extra[f"unit_{label}"] = design.units
        elif kind == "attributes":
            if level != "item":
                raise InputError(f"{first.place}: attributes are an item column.")
            traits, levels = self.responses.trait_of_item[everyone], list(sources)
            values, extra[f"trait_{label}"] = read_q_matrix(table, levels, traits, key)
        elif kind == "number":
            values, levels = _numbers(table, *next(iter(sources.items())), key, level), []
        else:
            values, levels = _groups(table, next(iter(sources)), kind, level, key)
        data = {name: values[everyone.searchsorted(own)] for name, own in members.items()}
        data |= {f"N_{label}": np.asarray(float(len(levels)))} if levels else {}
        return Column(label, level, list(sources), data | extra, levels)

    def _members(self, fact: Fact, level: str) -> Ints:
        """The persons, items or responses that a declaration covers."""
        if level == "person":
            return np.arange(len(self.dataset.ids))
        if not (block := block_of(fact.name, self.blocks)):
            names = listing(fact.name + block.suffix for block in self.blocks)
            raise InputError(f"{fact.place}: say whose {level}s by naming it one of {names}.")
        if level == "item":
            return block.first_item + np.arange(len(block.items))
        return block.rows(self.responses)

    def _table(self, level: str, members: Ints, names: list[str], fact: Fact, key: str) -> Table:
        """One row for each member, from the file that has these columns."""
        layout, item_table = self.dataset.layout, self.dataset.item_table
        in_data = (level != "item" or layout.long) and all(map(layout.table.has, names))
        in_items = level != "person" and item_table and all(map(item_table.has, names))
        if in_items and not (in_data and level == "response"):
            return self._item_rows(members if level == "item" else self.responses.item[members])
        if not in_data:
            raise self._not_found(level, names, fact, key)
        if level == "person":
            return layout.persons(names, key)
        if level == "response":
            return layout.table.rows(self.responses.row[members])
        own = np.isin(self.responses.item, members)
        item = members.searchsorted(self.responses.item[own])
        return layout.table.rows(self.responses.row[own]).one_row_each(item, names, "item", key)

    def _item_rows(self, items: Ints) -> Table:
        table = self.dataset.item_table
        assert table
        names = np.array([item.name for block in self.blocks for item in block.items])
        rows = pd.Index(self.dataset.finder.listed).get_indexer(pd.Index(names))
        if len(absent := np.unique(items[rows[items] < 0])):
            raise InputError(
                f"data.item_table: {table.name} has no row for {listing(names[absent])}."
            )
        return table.rows(rows[items])

    def _not_found(self, level: str, names: list[str], fact: Fact, key: str) -> InputError:
        layout, item_table = self.dataset.layout, self.dataset.item_table
        tables = [item_table] if item_table and level != "person" else []
        tables += [layout.table] if level != "item" or layout.long else []
        if not tables:
            return InputError(f"{fact.place} needs an item table: add `data.item_table`.")
        known = [column for table in tables for column in table.columns]
        absent = next((name for name in names if not any(t.has(name) for t in tables)), None)
        if not absent:
            return InputError(f"{key}: keep {listing(names)} in one file.")
        files = " or ".join(table.name for table in tables)
        return InputError(
            f"{fact.place} needs the {fact.kind} '{absent}', which is not in {files}. "
            f"Name the column(s) to use under `{key}`. {suggestion(absent, known)}"
        )

    def _require_independent(
        self, names: list[str], matrix: Floats, level: str, members: Ints, key: str
    ) -> None:
        """Item predictors must also differ from the traits, which have origins of their own."""
        if level == "item":
            traits, own = np.unique(self.responses.trait_of_item[members], return_inverse=True)
            indicators = np.eye(len(traits))[own][:, 1:]
            matrix = np.hstack([indicators - indicators.mean(axis=0), matrix])
            names = [*(f"the trait {self.dataset.traits[v]}" for v in traits[1:]), *names]
        try:
            require_independent(names, matrix)
        except InputError as error:
            raise InputError(f"{key}: {error}") from None


def _numbers(table: Table, name: str, options: ColumnOptions, key: str, level: str) -> Floats:
    read = read_complete(table, name, options, key, level != "item")
    if name not in read:
        raise InputError(f"{table.where(name, 0)} holds a word, but {key} needs numbers.")
    return read[name]


def _groups(table: Table, name: str, kind: str, level: str, key: str) -> tuple[Floats, list[str]]:
    """Groups in alphabetical order, counted from 1. A blank is one more than the last."""
    cells = table.column(name, key)
    blank = cells.isin(BLANKS).to_numpy()
    if blank.all() or (blank.any() and "optional" not in kind):
        raise InputError(f"{table.where(name, blank.argmax())} is blank, but {key} needs a group.")
    spellings = {text.casefold(): text for text in cells[~blank].unique()[::-1]}
    order = sorted(spellings, key=natural_order)
    group = pd.Index(order).get_indexer(pd.Index(cells.str.casefold()))
    group[blank] = len(order)
    least = int(found[0]) if (found := re.search(r"\d+", kind)) else 1
    sizes = np.bincount(group)[group]
    if len(small := np.flatnonzero((sizes < least) & ~blank)):
        raise InputError(
            f"{table.where(name, small[0])}: '{cells.iloc[small[0]]}' has {sizes[small[0]]} "
            f"{level}(s), but the model needs {least} or more in a group. "
            + ("Leave it blank, or join it to another." if "optional" in kind else "Merge it.")
        )
    return group + 1.0, [spellings[text] for text in order]
