"""Roughly where the persons lie on the anchored scale, for the starting values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from mhirt_cli.arrays import Floats, Values, group_sums
from mhirt_cli.model.anchoring.names import ANCHORED, MEAN, SD
from mhirt_cli.model.build import Model
from mhirt_cli.model.quantities import trait_of_rows

_NUDGE = 0.1
_DAMPING = 0.05
_TETHER = 0.2
"""Holds the SD near its first value where the fixed items say little, or it would run away."""
_LONGEST_STEPS = np.array([1, 0.4])
"""Of the mean in SDs, and of the SD's logarithm."""


@dataclass(frozen=True)
class Frame:
    """Each trait's mean and SD: 0 and 1 without fixed items."""

    model: Model
    mean: Floats
    sd: Floats

    @classmethod
    def first(cls, model: Model) -> Self:
        """Among the fixed items, and as wide as their slopes suggest."""
        mean, sd = np.zeros(model.structure.trait_count), np.ones(model.structure.trait_count)
        for v in range(len(mean)) if model.anchors else ():
            assert model.anchors
            places, slopes = (model.anchors.with_role(v, role) for role in ("location", "scale"))
            mean[v] = np.median(places) if len(places) else 0
            spread = places.std() if len(places) else 0
            sd[v] = max(1 / np.abs(slopes).mean(), spread / 2) if slopes.any() else spread or 1
        return cls(model, mean, sd)

    def traits(self, standardised: Floats) -> Values:
        """What the items read."""
        if not self.model.anchors:
            return {"theta1": standardised}
        return {ANCHORED["theta1"]: self.mean + self.sd * standardised}

    def placed(self, standardised: Values) -> Values:
        """Parameters for a standardised trait, put on this scale."""
        if not self.model.anchors:
            return standardised
        return self._moved(standardised, self.mean, self.sd) | {MEAN: self.mean, SD: self.sd}

    def standardised(self, values: Values) -> Values:
        return self._moved(values, -self.mean / self.sd, 1 / self.sd)

    def in_theta1(self, values: Values) -> tuple[Floats, Floats]:
        """Its origin and unit, which are not 0 and 1 if the spec fixes another mean or SD."""
        if not self.model.anchors:
            return self.mean, self.sd
        link = self.model.program.evaluate(values, [MEAN, SD])
        return (self.mean - link[MEAN]) / link[SD], self.sd / link[SD]

    def improved(self, misfit: Callable[["Frame"], Floats]) -> "Frame":
        """A Gauss-Newton step on the items' rows of `misfit`. Free items move with the frame, so
        only the fixed ones count."""
        if not self.model.anchors:
            return self
        here, count = misfit(self), len(self.mean)
        slopes = np.stack([misfit(self._stepped(*step)) - here for step in _NUDGE * np.eye(2)], 1)
        rows = np.concatenate([slopes / _NUDGE, here[:, None]], axis=1)
        products = (rows[:, :2] @ rows.mT).reshape(len(rows), -1)
        sums = group_sums(products, self.model.responses.trait_of_item, count).reshape(count, 2, 3)
        sums[:, 1, 1] += _TETHER
        sums[:, 1, 2] += _TETHER * np.log(self.sd / self.first(self.model).sd)
        step = -np.linalg.solve(sums[..., :2] + _DAMPING * np.eye(2), sums[..., 2:])[..., 0]
        return self._stepped(*np.clip(step / 2, -_LONGEST_STEPS, _LONGEST_STEPS).T)

    def _stepped(self, sds: Floats, log_factor: Floats) -> "Frame":
        return Frame(self.model, self.mean + sds * self.sd, self.sd * np.exp(log_factor))

    def _moved(self, values: Values, origin: Floats, unit: Floats) -> Values:
        moved = dict(values)
        for quantity in self.model.quantities if self.model.anchors else ():
            name = quantity.random or ""
            if name in values and quantity.by_trait:
                trait = trait_of_rows(quantity, len(values[name]))
                moved[name] = quantity.moved(values[name], origin[trait], unit[trait])
        return moved
