"""Everything that a spec's files say, checked and ready to model."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Floats
from mhirt_cli.data.clusters import Clusters, read_clusters
from mhirt_cli.data.covariates import (
    Design,
    cluster_design,
    design_of,
    require_independent,
    source_column,
)
from mhirt_cli.data.layout import Layout
from mhirt_cli.data.scoring import MAX_CATEGORIES, ItemCodes, infer_scales, read_codes
from mhirt_cli.data.selection import ItemFinder
from mhirt_cli.data.table import Table, read_table
from mhirt_cli.errors import InputError, listing
from mhirt_cli.spec.schema import Spec


@dataclass(frozen=True)
class Item:
    source: ItemCodes
    trait: int
    model: str
    scale: range
    """The user's codes, lowest first."""
    declared: bool
    """Whether the spec or an answer key fixes the scale, rather than the codes in use."""
    reverse: bool

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def codes(self) -> range:
        """The user's code for each score from 0 up."""
        return self.scale[::-1] if self.reverse else self.scale

    @property
    def scores(self) -> Floats:
        """One score for each of its rows in the data; NaN where there is no response."""
        return self.source.scores(self.scale, self.reverse)


@dataclass(frozen=True)
class Dataset:
    layout: Layout
    item_table: Table | None
    traits: list[str]
    """The first-order traits."""
    items: list[Item]
    clusters: Clusters | None
    designs: dict[str, Design]
    """Person covariates under "W" and cluster covariates under "Z", where there are any."""
    unused_items: list[str]
    """Those in the item table, or in long data, that no trait selects."""

    @property
    def ids(self) -> pd.Series:
        return self.layout.ids

    def covariates_per_person(self) -> Floats:
        columns = [np.empty((len(self.ids), 0))]
        for level, design in self.designs.items():
            rows = self.clusters.of_person if level == "Z" and self.clusters else slice(None)
            columns.append(design.matrix[rows])
        return np.hstack(columns)

    @property
    def covariate_names(self) -> list[str]:
        return [name for design in self.designs.values() for name in design.names]


def load_dataset(spec: Spec) -> Dataset:
    table = read_table(spec.data.file, spec.data.encoding, "data.file")
    return make_dataset(spec, table, read_item_table(spec))


def make_dataset(spec: Spec, table: Table, item_table: Table | None) -> Dataset:
    if spec.data.id or spec.clusters or spec.covariates:
        # Otherwise a blank row is a person who answered nothing.
        table = table.without_blank_rows()
    layout = Layout.of(table, spec.data)
    traits = [name for name, trait in spec.traits.items() if trait.items]
    finder = ItemFinder(layout.item_names, layout.what, item_table)
    items = _read_items(spec, layout, finder, traits)
    designs = {"W": design_of(layout.persons(spec.covariates, "covariates"), spec.covariates)}
    clusters = None
    for name, level in spec.clusters.items():
        columns = [*level.id, *(source_column(c, table) for c in level.covariates)]
        persons = layout.persons(columns, f"clusters.{name}")
        clusters = read_clusters(persons, name, level.id)
        designs["Z"] = cluster_design(persons, level.covariates, clusters)
    designs = {level: design for level, design in designs.items() if design.names}
    used = {item.name for item in items}
    known = dict.fromkeys([*finder.listed(), *(layout.item_names if spec.data.long else ())])
    unused = [name for name in known if name not in used]
    dataset = Dataset(layout, item_table, traits, items, clusters, designs, unused)
    require_independent(dataset.covariate_names, dataset.covariates_per_person())
    return dataset


def read_item_table(spec: Spec) -> Table | None:
    if not (path := spec.data.item_table):
        return None
    return read_table(path, spec.data.encoding, "data.item_table").without_blank_rows()


def _read_items(spec: Spec, layout: Layout, finder: ItemFinder, traits: list[str]) -> list[Item]:
    rules = spec.data
    selected = [finder.select(spec.traits[t].items or [], f"traits.{t}.items") for t in traits]
    names = [name for group in selected for name in group]
    _require_only_items(spec, names)
    models = finder.apply(spec.item_model, names, "item_model")
    if uncovered := [name for name in names if name not in models]:
        raise InputError(
            f"item_model: no rule covers {listing(uncovered)}. Add one; a rule without `items` "
            "covers all the rest."
        )
    keys = finder.answer_keys()
    declared = {
        n: r.codes for n, r in finder.apply(rules.categories, names, "data.categories").items()
    }
    declared |= dict.fromkeys(keys, range(2))
    reverse = finder.select(rules.reverse, "data.reverse") if rules.reverse else []

    items = []
    for index, (trait, group) in enumerate(zip(traits, selected, strict=True)):
        key = f"traits.{trait}.items"
        columns = [read_codes(n, layout.answers(n, key), keys.get(n), rules, key) for n in group]
        if len(group) < 2 and np.bincount(layout.person[columns[0].answers.rows]).max() < 2:
            raise InputError(f"{key}: one item, '{group[0]}', cannot measure a trait. Add more.")
        scales = declared | infer_scales([c for c in columns if c.name not in declared])
        for column in columns:
            name = column.name
            if len(scales[name]) > MAX_CATEGORIES:
                raise InputError(
                    f"{key}: '{name}' has {len(scales[name])} categories; the limit is "
                    f"{MAX_CATEGORIES}. Leave it out, or merge some under `data.recode`."
                )
            model = models[name].model
            items.append(
                Item(column, index, model, scales[name], name in declared, name in reverse)
            )
    return items


def _require_only_items(spec: Spec, names: list[str]) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"traits: {listing(twice)} listed more than once. An item has one trait.")
    others = [spec.data.id, *spec.covariates]
    for level in spec.clusters.values():
        others += [*level.id, *level.covariates]
    if both := [name for name in names if name in others and not spec.data.long]:
        raise InputError(
            f"traits: {listing(both)} selected as an item, but also an id or a covariate. "
            "Narrow the selection."
        )
