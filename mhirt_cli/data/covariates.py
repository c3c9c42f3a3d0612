"""Covariates as centred design matrices, at the person and the cluster level."""

import re
from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Floats, Ints, group_means
from mhirt_cli.data.clusters import Clusters
from mhirt_cli.data.table import BLANKS, Table
from mhirt_cli.errors import InputError, listing
from mhirt_cli.spec.fields import as_number
from mhirt_cli.spec.schema import Covariate

MAX_LEVELS = 50


@dataclass(frozen=True)
class Design:
    names: list[str]
    matrix: Floats
    """One row per person or cluster; each column has mean 0 over persons."""
    units: Floats
    """How many of the user's units make one unit of each column."""


def design_of(table: Table, covariates: dict[str, Covariate], key: str = "covariates") -> Design:
    """One row for each row of the table."""
    columns: dict[str, Floats] = {}
    for name, options in covariates.items():
        columns |= read_complete(table, name, options, key)
    return _standardised(columns, np.arange(len(table)))


def source_column(covariate: str, table: Table) -> str:
    """The column behind a cluster covariate, which may be mean(COLUMN)."""
    averaged = None if covariate in table.columns else re.fullmatch(r"mean\((.+)\)", covariate)
    return averaged[1].strip() if averaged else covariate


def cluster_design(table: Table, covariates: dict[str, Covariate], clusters: Clusters) -> Design:
    key = f"clusters.{clusters.name}.covariates"
    columns: dict[str, Floats] = {}
    for name, options in covariates.items():
        source = source_column(name, table)
        averaged = source != name
        for label, values in (_read if averaged else read_complete)(
            table, source, options, key
        ).items():
            if averaged:
                columns[f"mean({label})"] = _cluster_means(values, clusters, f"{key}: {name}")
            else:
                columns[label] = _cluster_values(table, name, values, clusters)
    return _standardised(columns, clusters.of_person)


def require_independent(names: list[str], per_person: Floats) -> None:
    for count in range(2, len(names) + 1):
        if np.linalg.matrix_rank(per_person[:, :count], rtol=1e-7) < count:
            raise InputError(
                f"The covariate '{names[count - 1]}' follows exactly from "
                f"{listing(names[: count - 1])}, so their effects cannot be told apart. Remove one."
            )


def _read(table: Table, name: str, options: Covariate, key: str) -> dict[str, Floats]:
    """A numeric column as it is, or one indicator for each level but the reference."""
    positions, values = table.distinct(name, key)
    missing = np.array([v in BLANKS or any(c.matches(v) for c in options.missing) for v in values])
    present = [value for value, absent in zip(values, missing, strict=True) if not absent]
    words = [value for value in present if as_number(value) is None]
    if options.reference is None and not words:
        numbers = np.array([as_number(value) for value in values], dtype=np.float64)
        return {name: np.where(missing, np.nan, numbers)[positions]}
    if options.reference is None and len(words) < len(present):
        row = int((positions == values.index(words[0])).argmax())
        raise InputError(
            f"{table.where(name, row)} holds '{words[0]}' among numbers. Correct it, or, if the "
            f"values are categories, name one as `{key}: {{{name}: {{reference: ...}}}}`."
        )
    levels = [_level(value) for value in values]
    spellings = {_level(value): value for value in reversed(present)}
    reference = _level(options.reference.text) if options.reference else min(spellings)
    if reference not in spellings or not 2 <= len(spellings) <= MAX_LEVELS:
        raise InputError(
            f"{key}: the categories of '{name}' are {listing(sorted(spellings.values()))}. It "
            f"needs 2 to {MAX_LEVELS} categories, and its `reference` must be one of them."
        )
    return {
        f"{name}={spellings[level]}": np.where(missing, np.nan, np.equal(levels, level))[positions]
        for level in sorted(spellings.keys() - {reference})
    }


def _level(value: str) -> str:
    number = as_number(value)
    return value.casefold() if number is None else f"{number:.15g}"


def read_complete(table: Table, name: str, options: Covariate, key: str) -> dict[str, Floats]:
    columns = _read(table, name, options, key)
    if len(rows := np.flatnonzero(np.isnan(next(iter(columns.values()))))):
        raise InputError(
            f"{table.where(name, rows[0])} is missing ({len(rows)} of {len(table)} rows are). "
            f"{key} needs a value in every row: fill them in, remove those rows, or leave the "
            "column out."
        )
    return columns


def _cluster_means(values: Floats, clusters: Clusters, key: str) -> Floats:
    known = ~np.isnan(values)
    if len(empty := np.setdiff1d(clusters.of_person, clusters.of_person[known])):
        raise InputError(
            f"{key} has no values to average in {clusters.name} {clusters.labels[empty[0]]}. "
            "Fill them in, remove that cluster, or leave the covariate out."
        )
    return group_means(values[known], clusters.of_person[known], len(clusters))


def _cluster_values(table: Table, name: str, values: Floats, clusters: Clusters) -> Floats:
    first_rows = np.unique(clusters.of_person, return_index=True)[1]
    if len(rows := np.flatnonzero(values != values[first_rows][clusters.of_person])):
        cluster = clusters.of_person[rows[0]]
        raise InputError(
            f"{table.where(name, rows[0])} differs from line "
            f"{table.cells.index[first_rows[cluster]]} in the same {clusters.name}, "
            f"{clusters.labels[cluster]}. A cluster covariate has one value per cluster: use "
            f"mean({name}), move it to `covariates`, or check that the cluster id is unique."
        )
    return values[first_rows]


def _standardised(columns: dict[str, Floats], row_of_person: Ints) -> Design:
    """Centre each column, and divide by its SD, or by the gap if it has only two values."""
    matrix = np.empty((row_of_person.max() + 1, len(columns)))
    units = np.empty(len(columns))
    for k, (name, values) in enumerate(columns.items()):
        per_person = values[row_of_person]
        if np.ptp(values) <= 1e-12 * np.abs(values).max():
            raise InputError(f"The covariate '{name}' is the same in every row. Leave it out.")
        units[k] = np.ptp(values) if len(np.unique(values)) == 2 else per_person.std()
        matrix[:, k] = (values - per_person.mean()) / units[k]
    return Design(list(columns), matrix, units)
