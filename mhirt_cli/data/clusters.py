"""Which cluster each person belongs to, and each cluster's row in a file of its own."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Ints
from mhirt_cli.data.layout import grouped, joined, require_one_case
from mhirt_cli.data.table import FILE_COLUMN, Table
from mhirt_cli.errors import InputError, listing
from mhirt_cli.spec.clusters import Cluster


@dataclass(frozen=True)
class Clusters:
    name: str
    ids: pd.DataFrame
    """The id columns, one row per cluster, in order of first appearance."""
    of_person: Ints
    suffix: str = ""
    """Ends the names of this level's BUGS variables: blank for the lowest, then _2, _3."""

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def labels(self) -> list[str]:
        return joined(self.ids)

    @cached_property
    def first_person(self) -> Ints:
        return np.unique(self.of_person, return_index=True)[1]

    def rows_in(self, table: Table) -> Ints:
        """Each cluster's row in a file with the same id columns, or -1."""
        key = f"clusters.{self.name}.file"
        theirs = joined(table.ids(list(self.ids.columns), key, unique=True))
        require_one_case(table, self.ids.columns[-1], np.arange(len(theirs)), theirs, self.name)
        if ((rows := self.places_among(theirs, table.name, key)) < 0).all():
            raise InputError(
                f"{key}: no id in {table.name} ({listing(theirs, 3)}) is among the data's "
                f"({listing(self.labels, 3)})."
            )
        return rows

    def places_among(self, theirs: list[str], owner: str, key: str) -> Ints:
        row_of = {label.casefold(): row for row, label in enumerate(theirs)}
        rows = np.array([row_of.get(label.casefold(), -1) for label in self.labels])
        # Such a cluster is not absent, so it must never be dropped as if it were.
        plain = {_plain(label): label for label in theirs}
        for label in (self.labels[k] for k in np.flatnonzero(rows < 0)):
            if other := plain.get(_plain(label)):
                raise InputError(
                    f"{key}: the data have {self.name} '{label}' where {owner} has "
                    f"'{other}'. Ids are text: spell them alike."
                )
        return rows


def read_clusters(table: Table, name: str, level: Cluster) -> Clusters:
    key = f"clusters.{name}.id"
    of_person, ids = grouped(table.ids(level.id, key))
    clusters = Clusters(name, ids, of_person)
    require_one_case(table, level.id[-1], of_person, clusters.labels, name)
    if not 1 < len(clusters) < len(table):
        raise InputError(
            f"{key}: {len(table)} persons fall into {len(clusters)} cluster(s). Name the column "
            "that tells two or more groups of persons apart."
        )
    first = clusters.first_person[of_person]
    elsewhere = np.flatnonzero(table.sheet_of_row != table.sheet_of_row[first])
    if len(elsewhere) and not level.spans_files:
        row = elsewhere[0]
        raise InputError(
            f"{table.place(row)} has the {name} {clusters.labels[of_person[row]]}, and so has "
            f"{table.line(first[row])}. If each file counts afresh, set {key} to "
            f"[{FILE_COLUMN}, {', '.join(level.id)}]; if they are one, add `spans_files: true`."
        )
    return clusters


def nested(levels: list[Clusters], table: Table) -> list[Clusters]:
    """From the lowest level up. `table` has a row for each person."""
    levels = sorted(levels, key=len, reverse=True)
    for lower, upper in pairwise(levels):
        first = lower.first_person[lower.of_person]
        if len(rows := np.flatnonzero(upper.of_person != upper.of_person[first])):
            one, other = (upper.labels[upper.of_person[row]] for row in (rows[0], first[rows[0]]))
            columns = ", ".join(dict.fromkeys([*upper.ids, *lower.ids]))
            raise InputError(
                f"clusters: the {lower.name} {lower.labels[lower.of_person[rows[0]]]} is in the "
                f"{upper.name} {one} in {table.place(rows[0])}, but in {other} in "
                f"{table.line(first[rows[0]])}. Levels must be nested. If ids count afresh in each "
                f"higher cluster, give the lower level the id [{columns}]."
            )
        if len(lower) == len(upper):
            raise InputError(
                f"clusters: each {upper.name} has just one {lower.name}, so their effects cannot "
                "be told apart. Remove one of the two."
            )
    return [replace(level, suffix=f"_{k + 1}" if k else "") for k, level in enumerate(levels)]


def _plain(label: str) -> str:
    return "/".join(part.lstrip("0").removesuffix(".0") for part in label.split("/"))
