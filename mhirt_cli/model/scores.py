"""The reported values of persons and clusters: their names, and where the model keeps them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mhirt_cli.model.build import Model
from mhirt_cli.model.parameters import indexed


@dataclass(frozen=True)
class Score:
    name: str
    variable: str
    index: tuple[int | slice, ...] = ()
    """Selects one value for each person or cluster."""


def person_scores(model: Model) -> list[Score]:
    scores = _by_trait(model, "theta1")
    if (parent := model.structure.parent) and model.has("theta2"):
        if model.has("overall"):
            scores.append(Score(parent, "overall"))
        shifted = "overall" in model.structure.variables
        scores.append(Score(f"{parent}_within" if shifted else parent, "theta2"))
    return [*scores, *_own(model, "person")]


def within_scores(model: Model) -> list[Score]:
    """Each first-order trait less its cluster's intercept."""
    return _by_trait(model, "within")


def cluster_scores(model: Model) -> list[Score]:
    return [*_by_trait(model, "u"), *_own(model, "cluster")]


def _by_trait(model: Model, variable: str) -> list[Score]:
    traits = enumerate(model.dataset.traits) if model.has(variable) else ()
    return [Score(trait, model.reported_as(variable), (slice(None), v)) for v, trait in traits]


def _own(model: Model, level: str) -> Iterator[Score]:
    for quantity in (q for q in model.quantities if q.level == level):
        along = [axis.kind for axis in quantity.axes].index(level)
        others = quantity.axes[:along] + quantity.axes[along + 1 :]
        defined = model.program.defined_cells(quantity.variable).any(axis=along)
        for cell in np.argwhere(defined).tolist():
            if (labels := model.axes.labels(others, cell)) is not None:
                index: tuple[int | slice, ...] = (*cell[:along], slice(None), *cell[along:])
                yield Score(indexed(quantity.label, labels), quantity.variable, index)
