"""The linear-Gaussian model above the items, given the first-order traits.

    theta[n] ~ N(effects' x[n] + sum over levels of u[cluster of n]' z[n], within covariance)
    u[g] ~ N(0, the level's covariance)

Higher-order traits enter only through the within covariance, whatever their number of orders.
"""

import math

import numpy as np

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.moves import dense, gaussian
from mhirt_cli.engines.native.moves.persons import residuals
from mhirt_cli.engines.native.state import Effects, Levels, Persons, Within
from mhirt_cli.engines.native.tape.machine import Machine, run

STEP, TRIED, ACCEPTED = range(3)
LEVEL_WORK_BLOCKS = 2


def walk_steps(shape: tuple[int, ...], size: float) -> Floats:
    steps = np.zeros((*shape, 3))
    steps[..., STEP] = size
    return steps


@kernel
def predict(persons: Persons, effects: Effects, levels: Levels) -> None:
    """Recomputes each person's mean."""
    traits, count = persons.theta.shape
    gaussian.clear(persons.mean, traits, count)
    for v in range(traits):
        for p in range(len(effects.design)):
            vm.add_scaled(persons.mean[v], effects.values[p, v], effects.design[p], count)
    for level in range(len(levels.clusters)):
        add_level(persons.mean, 1.0, levels, level)


