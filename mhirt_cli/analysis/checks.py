"""A statistic of the data held against its replicates."""

from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Floats

TAIL = 0.025


@dataclass(frozen=True)
class Check:
    statistic: str
    of: str
    observed: Floats
    """One value, or one for each replicate if it depends on the draw."""
    replicated: Floats
    saturated: bool = False
    """The model can reproduce this statistic whatever the data, so it tests nothing."""
    one_sided: bool = False
    """Whether only data that are further off than the replicates count against the model."""

    @property
    def p(self) -> float:
        return float(np.mean(self.replicated >= self.observed))

    @property
    def misfit(self) -> bool:
        too_close = self.p > 1 - TAIL and not self.one_sided
        return not self.saturated and (self.p < TAIL or too_close)

    @property
    def summary(self) -> dict[str, object]:
        means = {
            "observed": float(self.observed.mean()),
            "replicated": float(self.replicated.mean()),
        }
        flags = {"saturated": self.saturated, "misfit": self.misfit}
        return {"statistic": self.statistic, "of": self.of, "p": self.p} | means | flags


def standardised(values: Floats) -> Floats:
    """Each column in its own SDs. The data's row counts like any other, so that it is exchangeable
    with the replicates' rows. A column that varies only by rounding stays near 0."""
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-4)


def worst_of(statistic: str, of: str, sizes: Floats) -> tuple[Check, list[bool]]:
    """For the data's row and then the replicates', with a column for each of many things tested:
    the check of the largest, and which things stand out even among so many."""
    largest = sizes.max(axis=1)
    beaten = (largest[1:, None] >= sizes[0]).mean(axis=0)
    return Check(statistic, of, largest[:1], largest[1:], one_sided=True), (beaten < TAIL).tolist()
