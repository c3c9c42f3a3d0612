"""Everything that a spec's files say, checked and ready to model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Bools, Floats
from mhirt_cli.data.clusters import Clusters
from mhirt_cli.data.covariates import Reading
from mhirt_cli.data.designs import Design, require_independent
from mhirt_cli.data.interactions import with_interactions
from mhirt_cli.data.items import Item, read_items
from mhirt_cli.data.layout import Layout, joined
from mhirt_cli.data.sample import read_sample
from mhirt_cli.data.selection import ItemFinder
from mhirt_cli.data.table import Table, read_table
from mhirt_cli.spec.schema import Spec


@dataclass(frozen=True)
class Dataset:
    layout: Layout
    finder: ItemFinder
    traits: list[str]
    """The first-order traits."""
    items: list[Item]
    levels: list[Clusters]
    """From the lowest up."""
    designs: dict[str, Design]
    """Where there are any: person covariates under "W", each level's under "Z" and its suffix, and
    the products by which those predict random slopes under "X"."""
    readings: dict[str, list[Reading]]
    """The covariates behind them."""
    notes: list[str]
    """What was passed over, dropped or filled in."""

    @property
    def clusters(self) -> Clusters | None:
        """Those of the lowest level."""
        return self.levels[0] if self.levels else None

    @cached_property
    def ids(self) -> list[str]:
        return joined(self.layout.id_columns)

    @property
    def response_count(self) -> int:
        return sum(item.source.responses for item in self.items)

    @property
    def item_table(self) -> Table | None:
        return self.finder.item_table

    @property
    def unused_items(self) -> list[str]:
        """Those in the item table, or in long data, that no trait has."""
        known = [*self.finder.listed, *(self.finder.names if self.layout.long else ())]
        used = {item.name for item in self.items}
        return [name for name in dict.fromkeys(known) if name not in used]

    @cached_property
    def silent(self) -> Bools:
        """The persons without a single response."""
        silent = np.ones(len(self.layout.kept), dtype=bool)
        for source in (item.source for item in self.items):
            given = ~np.isnan(source.meanings)[source.positions]
            silent[self.layout.person[source.answers.rows[given]]] = False
        return silent

    def for_everyone(self, columns: pd.DataFrame) -> pd.DataFrame:
        return self.layout.for_everyone(columns, self.silent)

    def cluster_ids(self, level: Clusters) -> pd.DataFrame:
        """With those of the levels above; and its name, if there are several."""
        table = pd.DataFrame({"level": [level.name] * len(level)} if self.levels[1:] else {})
        for own in self.levels[[own.name for own in self.levels].index(level.name) :]:
            rows = own.of_person[level.first_person]
            table = table.assign(**{c: own.ids[c].to_numpy()[rows] for c in own.ids.columns})
        return table

    def covariates_per_person(self) -> Floats:
        none = np.empty((len(self.layout.kept), 0))
        return np.hstack([none, *(design.per_person for design in self.designs.values())])

    @property
    def covariate_names(self) -> list[str]:
        return [name for design in self.designs.values() for name in design.names]


def load_dataset(spec: Spec) -> Dataset:
    data, of_clusters = spec.data, {}
    table = read_table(data.file, data.encoding, _expected_columns(spec), "data.file")
    for name, level in spec.clusters.items():
        if level.file:
            expected, key = [*level.id, *level.covariates], f"clusters.{name}.file"
            own = read_table(level.file, data.encoding, expected, key)
            of_clusters[name] = own.without_blank_rows()
    return make_dataset(spec, table, read_item_table(spec), of_clusters)


def make_dataset(
    spec: Spec, table: Table, item_table: Table | None, cluster_tables: dict[str, Table]
) -> Dataset:
    tables = filter(None, (table, item_table, *cluster_tables.values()))
    notes = [note for own in tables for sheet in own.sheets for note in sheet.notes]
    sample = read_sample(spec, Layout.of(persons_rows(spec, table), spec.data), cluster_tables)
    layout, traits = sample.layout, spec.first_order
    finder = ItemFinder(layout.item_names, layout.what, item_table, bool(layout.long))
    items = read_items(spec, layout, finder, traits)
    notes += sample.notes
    covariates = with_interactions(spec, sample.designs, sample.readings), sample.readings
    dataset = Dataset(layout, finder, traits, items, sample.levels, *covariates, notes)
    require_independent(dataset.covariate_names, dataset.covariates_per_person())
    return dataset


def persons_rows(spec: Spec, table: Table) -> Table:
    """In a file of nothing but answers, a blank row is a person who answered nothing."""
    more = spec.data.id or spec.clusters or spec.covariates or spec.data.booklets
    return table.without_blank_rows() if more else table


def read_item_table(spec: Spec) -> Table | None:
    if not (path := spec.data.item_table):
        return None
    table = read_table([path], spec.data.encoding, ["item", "key"], "data.item_table")
    return table.without_blank_rows()


def _expected_columns(spec: Spec) -> list[str]:
    data = spec.data
    names = [*data.id, *spec.covariates, *(c for own in spec.clusters.values() for c in own.id)]
    if data.long:
        return [*names, data.long.item, data.long.response]
    selections = (trait.items for trait in spec.traits.values() if isinstance(trait.items, list))
    return names + [end for entries in selections for entry in entries for end in entry.split("..")]