@kernel
def add_level(mean: Floats, sign: float, levels: Levels, level: int) -> None:
    (traits, count), cluster = mean.shape, levels.cluster[level]
    for row in range(traits * levels.regressors[level]):
        target, effect = mean[row % traits], levels.effects[level, row]
        regressor = levels.design[level, row // traits]
        for n in range(count):
            target[n] += sign * regressor[n] * effect[np.uint64(cluster[n])]


@kernel
def sum_by_cluster(target: Floats, values: Floats, weights: Floats, cluster: Ints) -> None:
    vm.fill(target, 0.0, len(target))
    for n in range(len(cluster)):
        target[np.uint64(cluster[n])] += values[n] * weights[n]


@kernel
def draw_cluster_effects(
    persons: Persons, within: Within, levels: Levels, level: int, rng: np.random.Generator
) -> None:
    (traits, count), regressors = persons.theta.shape, levels.regressors[level]
    size, clusters = traits * regressors, levels.clusters[level]
    residual, weighted, linear = persons.work[0], persons.work[1], levels.work[0]
    add_level(persons.mean, -1.0, levels, level)
    residuals(persons, residual)
    gaussian.clear(weighted, traits, count)
    gaussian.add_times(weighted, 1.0, within.precision, residual, traits, count)
    gaussian.clear(levels.evidence, size * size, clusters)
    for i in range(size):
        regressor = levels.design[level, i // traits]
        sum_by_cluster(linear[i], weighted[i % traits], regressor, levels.cluster[level])
        for j in range(i + 1):
            gram = levels.gram[level, i // traits, j // traits]
            entry = within.precision[i % traits, j % traits]
            vm.add_scaled(levels.evidence[i * size + j], entry, gram, clusters)
    gaussian.factor(levels.precision[level], levels.evidence, False, levels.root, size, clusters)
    gaussian.forward(levels.root, linear, size, clusters)
    gaussian.draw_standard(levels.effects[level], size, clusters, rng)
    gaussian.add_rows(levels.effects[level], 1.0, linear, size, clusters)
    gaussian.backward(levels.root, levels.effects[level], size, clusters)
    add_level(persons.mean, 1.0, levels, level)


@kernel
def draw_covariance(
    levels: Levels, level: int, size: int, matrices: Floats, rng: np.random.Generator
) -> None:
    """Inverse Wishart by Bartlett's decomposition, then the half-t prior's scale matrix."""
    clusters, effects = levels.clusters[level], levels.effects[level]
    scatter, root, columns = matrices[0], matrices[1], matrices[2]
    for i in range(size):
        for j in range(i + 1):
            scatter[i, j] = vm.dot(effects[i], effects[j], clusters)
        scatter[i, i] += levels.scatter[level, i]
    dense.cholesky(scatter, root, size)
    for j in range(size):
        for i in range(size):
            columns[j, i] = rng.standard_normal() if i > j else 0.0
        columns[j, j] = math.sqrt(2 * rng.standard_gamma((levels.df[level] + clusters - j) / 2))
        dense.backward(root, columns[j], size)
    precision = levels.precision[level]
    gaussian.clear(precision, size, size)
    for i in range(size):
        for j in range(size):
            vm.add_scaled(precision[i], columns[j, i], columns[j], size)
    dense.cholesky(precision, root, size)
    dense.invert_root(root, levels.covariance[level], size)
    for i in range(size if levels.half_t_df else 0):
        rate = levels.half_t_df * precision[i, i] + levels.half_t_rate
        levels.mixing[level, i] = rng.standard_gamma((levels.df[level] + 1) / 2) / rate
        levels.scatter[level, i] = 2 * levels.half_t_df * levels.mixing[level, i]


@kernel
def draw_change(
    effects: Effects, which: Ints, size: int, matrices: Floats, rng: np.random.Generator
) -> None:
    """Draws a change in the effects of `size` covariates and makes it. Its log likelihood has
    the precision matrices[0] and the linear term matrices[1, 0], where the change is left."""
    precision, change, traits = matrices[0], matrices[1, 0], effects.values.shape[1]
    for i in range(size * traits):
        value = effects.values[which[i // traits], i % traits]
        precision[i, i] += effects.prior_precision
        change[i] -= effects.prior_precision * (value - effects.prior_mean)
    dense.draw_normal(precision, change, matrices[2], size * traits, rng)
    for i in range(size * traits):
        effects.values[which[i // traits], i % traits] += change[i]


@kernel
def draw_effects(
    persons: Persons, within: Within, effects: Effects, matrices: Floats, rng: np.random.Generator
) -> None:
    (traits, count), size = persons.theta.shape, len(effects.design)
    residual, weighted = persons.work[0], persons.work[1]
    residuals(persons, residual)
    gaussian.clear(weighted, traits, count)
    gaussian.add_times(weighted, 1.0, within.precision, residual, traits, count)
    for i in range(size * traits):
        matrices[1, 0, i] = vm.dot(effects.design[i // traits], weighted[i % traits], count)
        for j in range(i + 1):
            gram = effects.gram[i // traits, j // traits]
            matrices[0, i, j] = gram * within.precision[i % traits, j % traits]
    draw_change(effects, effects.all, size, matrices, rng)
    add_change(persons, effects, matrices[1, 0])


@kernel
def add_change(persons: Persons, effects: Effects, change: Floats) -> None:
    traits, count = persons.theta.shape
    for i in range(len(effects.design) * traits):
        vm.add_scaled(persons.mean[i % traits], change[i], effects.design[i // traits], count)


@kernel
def trade_effects(
    effects: Effects, levels: Levels, level: int, matrices: Floats, rng: np.random.Generator
) -> None:
    """Moves the effects of cluster covariates against the cluster effects, which absorb them."""
    traits, clusters, which = (
        effects.values.shape[1],
        levels.clusters[level],
        levels.covariates[level],
    )
    values, precision, size = levels.covariate_values[level], levels.precision[level], 0
    while size < len(which) and which[size] >= 0:
        size += 1
    for i in range(size * traits):
        own, matrices[1, 0, i] = values[i // traits], 0.0
        for k in range(traits * levels.regressors[level]):
            matrices[1, 0, i] += precision[i % traits, k] * vm.dot(
                own, levels.effects[level, k], clusters
            )
        for j in range(i + 1):
            gram = vm.dot(own, values[j // traits], clusters)
            matrices[0, i, j] = gram * precision[i % traits, j % traits]
    draw_change(effects, which, size, matrices, rng)
    change = matrices[1, 0]
    for i in range(size * traits):
        vm.add_scaled(levels.effects[level, i % traits], -change[i], values[i // traits], clusters)


@kernel
def measure_scatter(persons: Persons, within: Within) -> None:
    (traits, count), residual = persons.theta.shape, persons.work[0]
    residuals(persons, residual)
    for v in range(traits):
        for w in range(v + 1):
            within.scatter[v, w] = within.scatter[w, v] = vm.dot(residual[v], residual[w], count)


@kernel
def refresh_within(machine: Machine, within: Within, count: int, root: Floats) -> float:
    """Recomputes the covariance and precision. Returns their log prior, plus the normalising
    constant of `count` persons."""
    run(machine, within.program)
    half_log = dense.cholesky(within.covariance, root, len(within.precision))
    dense.invert_root(root, within.precision, len(within.precision))
    return machine.density[0] - count * half_log


@kernel
def walk_within(
    machine: Machine,
    persons: Persons,
    within: Within,
    steps: int,
    root: Floats,
    rng: np.random.Generator,
) -> None:
    """Random-walk steps in loadings or correlations, given the residuals' scatter matrix."""
    memory, tuning, count = machine.memory, within.steps, len(persons.density)
    current = _within_density(machine, within, count, root)
    for step in range(steps):
        k = step % len(within.addresses)
        saved = memory[within.addresses[k]]
        memory[within.addresses[k]] += tuning[k, STEP] * rng.standard_normal()
        proposed = _within_density(machine, within, count, root)
        tuning[k, TRIED] += 1
        if dense.accepts(proposed - current, rng):
            current = proposed
            tuning[k, ACCEPTED] += 1
        else:
            memory[within.addresses[k]] = saved
    refresh_within(machine, within, count, root)


@kernel
def _within_density(machine: Machine, within: Within, count: int, root: Floats) -> float:
    density, traits = refresh_within(machine, within, count, root), len(within.precision)
    for v in range(traits):
        density -= 0.5 * vm.dot(within.precision[v], within.scatter[v], traits)
    return density
