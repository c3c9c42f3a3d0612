"""The reported values of persons and clusters: their names, and where the model keeps them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mhirt_cli.data.clusters import Clusters
from mhirt_cli.model.build import Model
from mhirt_cli.model.parameters import indexed, row_units


@dataclass(frozen=True)
class Score:
    name: str
    variable: str
    index: tuple[int | slice, ...] = ()
    """Selects one value for each person or cluster."""
    unit: float = 1
    """The variable is the score times this."""


def person_scores(model: Model) -> list[Score]:
    scores, uppers = _by_trait(model, "theta1"), model.structure.uppers
    for h, parent in enumerate(uppers if model.has("theta2") else ()):
        index = (slice(None), h)[: 1 + (len(uppers) > 1)]
        if model.has("overall"):
            scores.append(Score(parent, "overall", index))
        shifted = "overall" in model.structure.variables
        scores.append(Score(f"{parent}_within" if shifted else parent, "theta2", index))
    return [*scores, *_own(model, model.dataset.ids)]


def within_scores(model: Model) -> list[Score]:
    """Each first-order trait less its clusters' intercepts."""
    return _by_trait(model, "within")


def cluster_scores(model: Model, clusters: Clusters) -> list[Score]:
    scores, s = [], clusters.suffix
    for level in (level for level in model.structure.levels if level.suffix == s):
        factors = [":".join(filter(None, ("factor", name))) for name in level.term_names]
        effects = zip(_columns(model, f"u{s}", level.labels), row_units(model, level), strict=False)
        scores += [replace(score, unit=unit) for score, unit in effects]
        scores += _columns(model, f"xi{s}", factors)
    return [*scores, *_own(model, clusters.labels)]


def for_clusters(model: Model, columns: Callable[[Clusters], pd.DataFrame]) -> pd.DataFrame:
    """A row for each cluster that has any columns, level by level."""
    found = ((level, columns(level)) for level in model.dataset.levels)
    tables = [model.dataset.cluster_ids(level).join(own) for level, own in found if not own.empty]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _by_trait(model: Model, variable: str) -> list[Score]:
    return _columns(model, variable, model.dataset.traits)


def _columns(model: Model, variable: str, names: list[str]) -> list[Score]:
    columns = enumerate(names) if model.has(variable) else ()
    return [Score(name, model.reported_as(variable), (slice(None), k)) for k, name in columns]


def _own(model: Model, units: list[str]) -> Iterator[Score]:
    """A template's variables of these persons or clusters."""
    for quantity in (q for q in model.quantities if q.level in ("person", "cluster")):
        along = [axis.kind for axis in quantity.axes].index(quantity.level)
        if quantity.axes[along].labels is not units:
            continue
        others = quantity.axes[:along] + quantity.axes[along + 1 :]
        defined = model.program.defined_cells(quantity.variable).any(axis=along)
        for cell in np.argwhere(defined).tolist():
            if (labels := model.axes.labels(others, cell)) is not None:
                index: tuple[int | slice, ...] = (*cell[:along], slice(None), *cell[along:])
                yield Score(indexed(quantity.label, labels), quantity.variable, index)
