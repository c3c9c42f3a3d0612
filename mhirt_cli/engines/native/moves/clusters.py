"""A level's cluster effects, given a Gaussian in each person's mean.

That Gaussian is exact given the traits, and a transport's stand-in otherwise. Either way it is
summed by cluster into `sums`, whose rows and columns are a regressor on a trait.
"""

import math

import numpy as np

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.moves import dense, gaussian
from mhirt_cli.engines.native.moves.means import listed
from mhirt_cli.engines.native.state import ACCEPTED, DIAGONAL, FACTOR, STEP, TRIED, Levels
from mhirt_cli.engines.native.tape.machine import Machine, run

LINEAR, CENTRE = 0, 1
"""Blocks of `work`."""
_STEPS_PER_ENTRY, _MOST_STEPS_PER_ROW = 2, 10


@kernel
def sum_by_cluster(target: Floats, values: Floats, weights: Floats, cluster: Ints) -> None:
    vm.fill(target, 0.0, len(target))
    for n in range(len(cluster)):
        target[np.uint64(cluster[n])] += values[n] * weights[n]


@kernel
def regressors(levels: Levels, level: int) -> int:
    return levels.regressor[level, levels.rows[level] - 1] + 1


@kernel
def project(levels: Levels, level: int, directions: Floats) -> None:
    """From `sums`, whose last block is linear and whose others are a lower triangle, to rows."""
    size, clusters, traits = levels.rows[level], levels.clusters[level], directions.shape[1]
    gaussian.clear(levels.evidence, size * size, clusters)
    gaussian.clear(levels.work[LINEAR], size, clusters)
    for i in range(size):
        for v in range(traits):
            weight, a = (
                directions[levels.direction[level, i], v],
                levels.regressor[level, i] * traits + v,
            )
            if not weight:
                continue
            vm.add_scaled(levels.work[LINEAR, i], weight, levels.sums[-1, a], clusters)
            for j in range(i + 1):
                for w in range(traits):
                    both = weight * directions[levels.direction[level, j], w]
                    b = levels.regressor[level, j] * traits + w
                    if both:
                        entry = levels.sums[max(a, b), min(a, b)]
                        vm.add_scaled(levels.evidence[i * size + j], both, entry, clusters)


@kernel
def integrate(levels: Levels, level: int) -> float:
    """Sets each cluster's Gaussian: its factor, and its whitened centre. Returns the log of their
    integrals."""
    size, clusters, centre = levels.rows[level], levels.clusters[level], levels.work[CENTRE]
    gaussian.factor(levels.precision[level], levels.evidence, False, levels.root, size, clusters)
    gaussian.copy_rows(centre, levels.work[LINEAR], size, clusters)
    return gaussian.whiten(levels.root, centre, size, clusters)


@kernel
def place(levels: Levels, level: int) -> None:
    """Turns standard normal effects into draws from those Gaussians."""
    size, clusters = levels.rows[level], levels.clusters[level]
    gaussian.add_rows(levels.effects[level], 1.0, levels.work[CENTRE], size, clusters)
    gaussian.backward(levels.root, levels.effects[level], size, clusters)


@kernel
def walk(
    machine: Machine,
    levels: Levels,
    level: int,
    directions: Floats,
    root: Floats,
    rng: np.random.Generator,
) -> None:
    """Steps in a level's loadings, or in the Cholesky factor of its covariance, with its clusters
    integrated out. So are the half-t prior's mixing variables, which would hold a variance that is
    near 0 there: `draw_mixing` must follow before they are used."""
    kind, size, tuning = levels.kind[level], levels.rows[level], levels.steps[level]
    entries = size if kind == DIAGONAL else size * (size + 1) // 2
    entries = size + (listed(levels.loadings[level]) if kind == FACTOR else entries)
    dense.cholesky(levels.covariance[level], root, size)
    current = _density(machine, levels, level, directions, root)
    for _ in range(min(_STEPS_PER_ENTRY * entries, _MOST_STEPS_PER_ROW * size)):
        k = int(rng.random() * entries)
        step = tuning[k, STEP] * rng.standard_normal()
        jacobian = _step(machine.memory, levels, level, root, k, step)
        proposed = _density(machine, levels, level, directions, root)
        tuning[k, TRIED] += 1
        if dense.accepts(proposed - current + jacobian, rng):
            current = proposed
            tuning[k, ACCEPTED] += 1
        else:
            _step(machine.memory, levels, level, root, k, -step)
    _density(machine, levels, level, directions, root)
    dense.square(root, levels.covariance[level], size)


@kernel
def _step(memory: Floats, levels: Levels, level: int, root: Floats, k: int, step: float) -> float:
    """In one entry; or in the size of a trait's loadings, or of a row of the factor, leaving their
    ratios. Returns the log Jacobian."""
    loadings, jacobian, size = levels.loadings[level], 0.0, levels.rows[level]
    if levels.kind[level] != FACTOR and k < size:
        for j in range(k + 1):
            root[k, j] *= math.exp(step)
        jacobian = step if levels.kind[level] == DIAGONAL else (k + 1) * step
    elif levels.kind[level] != FACTOR:
        i, j = k - size if levels.kind[level] == DIAGONAL else 0, k - size
        while j > i:
            i += 1
            j -= i
        root[i, j] += step
    elif k >= size:
        memory[loadings[k - size]] += step
    else:
        for q in range(listed(loadings)):
            if levels.loaded[level, q] == k:
                memory[loadings[q]] *= math.exp(step)
                jacobian += step
    return jacobian


