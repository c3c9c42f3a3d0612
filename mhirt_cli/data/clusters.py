"""Which cluster each person belongs to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Ints
from mhirt_cli.data.table import Table
from mhirt_cli.errors import InputError


@dataclass(frozen=True)
class Clusters:
    name: str
    ids: pd.DataFrame
    """The id columns, one row per cluster, in order of first appearance."""
    of_person: Ints

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def labels(self) -> list[str]:
        return ["/".join(row) for row in self.ids.to_numpy()]


def read_clusters(table: Table, name: str, id_columns: list[str]) -> Clusters:
    key = f"clusters.{name}.id"
    ids = pd.DataFrame({column: table.complete_column(column, key) for column in id_columns})
    for column in id_columns:
        if (unknown := (ids[column] == "NA").to_numpy()).any():
            raise InputError(
                f"{table.where(column, int(unknown.argmax()))} is NA. {key} needs it in every "
                "row. If NA is a real id, such as a country code, spell it out."
            )
    of_person = np.asarray(ids.groupby(list(ids.columns), sort=False).ngroup(), dtype=np.intp)
    clusters = Clusters(name, ids.drop_duplicates().reset_index(drop=True), of_person)
    if not 1 < len(clusters) < len(table):
        raise InputError(
            f"{key}: {len(table)} persons fall into {len(clusters)} cluster(s). Name the column "
            "that tells two or more groups of persons apart."
        )
    return clusters
