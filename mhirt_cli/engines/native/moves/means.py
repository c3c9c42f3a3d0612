"""Each person's mean, from the covariates and the clusters."""

import numpy as np

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.moves import gaussian
from mhirt_cli.engines.native.state import Effects, Levels


@kernel
def predict(mean: Floats, effects: Effects, levels: Levels, directions: Floats) -> None:
    gaussian.clear(mean, len(mean), mean.shape[1])
    add_effects(mean, effects, effects.all, effects.values, directions)
    for level in range(len(levels.clusters)):
        add_level(mean, 1.0, levels, level, directions)


@kernel
def add_effects(
    mean: Floats, effects: Effects, which: Ints, values: Floats, directions: Floats
) -> None:
    """`values` go with `which`, which ends at its first -1."""
    for a in range(listed(which)):
        design, direction = effects.design[effects.covariate[which[a]]], effects.direction[which[a]]
        for v in range(len(mean)):
            if directions[direction, v]:
                vm.add_scaled(mean[v], values[a] * directions[direction, v], design, len(design))


@kernel
def add_level(mean: Floats, sign: float, levels: Levels, level: int, directions: Floats) -> None:
    (traits, count), cluster = mean.shape, levels.cluster[level]
    for row in range(levels.rows[level]):
        effect, regressor = (
            levels.effects[level, row],
            levels.design[level, levels.regressor[level, row]],
        )
        for v in range(traits):
            target, weight = mean[v], sign * directions[levels.direction[level, row], v]
            for n in range(count if weight else 0):
                target[n] += weight * regressor[n] * effect[np.uint64(cluster[n])]


@kernel
def listed(padded: Ints) -> int:
    count = 0
    while count < len(padded) and padded[count] >= 0:
        count += 1
    return count


@kernel
def through(matrix: Floats, first: Floats, second: Floats) -> float:
    """first' matrix second."""
    result = 0.0
    for v in range(len(first)):
        result += first[v] * vm.dot(matrix[v], second, len(second))
    return result
