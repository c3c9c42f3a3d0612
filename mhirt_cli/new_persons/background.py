"""New persons' clusters and covariates, on the fit's own origins and units.

A cluster that the fit knew keeps the covariates and the means that it had there.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Bools, Floats, Ints, Values
from mhirt_cli.data.clusters import Clusters
from mhirt_cli.data.covariates import (
    Reading,
    cluster_covariate,
    cluster_means,
    person_covariate,
    qualified,
    source_column,
)
from mhirt_cli.data.interactions import products
from mhirt_cli.data.layout import Layout, grouped, require_one_case
from mhirt_cli.data.sample import refuse_missing
from mhirt_cli.data.table import Table
from mhirt_cli.errors import InputError
from mhirt_cli.run.precedent import KnownDesign, KnownLevel
from mhirt_cli.run.saved import Run
from mhirt_cli.spec.schema import Spec


@dataclass(frozen=True)
class Background:
    layout: Layout
    data: Values
    """For the model. New clusters follow all those of the fit."""
    in_new_cluster: Bools


def read_background(run: Run, spec: Spec, layout: Layout, own: Table | None) -> Background:
    """`own` is a file of the new clusters."""
    precedent = run.precedent
    # Dropping persons changes their clusters' means, so the rest are read again.
    while True:
        numbers = _clusters(run, spec, layout)
        readings, dropped = _readings(run, spec, layout, numbers, own)
        if not dropped.any():
            break
        if dropped.all():
            raise InputError("Every new person lacks a covariate, so none would be left.")
        layout = layout.without(dropped)
    data, rows = dict[str, Floats](), {"W": np.arange(len(layout.kept))}
    for level, cluster in zip(precedent.levels, numbers, strict=False):
        data[f"cluster{level.suffix}"], rows[f"Z{level.suffix}"] = (
            cluster.astype(float) + 1,
            cluster,
        )
        data[f"G{level.suffix}"] = np.array(max(cluster.max() + 1.0, len(level.labels)))
    for key, design in precedent.designs.items():
        parts = [] if key == "W" else [run.fitted.data[key]]
        data[key] = np.vstack(parts + ([_matrix(design, readings[key])] if readings[key] else []))
    if precedent.factors or precedent.groups:
        covariates = np.hstack([data[key][rows[key]] for key in precedent.designs])
        data |= {"X": products(covariates, precedent.factors)} if precedent.factors else {}
        data |= {"D": covariates[:, precedent.groups]} if precedent.groups else {}
    in_new = numbers[0] >= len(precedent.levels[0].labels) if numbers else dropped
    return Background(layout, data, in_new)


def _readings(
    run: Run, spec: Spec, layout: Layout, numbers: list[Ints], own: Table | None
) -> tuple[dict[str, list[Reading]], Bools]:
    """The covariates of persons and of new clusters, and who is to be dropped for lack of one."""
    readings = {"W": _of_persons(run, spec, layout, numbers)}
    whose: dict[str, Bools | slice] = {"W": slice(None)}
    for level, cluster in zip(run.precedent.levels, numbers, strict=False):
        whose[key := f"Z{level.suffix}"] = fresh = cluster >= len(level.labels)
        readings[key] = (
            _of_clusters(run, spec, level, layout.without(~fresh), own) if fresh.any() else []
        )
    dropped = np.zeros(len(layout.kept), dtype=bool)
    for key, reading in ((k, r) for k, found in readings.items() for r in found):
        policy = reading.options.if_missing or spec.data.if_missing
        if policy == "stop" and reading.missing.any():
            refuse_missing(reading)
        dropped[whose[key]] |= reading.missing & (policy == "drop")
    return readings, dropped


def _grouped(spec: Spec, level: KnownLevel, layout: Layout) -> Clusters:
    columns, key = spec.clusters[level.name].id, f"clusters.{level.name}.id"
    of_person, ids = grouped(layout.persons(columns, key).ids(columns, key))
    return Clusters(level.name, ids, of_person)


def _clusters(run: Run, spec: Spec, layout: Layout) -> list[Ints]:
    """Each person's at each level, if the model has any use for them."""
    levels, found = run.precedent.levels, []
    centred = any(options.centre == "cluster" for options in spec.covariates.values())
    if not centred and all(f"cluster{level.suffix}" not in run.fitted.data for level in levels):
        return []
    for level in levels:
        clusters, key = _grouped(spec, level, layout), f"clusters.{level.name}.id"
        table = layout.persons(clusters.ids.columns, "clusters")
        require_one_case(
            table, clusters.ids.columns[-1], clusters.of_person, clusters.labels, level.name
        )
        number = clusters.places_among(level.labels, "the fit", key)
        number[number < 0] = len(level.labels) + np.arange((number < 0).sum())
        found.append(number[clusters.of_person])
    for (lower, ours), (upper, theirs) in pairwise(zip(levels, found, strict=True)):
        pairs = pd.Series([*upper.of_person, *theirs]).groupby(np.append(lower.of_person, ours))
        if (astray := (pairs.transform("first")[-len(ours) :] != theirs).to_numpy()).any():
            clusters = _grouped(spec, lower, layout)
            raise InputError(
                f"The {lower.name} {clusters.labels[clusters.of_person[astray.argmax()]]} is in "
                f"more than one {upper.name}, counting the fit's data. Give a new one a new id."
            )
    return found


