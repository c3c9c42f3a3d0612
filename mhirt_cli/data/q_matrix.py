"""Which attributes each item needs."""

import numpy as np

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.data.sheet import BLANKS
from mhirt_cli.data.table import Table
from mhirt_cli.errors import InputError
from mhirt_cli.spec.fields import as_number


def read_q_matrix(table: Table, names: list[str], traits: Ints, key: str) -> tuple[Floats, Floats]:
    """A row for each item with the numbers of its attributes, repeated to make the rows equally
    long; and each attribute's trait. All count from 1."""
    matrix = np.empty((len(table), len(names)))
    for k, name in enumerate(names):
        cells = table.column(name, key)
        matrix[:, k] = np.array([0 if text in BLANKS else as_number(text) for text in cells], float)
        if (wrong := ~np.isin(matrix[:, k], (0, 1))).any():
            raise InputError(
                f"{table.where(name, wrong.argmax())} holds '{cells[wrong].iloc[0]}', but {key} "
                "needs 1 where the item needs the attribute, and otherwise 0 or a blank."
            )
        if len(users := np.unique(traits[matrix[:, k] == 1])) != 1:
            whose = "items of several traits need" if len(users) else "no item needs"
            raise InputError(f"{key}: {whose} {name}. Each attribute belongs to one trait.")
        if same := [names[j] for j in range(k) if np.array_equal(matrix[:, j], matrix[:, k])]:
            raise InputError(
                f"The model is not identified: the same items need {same[0]} and {name}, so the "
                f"two cannot be told apart. Keep one of them in {key}."
            )
    if (idle := ~matrix.any(axis=1)).any():
        raise InputError(
            f"{table.place(idle.argmax())}: this item needs none of the attributes in {key}. Give "
            "it one, or another item model."
        )
    needed = [np.resize(np.flatnonzero(row), int(matrix.sum(axis=1).max())) for row in matrix]
    return np.array(needed, float) + 1, traits[matrix.argmax(axis=0)].astype(float) + 1
