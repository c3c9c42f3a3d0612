"""New persons' clusters and covariates, on the fit's own origins and units.

A cluster that the fit knew keeps the covariates and the means that it had there.
"""

from dataclasses import dataclass, replace

import numpy as np

from mhirt_cli.arrays import Bools, Floats, Ints, Values
from mhirt_cli.data.clusters import Clusters
from mhirt_cli.data.covariates import (
    Reading,
    cluster_covariate,
    cluster_means,
    person_covariate,
    source_column,
)
from mhirt_cli.data.layout import Layout, grouped, require_one_case
from mhirt_cli.data.sample import refuse_missing
from mhirt_cli.data.table import Table
from mhirt_cli.errors import InputError
from mhirt_cli.run.precedent import KnownDesign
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
    while True:
        cluster = _clusters(run, spec, layout)
        fresh = cluster >= max(len(run.precedent.clusters), 1)
        readings = {"W": _of_persons(run, spec, layout, cluster)}
        readings["Z"] = _of_clusters(run, spec, layout.without(~fresh), own) if fresh.any() else []
        dropped = np.zeros(len(cluster), dtype=bool)
        for level, whose in (("W", slice(None)), ("Z", fresh)):
            for reading in (reading for reading in readings[level] if reading.missing.any()):
                policy = reading.options.if_missing or spec.data.if_missing
                if policy == "stop":
                    refuse_missing(reading)
                dropped[whose] |= reading.missing & (policy == "drop")
        if not dropped.any():
            break
        if dropped.all():
            raise InputError("Every new person lacks a covariate, so none would be left.")
        layout = layout.without(dropped)
    data = {
        "cluster": cluster + 1.0,
        "G": np.array(max(cluster.max() + 1.0, len(run.precedent.clusters))),
    }
    for level, design in run.precedent.designs.items():
        parts = [run.fitted.data["Z"]] if level == "Z" else []
        parts += [_matrix(design, readings[level])] if readings[level] else []
        data[level] = np.vstack(parts)
    return Background(layout, data, fresh)


def _grouped(spec: Spec, layout: Layout) -> Clusters:
    ((name, level),) = spec.clusters.items()
    key = f"clusters.{name}.id"
    of_person, ids = grouped(layout.persons(level.id, key).ids(level.id, key))
    return Clusters(name, ids, of_person)


def _clusters(run: Run, spec: Spec, layout: Layout) -> Ints:
    """Each person's, if the model has any use for them."""
    if "cluster" not in run.fitted.data and all(
        c.centre == "grand" for c in spec.covariates.values()
    ):
        return np.zeros(len(layout.kept), dtype=np.intp)
    clusters, known = _grouped(spec, layout), run.precedent.clusters
    require_one_case(
        layout.persons(clusters.ids.columns, "clusters"),
        clusters.ids.columns[-1],
        clusters.of_person,
        clusters.labels,
        clusters.name,
    )
    number = clusters.places_among(known, "the fit", f"clusters.{clusters.name}.id")
    number[number < 0] = len(known) + np.arange((number < 0).sum())
    return number[clusters.of_person]


def _of_persons(run: Run, spec: Spec, layout: Layout, cluster: Ints) -> list[Reading]:
    table, readings = layout.persons(spec.covariates, "covariates"), []
    for name, options in spec.covariates.items():
        known = run.precedent.designs["W"].covariates[name]
        reading = person_covariate(table, name, options, None, known.values)
        columns = dict(reading.columns)
        for label, earlier in known.cluster_means.items():
            clusters = _grouped(spec, layout)
            theirs = np.append(np.array(earlier, float), np.nan)[np.minimum(cluster, len(earlier))]
            ours = cluster_means(columns[label], clusters)[clusters.of_person]
            columns[label] = columns[label] - np.where(np.isnan(theirs), ours, theirs)
        readings.append(replace(reading, columns=columns))
    return readings


def _of_clusters(run: Run, spec: Spec, layout: Layout, own: Table | None) -> list[Reading]:
    assert spec.cluster
    clusters, covariates = _grouped(spec, layout), spec.cluster.covariates
    sources = [source_column(name, layout.table, own) for name in covariates]
    if absent := [name for name in sources if not (own or layout.table.has(name))]:
        raise InputError(
            f"The fit did not know the {clusters.name} {clusters.labels[0]}, so it needs its "
            f"{absent[0]}. Add that column, or name a file of the new clusters with --clusters."
        )
    table = layout.persons(filter(layout.table.has, sources), f"clusters.{clusters.name}")
    rows = clusters.rows_in(own) if own and covariates else np.zeros(0, np.intp)
    known = run.precedent.designs["Z"].covariates if covariates else {}
    return [
        cluster_covariate(table, name, options, clusters, own, rows, known[name].values)
        for name, options in covariates.items()
    ]


def _matrix(design: KnownDesign, readings: list[Reading]) -> Floats:
    columns = {label: values for reading in readings for label, values in reading.columns.items()}
    for reading in readings:
        missing = np.isnan(next(iter(reading.columns.values())))
        indicator = design.covariates[reading.name].indicator
        unlike = missing != (columns.setdefault(indicator, missing * 1.0) if indicator else 0)
        if unlike.any():
            raise InputError(
                f"The fit has no effect for lacking just what some new persons lack, as in "
                f"{reading.name}. Fill it in, leave them out, or fit all the data together."
            )
    matrix = np.column_stack([columns[name] for name in design.names])
    return np.nan_to_num(matrix - design.centres) / design.units
