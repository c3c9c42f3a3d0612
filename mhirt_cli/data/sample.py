"""The persons who are modelled, with their clusters and covariates."""

from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.data.clusters import Clusters, nested, read_clusters
from mhirt_cli.data.covariates import (
    Reading,
    cluster_covariate,
    person_covariate,
    qualified,
    source_column,
)
from mhirt_cli.data.designs import Design, make_design
from mhirt_cli.data.layout import Layout, joined
from mhirt_cli.data.table import Table
from mhirt_cli.errors import InputError, each, listing
from mhirt_cli.spec.fields import as_number
from mhirt_cli.spec.schema import Spec


@dataclass(frozen=True)
class Sample:
    layout: Layout
    levels: list[Clusters]
    designs: dict[str, Design]
    readings: dict[str, list[Reading]]
    notes: list[str]


def read_sample(spec: Spec, layout: Layout, cluster_tables: dict[str, Table]) -> Sample:
    notes = []

    def having(policy: str) -> list[Reading]:
        found = (r for readings in by_level.values() for r in readings if r.missing.any())
        return [r for r in found if (r.options.if_missing or spec.data.if_missing) == policy]

    # Dropping persons changes cluster means and categories, so all is then read again.
    while True:
        levels, by_level, unmatched = _read(spec, layout, cluster_tables)
        if not (causes := having("drop")):
            break
        dropped = np.any([reading.missing for reading in causes], axis=0)
        counts = listing(f"{r.name} ({r.missing.sum():,})" for r in causes)
        if dropped.all():
            raise InputError(f"Every person lacks one of {counts}, so none would be left.")
        notes.append(
            f"{dropped.sum():,} of {len(dropped):,} persons are dropped for a missing {counts}: "
            f"{listing(joined(layout.id_columns[dropped]), 5)}."
        )
        layout = layout.without(dropped)
    each(refuse_missing, having("stop"))
    if filled := having("indicator"):
        counts = listing(f"{r.name} ({r.missing.sum():,})" for r in filled)
        notes.append(f"Persons without a value take the mean, and an indicator: {counts}.")
    designs = {level: _design(readings) for level, readings in by_level.items() if readings}
    readings = [reading for own in by_level.values() for reading in own]
    if summaries := dict.fromkeys(reading.summary for reading in readings):
        notes.insert(0, f"As read: {'; '.join(summaries)}.")
    tables = [layout.table, *cluster_tables.values()]
    if labelled := [r.name for r in readings if any(_is_labelled(r, table) for table in tables)]:
        notes.append(
            f"Taken as numbers, though their values have labels: {listing(labelled)}. Give one a "
            "`reference` if it is categorical."
        )
    return Sample(layout, levels, designs, by_level, notes + unmatched)


def _is_labelled(reading: Reading, table: Table) -> bool:
    """With two values, a number and a contrast come to the same."""
    labelled = {as_number(value) for value, _ in table.labels(reading.name)}
    if not labelled or (values := reading.columns.get(reading.name)) is None:
        return False
    return len(labelled & {*np.unique(values)}) > 2


def _read(
    spec: Spec, layout: Layout, files: dict[str, Table]
) -> tuple[list[Clusters], dict[str, list[Reading]], list[str]]:
    levels, of_clusters, notes = [], {}, []
    for name, level in spec.clusters.items():
        own = files.get(name)
        sources = (source_column(covariate, layout.table, own) for covariate in level.covariates)
        columns = [*level.id, *filter(layout.table.has, sources)]
        table = layout.persons(columns, f"clusters.{name}")
        levels.append(clusters := read_clusters(table, name, level))
        rows = clusters.rows_in(own) if own else np.zeros(0, np.intp)
        if own and (spare := len(own) - (rows >= 0).sum()):
            notes.append(f"{spare:,} row(s) of {own.name} match no modelled person's {name}.")
        of_clusters[name] = [
            qualified(cluster_covariate(table, covariate, options, clusters, own, rows), name, spec)
            for covariate, options in level.covariates.items()
        ]
    table = layout.persons(spec.covariates, "covariates")
    levels = nested(levels, table)
    lowest = levels[0] if levels else None
    readings = {"W": each(lambda c: person_covariate(table, *c, lowest), spec.covariates.items())}
    return levels, readings | {f"Z{own.suffix}": of_clusters[own.name] for own in levels}, notes


def refuse_missing(reading: Reading) -> None:
    missing = reading.missing
    raise InputError(
        f"{reading.absence(reading.of_person[missing.argmax()])} (for {missing.sum():,} of "
        f"{len(missing):,} persons). Set `data.if_missing` to drop, which leaves those persons "
        "out, or to indicator, which keeps them with an effect of their own."
    )


def indicator_name(reading: Reading, others: list[Reading]) -> str | None:
    """Covariates that the same persons lack share one indicator."""
    if not (missing := reading.missing).any():
        return None
    return "+".join(r.name for r in others if np.array_equal(r.missing, missing)) + "=missing"


def _design(readings: list[Reading]) -> Design:
    columns = {label: values for reading in readings for label, values in reading.columns.items()}
    indicators: dict[str, Floats] = {}
    for reading in readings:
        if (name := indicator_name(reading, readings)) in columns:
            raise InputError(f"{name} is also a category. List it under that column's `missing`.")
        if name:
            indicators[name] = reading.missing_rows.astype(float)
    return make_design(columns | indicators, readings[0].of_person)
