"""The products of a person covariate and a cluster covariate that predicts its slope."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.data.covariates import Reading
from mhirt_cli.data.designs import Design
from mhirt_cli.errors import InputError, suggestion
from mhirt_cli.spec.schema import Spec


def with_interactions(
    spec: Spec, designs: dict[str, Design], readings: dict[str, list[Reading]]
) -> dict[str, Design]:
    """Both factors are centred, so a covariate's own effect is its slope in an average cluster."""
    names = [name for design in designs.values() for name in design.names]
    of_persons = {reading.name: reading for reading in readings["W"]}
    of_levels = [reading for level, own in readings.items() if level != "W" for reading in own]
    pairs: list[tuple[str, str]] = []
    for level, cluster in spec.clusters.items():
        own = [r for r in of_levels if r.options is cluster.covariates.get(r.name)]
        of_clusters = {reading.name: reading for reading in [*of_levels, *own]}
        for name, slope in cluster.random_slopes.items():
            key = f"clusters.{level}.random_slopes.{name}"
            for other in slope.covariates:
                if name not in of_persons:
                    raise InputError(f"{key}: only the slopes of `covariates` can be predicted.")
                if other not in of_clusters:
                    advice = suggestion(other, of_clusters, "List it there too.")
                    raise InputError(f"{key}: '{other}' is no cluster's covariate. {advice}")
                pairs += product(of_persons[name].columns, of_clusters[other].columns)
    if not (factors := [(names.index(a), names.index(b)) for a, b in dict.fromkeys(pairs)]):
        return designs
    units = np.concatenate([design.units for design in designs.values()])
    matrix = products(np.hstack([design.per_person for design in designs.values()]), factors)
    labels, centres = [f"{names[a]}:{names[b]}" for a, b in factors], np.zeros(len(factors))
    units, rows = products(units[None], factors)[0], np.arange(len(matrix))
    return designs | {"X": Design(labels, matrix, units, centres, rows, tuple(factors))}


def products(covariates: Floats, factors: Iterable[tuple[int, int]]) -> Floats:
    return np.column_stack([covariates[:, a] * covariates[:, b] for a, b in factors])
