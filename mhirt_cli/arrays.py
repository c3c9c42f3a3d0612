"""Array types and the grouped sums that most statistics here are made of."""

import numpy as np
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