def _of_persons(run: Run, spec: Spec, layout: Layout, numbers: list[Ints]) -> list[Reading]:
    table, readings = layout.persons(spec.covariates, "covariates"), []
    for name, options in spec.covariates.items():
        known = run.precedent.designs["W"].covariates[name]
        reading = person_covariate(table, name, options, None, known.values)
        columns = dict(reading.columns)
        for label, earlier in known.cluster_means.items():
            clusters, cluster = _grouped(spec, run.precedent.levels[0], layout), numbers[0]
            theirs = np.append(np.array(earlier, float), np.nan)[np.minimum(cluster, len(earlier))]
            ours = cluster_means(columns[label], clusters)[clusters.of_person]
            columns[label] = columns[label] - np.where(np.isnan(theirs), ours, theirs)
        readings.append(replace(reading, columns=columns))
    return readings


def _of_clusters(
    run: Run, spec: Spec, level: KnownLevel, layout: Layout, file: Table | None
) -> list[Reading]:
    """With several levels, the file is of the lowest whose ids it has."""
    clusters, covariates = _grouped(spec, level, layout), spec.clusters[level.name].covariates
    levels = run.precedent.levels
    named = (x for x in levels if file and all(map(file.has, spec.clusters[x.name].id)))
    own = file if next(named, levels[0]) is level else None
    sources = [source_column(name, layout.table, own) for name in covariates]
    if absent := [name for name in sources if not (own or layout.table.has(name))]:
        raise InputError(
            f"The fit did not know the {clusters.name} {clusters.labels[0]}, so it needs its "
            f"{absent[0]}. Add that column, or name a file of the new clusters with --clusters."
        )
    table = layout.persons(filter(layout.table.has, sources), f"clusters.{clusters.name}")
    rows = clusters.rows_in(own) if own and covariates else np.zeros(0, np.intp)
    known = run.precedent.designs[f"Z{level.suffix}"].covariates if covariates else {}
    return [
        qualified(
            cluster_covariate(table, name, options, clusters, own, rows, known[name].values),
            level.name,
            spec,
        )
        for name, options in covariates.items()
    ]


def _matrix(design: KnownDesign, readings: list[Reading]) -> Floats:
    columns = {label: values for reading in readings for label, values in reading.columns.items()}
    for reading in readings:
        missing = reading.missing_rows
        indicator = design.covariates[reading.name].indicator
        marked = columns.setdefault(indicator, missing.astype(float)) if indicator else 0
        if np.any(missing != marked):
            raise InputError(
                f"The fit has no effect for lacking just what some new persons lack, as in "
                f"{reading.name}. Fill it in, leave them out, or fit all the data together."
            )
    matrix = np.column_stack([columns[name] for name in design.names])
    return np.nan_to_num(matrix - design.centres) / design.units