@kernel
def _density(
    machine: Machine, levels: Levels, level: int, directions: Floats, root: Floats
) -> float:
    """Sets the precision or the directions, and the clusters' Gaussians to go with them."""
    size, precision, density = levels.rows[level], levels.precision[level], 0.0
    if levels.kind[level] == FACTOR:
        run(machine, levels.program)
        project(levels, level, directions)
        return machine.density[0] + integrate(levels, level)
    dense.invert_root(root, precision, size)
    for i in range(size):
        block, jacobian = (1, 1) if levels.kind[level] == DIAGONAL else (size, size - i)
        power = jacobian - (levels.df[level] + block + 1) - levels.clusters[level]
        density += power * math.log(root[i, i])
        if levels.half_t_df:
            density -= (levels.df[level] + 1) / 2 * math.log(_mixing_rate(levels, level, i))
        else:
            density -= 0.5 * levels.scatter[level, i] * precision[i, i]
    return density + integrate(levels, level)


@kernel
def draw_covariance(levels: Levels, level: int, matrices: Floats, rng: np.random.Generator) -> None:
    """Inverse Wishart by Bartlett's decomposition, then the half-t prior's scale matrix."""
    clusters, effects, size = levels.clusters[level], levels.effects[level], levels.rows[level]
    scatter, root, columns = matrices[0], matrices[1], matrices[2]
    full = levels.kind[level] != DIAGONAL
    for i in range(size):
        for j in range(i + 1):
            scatter[i, j] = vm.dot(effects[i], effects[j], clusters) if full or i == j else 0.0
        scatter[i, i] += levels.scatter[level, i]
    dense.cholesky(scatter, root, size)
    for j in range(size):
        for i in range(size):
            columns[j, i] = rng.standard_normal() if full and i > j else 0.0
        df = levels.df[level] + clusters - full * j
        columns[j, j] = math.sqrt(2 * rng.standard_gamma(df / 2))
        dense.backward(root, columns[j], size)
    precision = levels.precision[level]
    gaussian.clear(precision, size, size)
    for i in range(size):
        for j in range(size):
            vm.add_scaled(precision[i], columns[j, i], columns[j], size)
    dense.cholesky(precision, root, size)
    dense.invert_root(root, levels.covariance[level], size)
    draw_mixing(levels, level, rng)


@kernel
def _mixing_rate(levels: Levels, level: int, row: int) -> float:
    return levels.half_t_df * levels.precision[level, row, row] + levels.half_t_rate


@kernel
def draw_mixing(levels: Levels, level: int, rng: np.random.Generator) -> None:
    for i in range(levels.rows[level] if levels.half_t_df and levels.kind[level] != FACTOR else 0):
        rate = _mixing_rate(levels, level, i)
        levels.mixing[level, i] = rng.standard_gamma((levels.df[level] + 1) / 2) / rate
        levels.scatter[level, i] = 2 * levels.half_t_df * levels.mixing[level, i]


@kernel
def trade(levels: Levels, level: int, matrices: Floats, rng: np.random.Generator) -> None:
    """Moves the effects of each cluster of the next level against those of the clusters in it,
    so that no person's mean changes."""
    twin, above, upper = levels.twin[level], levels.above[level], level + 1
    size, sums, counts = levels.rows[upper], levels.work[LINEAR], levels.work[CENTRE, 0]
    precision, change = matrices[0], matrices[1, 0]
    gaussian.clear(sums, levels.rows[level], levels.clusters[upper])
    vm.fill(counts, 0.0, levels.clusters[upper])
    for g in range(levels.clusters[level]):
        counts[above[g]] += 1
        for i in range(levels.rows[level]):
            sums[i, above[g]] += levels.effects[level, i, g]
    for h in range(levels.clusters[upper]):
        for i in range(size):
            change[i] = 0.0
            for j in range(size):
                change[i] -= levels.precision[upper, i, j] * levels.effects[upper, j, h]
                precision[i, j] = i == j
                if min(twin[i], twin[j]) >= 0:
                    lower = counts[h] * levels.precision[level, twin[i], twin[j]]
                    precision[i, j] = levels.precision[upper, i, j] + lower
            for j in range(levels.rows[level] if twin[i] >= 0 else 0):
                change[i] += levels.precision[level, twin[i], j] * sums[j, h]
        dense.draw_normal(precision, change, matrices[2], size, rng)
        for i in range(size):
            sums[i, h] = change[i] if twin[i] >= 0 else 0.0
            levels.effects[upper, i, h] += sums[i, h]
    for i in range(size):
        for g in range(levels.clusters[level] if twin[i] >= 0 else 0):
            levels.effects[level, twin[i], g] -= sums[i, above[g]]
