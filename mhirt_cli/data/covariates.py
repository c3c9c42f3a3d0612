"""The covariates of persons and of clusters, and what the spec says to do where one is missing."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from mhirt_cli.arrays import Bools, Floats, Ints, group_means
from mhirt_cli.data.clusters import Clusters
from mhirt_cli.data.table import Table
from mhirt_cli.data.variables import Known, read_variable
from mhirt_cli.errors import InputError
from mhirt_cli.spec.covariates import Covariate, PersonCovariate
from mhirt_cli.spec.schema import Spec


@dataclass(frozen=True)
class Reading:
    """One covariate of the spec, before anything is done about its missing values."""

    name: str
    options: Covariate
    columns: dict[str, Floats]
    """A value for each person, or for each cluster."""
    of_person: Ints
    """Each person's row in them."""
    absence: Callable[[int], str]
    """Says where a row lacks its value."""
    summary: str
    known: Known
    cluster_means: dict[str, Floats] = field(default_factory=dict)
    """Those that were subtracted from the columns."""

    @property
    def missing_rows(self) -> Bools:
        return np.isnan(next(iter(self.columns.values())))

    @property
    def missing(self) -> Bools:
        """By person."""
        return self.missing_rows[self.of_person]


def person_covariate(
    table: Table,
    name: str,
    options: PersonCovariate,
    clusters: Clusters | None,
    known: Known | None = None,
) -> Reading:
    columns, summary, known = read_variable(table, name, options, "covariates", known=known)
    means = {}
    if clusters and options.centre == "cluster":
        for label, values in columns.items():
            means[label] = cluster_means(values, clusters)
            columns[label] = values - means[label][clusters.of_person]
            if np.nanmax(np.abs(columns[label])) <= 1e-12 * np.nanmax(np.abs(values)):
                raise InputError(
                    f"covariates: '{label}' does not vary within any {clusters.name}, so "
                    f"`centre: cluster` leaves nothing. Move it to clusters.{clusters.name}."
                )

    def absence(row: int) -> str:
        return f"{table.where(name, row)} is missing"

    return Reading(name, options, columns, np.arange(len(table)), absence, summary, known, means)


def source_column(covariate: str, *tables: Table | None) -> str:
    """The column behind a cluster covariate, which may be mean(COLUMN)."""
    averaged = re.fullmatch(r"mean\((.+)\)", covariate)
    literal = any(table and table.has(covariate) for table in tables)
    return averaged[1].strip() if averaged and not literal else covariate


def cluster_covariate(
    table: Table,
    name: str,
    options: Covariate,
    clusters: Clusters,
    own: Table | None,
    rows: Ints,
    known: Known | None = None,
) -> Reading:
    """`own` is the clusters' file, if they have one, and `rows` their places in it."""
    key, source = f"clusters.{clusters.name}.covariates", source_column(name, table, own)
    in_own = own if own and source == name and (own.has(name) or not table.has(name)) else None

    def absence(k: int) -> str:
        cluster = f"{clusters.name} {clusters.labels[k]}"
        if source != name:
            return f"{key}: {name} has no values to average in {cluster}"
        if in_own and rows[k] < 0:
            return f"{key}: {in_own.name} has no row for {cluster}, so its {name} is missing"
        where = (
            in_own.where(name, rows[k]) if in_own else table.where(name, clusters.first_person[k])
        )
        return f"{where} is missing"

    reading, columns = partial(read_variable, options=options, key=key, known=known), {}
    if in_own:
        read, summary, learnt = reading(in_own.rows(rows[rows >= 0]), name)
        for label, values in read.items():
            columns[label] = np.full(len(rows), np.nan)
            columns[label][rows >= 0] = values
    if source != name:
        read, summary, learnt = reading(table, source)
        columns = {f"mean({label})": cluster_means(v, clusters) for label, v in read.items()}
    elif table.has(name) or not in_own:
        read, summary, learnt = reading(table, name)
        found = {label: _cluster_values(table, name, v, clusters) for label, v in read.items()}
        if in_own and not np.array_equal([*found.values()], [*columns.values()], equal_nan=True):
            raise InputError(
                f"{key}: {table.name} and {in_own.name} both have '{name}', with different "
                "values. Rename it in one."
            )
        columns = found
    return Reading(name, options, columns, clusters.of_person, absence, summary, learnt)


def qualified(reading: Reading, level: str, spec: Spec) -> Reading:
    """One that two levels list, such as mean(ses), has its level's name in its labels."""
    if sum(reading.name in own.covariates for own in spec.clusters.values()) < 2:
        return reading
    return replace(reading, columns={f"{level}.{n}": own for n, own in reading.columns.items()})


def cluster_means(values: Floats, clusters: Clusters) -> Floats:
    known = ~np.isnan(values)
    means = group_means(values[known], clusters.of_person[known], len(clusters))
    return np.where(np.bincount(clusters.of_person, known) > 0, means, np.nan)


def _cluster_values(table: Table, name: str, values: Floats, clusters: Clusters) -> Floats:
    first = clusters.first_person[clusters.of_person]
    if len(rows := np.flatnonzero(~np.isclose(values, values[first], 0, 0, equal_nan=True))):
        raise InputError(
            f"{table.where(name, rows[0])} differs from {table.line(first[rows[0]])} in the same "
            f"{clusters.name}, {clusters.labels[clusters.of_person[rows[0]]]}. A cluster covariate "
            f"has one value per cluster: use mean({name}), move it to `covariates`, or check that "
            "the cluster id is unique."
        )
    return values[clusters.first_person]
