"""What the spec's `dif` gives the model: the groups, and the items that are alike in them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.errors import InputError, listing, suggestion
from mhirt_cli.model.blocks import Block
from mhirt_cli.model.structure.whole import Structure


@dataclass(frozen=True)
class Grouping:
    columns: list[int]
    """Of the covariates, counted through all designs."""
    anchors: list[str]

    @classmethod
    def of(cls, structure: Structure) -> Self | None:
        if not (dif := structure.spec.dif):
            return None
        dataset = structure.dataset
        readings = {r.name: r for own in dataset.readings.values() for r in own}
        for name in (name for name in dif.by if name not in readings):
            advice = suggestion(name, readings, "Add it to `covariates`.")
            raise InputError(
                f"dif.by: '{name}' is not a covariate, so a real difference between its groups "
                f"would be taken for DIF. {advice}"
            )
        labels = dict.fromkeys(label for name in dif.by for label in readings[name].columns)
        columns = list(map(dataset.covariate_names.index, labels))
        acts = [row for mask in structure.masks.values() for row in mask]
        for label, column in zip(labels, columns, strict=True):
            reached = structure.paths.below(np.flatnonzero(acts[column]).tolist())
            if left := [trait for v, trait in enumerate(dataset.traits) if v not in reached]:
                raise InputError(
                    f"dif.by: {label} has no effect on {listing(left)}, so a real difference there "
                    "would be taken for DIF. Add them to its `traits`."
                )
        anchors = dataset.finder.select(dif.anchors, "dif.anchors") if dif.anchors else []
        anchored = {item.trait for item in dataset.items if item.name in anchors}
        if dif.anchors and (left := [t for v, t in enumerate(dataset.traits) if v not in anchored]):
            raise InputError(
                f"The model is not identified: dif.anchors has no item of {listing(left)}, so DIF "
                "in all of them could not be told from a real difference. Add one or more."
            )
        if all(item.name in anchors for item in dataset.items):
            raise InputError("dif.anchors: every item is an anchor, so none is left to test.")
        return cls(columns, anchors)

    def data(self, covariates: Floats, blocks: list[Block]) -> Values:
        data = {"D": covariates[:, self.columns], "P_D": np.array(float(len(self.columns)))}
        for block in blocks:
            own = [item.name in self.anchors for item in block.items]
            data[f"invariant{block.suffix}"] = np.array(own, float)
        return data
