"""Array types and the grouped sums that most statistics here are made of."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.intp]
type Bools = NDArray[np.bool_]
type Values = dict[str, Floats]
"""BUGS variables by name. Cells that the model does not define are NaN."""


def evenly_spaced(total: int, most: int) -> list[int]:
    """Up to `most` of the positions below `total`, each in the middle of its stretch."""
    count = min(most, total)
    return [(2 * k + 1) * total // (2 * count) for k in range(count)]


def group_sums(values: Floats, group: Ints, count: int) -> Floats:
    """Sum the rows of `values` within each of `count` groups."""
    if values.ndim == 1:
        return np.asarray(np.bincount(group, values, count), dtype=np.float64)
    return np.reshape([group_sums(column, group, count) for column in values.T], (-1, count)).T


def group_means(values: Floats, group: Ints, count: int) -> Floats:
    """Average the rows of `values` within each group; an empty group gives 0."""
    sizes = np.maximum(np.bincount(group, minlength=count), 1)
    return (group_sums(values, group, count).T / sizes).T


def refined_kinds(kind: Ints, *tables: Floats | Ints) -> Ints:
    """Rows stay of one kind if they are equal in these too. Kinds are numbered as they appear."""
    for column in (column for table in tables for column in table.reshape(len(table), -1).T):
        own, distinct = pd.factorize(column, use_na_sentinel=False)
        kind = pd.factorize(kind * len(distinct) + own)[0]
    return kind
