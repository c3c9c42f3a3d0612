"""Predictors as centred design matrices."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.errors import InputError, listing

MAX_COLUMNS = 500


@dataclass(frozen=True)
class Design:
    names: list[str]
    matrix: Floats
    """One row per person or cluster; each column has mean 0 over persons."""
    units: Floats
    """How many of the user's units make one unit of each column."""
    centres: Floats
    """What was subtracted, in the user's units."""
    row_of_person: Ints
    factors: tuple[tuple[int, int], ...] = ()
    """If the columns are products: the two covariates of each, counted through all designs."""

    @property
    def per_person(self) -> Floats:
        return self.matrix[self.row_of_person]


def make_design(columns: Mapping[str, Floats], row_of_person: Ints) -> Design:
    """Centres each column, and divides by its SD, or by the gap if it has only two values.
    A missing value takes the mean."""
    if len(columns) > MAX_COLUMNS:
        raise InputError(
            f"The covariates and their categories come to {len(columns):,} effects on each trait; "
            f"the limit is {MAX_COLUMNS}."
        )
    matrix = np.empty((row_of_person.max() + 1, len(columns)))
    units, centres = np.empty((2, len(columns)))
    for k, (name, values) in enumerate(columns.items()):
        known = (per_person := values[row_of_person])[~np.isnan(per_person)]
        if np.ptp(known) <= 1e-12 * np.abs(known).max():
            raise InputError(f"The covariate '{name}' is the same in every row. Leave it out.")
        units[k] = np.ptp(known) if len(np.unique(known)) == 2 else known.std()
        centres[k] = known.mean()
        matrix[:, k] = np.nan_to_num(values - centres[k]) / units[k]
    return Design(list(columns), matrix, units, centres, row_of_person)


def dependent_columns(matrix: Floats) -> Ints:
    """Those that follow from the ones before them. Only the first is certain to."""
    # The diagonal holds what each column adds to those before it.
    added = np.zeros(matrix.shape[1])
    added[: len(matrix)] = np.abs(np.linalg.qr(matrix, mode="r").diagonal())
    return np.flatnonzero(added <= 1e-7 * np.linalg.norm(matrix, axis=0))


def require_independent(names: list[str], per_person: Floats) -> None:
    if len(tied := dependent_columns(per_person)):
        raise InputError(
            f"The covariate '{names[tied[0]]}' follows exactly from {listing(names[: tied[0]])}, "
            "so their effects cannot be told apart. Remove one."
        )
