"""The linear-Gaussian model above the items, given the first-order traits.

    theta[n] ~ N(effects' x[n] + sum over levels of u[cluster of n]' z[n], within covariance)
    u[g] ~ N(0, the level's covariance)

Higher-order traits enter only through the within covariance, and through the directions in which
effects act, whatever their number of orders.
"""

import numpy as np

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.moves import clusters, dense, gaussian, means
from mhirt_cli.engines.native.moves.persons import residuals
from mhirt_cli.engines.native.state import (
    ACCEPTED,
    FACTOR,
    STEP,
    TRIED,
    Effects,
    Persons,
    State,
    Within,
)
from mhirt_cli.engines.native.tape.machine import run

_STEPS_PER_PARAMETER, _STEPS_PER_TRAIT = 2, 4
"""Whichever makes fewer, since correlations grow with the square of the traits."""


def walk_steps(shape: tuple[int, ...], size: float) -> Floats:
    steps = np.zeros((*shape, 3))
    steps[..., STEP] = size
    return steps


@kernel
def draw_level(state: State, level: int, rng: np.random.Generator) -> None:
    """Its cluster effects together with the covariates' effects that they could absorb, and then
    its covariance."""
    persons, within, effects, levels = state.persons, state.within, state.effects, state.levels
    traits, size, count = len(persons.theta), levels.rows[level], levels.clusters[level]
    directions, matrices, which = within.directions, state.matrices, levels.absorbed[level]
    means.add_level(persons.mean, -1.0, levels, level, directions)
    _weigh(persons, within, effects, which, matrices)
    for a in range(traits * clusters.regressors(levels, level)):
        regressor, weighted = levels.design[level, a // traits], persons.work[1, a % traits]
        clusters.sum_by_cluster(levels.sums[-1, a], weighted, regressor, levels.cluster[level])
        gaussian.clear(levels.sums[a], a + 1, count)
        for b in range(a + 1):
            gram = levels.gram[level, a // traits, b // traits]
            vm.add_scaled(levels.sums[a, b], within.precision[a % traits, b % traits], gram, count)
    if levels.kind[level] == FACTOR:
        clusters.walk(state.machine, levels, level, directions, matrices[2], rng)
    clusters.project(levels, level, directions)
    clusters.integrate(levels, level)

    centre, crosses = levels.work[clusters.CENTRE], levels.work[clusters.CENTRE + 1 :]
    for a in range(means.listed(which)):
        gaussian.clear(crosses[a], size, count)
        for i in range(size):
            own, other = (
                directions[effects.direction[which[a]]],
                directions[levels.direction[level, i]],
            )
            cross = levels.cross[level, a, levels.regressor[level, i]]
            vm.add_scaled(crosses[a, i], means.through(within.precision, own, other), cross, count)
        gaussian.forward(levels.root, crosses[a], size, count)
        for i in range(size):
            matrices[1, 0, a] -= vm.dot(crosses[a, i], centre[i], count)
            for b in range(a + 1):
                matrices[0, a, b] -= vm.dot(crosses[a, i], crosses[b, i], count)
    draw_change(persons.mean, effects, which, directions, matrices, rng)
    for a in range(means.listed(which)):
        gaussian.add_rows(centre, -matrices[1, 0, a], crosses[a], size, count)
    gaussian.draw_standard(levels.effects[level], size, count, rng)
    clusters.place(levels, level)
    means.add_level(persons.mean, 1.0, levels, level, directions)
    if level:
        clusters.trade(levels, level - 1, matrices, rng)
    if levels.kind[level] != FACTOR:
        clusters.draw_covariance(levels, level, matrices, rng)


@kernel
def draw_effects(
    persons: Persons, within: Within, effects: Effects, matrices: Floats, rng: np.random.Generator
) -> None:
    _weigh(persons, within, effects, effects.all, matrices)
    draw_change(persons.mean, effects, effects.all, within.directions, matrices, rng)


@kernel
def _weigh(
    persons: Persons, within: Within, effects: Effects, which: Ints, matrices: Floats
) -> None:
    """Leaves the residuals times their precision in work[1], and these effects' log likelihood
    as `draw_change` takes it."""
    (traits, count), residual, weighted = persons.theta.shape, persons.work[0], persons.work[1]
    residuals(persons, residual)
    gaussian.clear(weighted, traits, count)
    gaussian.add_times(weighted, 1.0, within.precision, residual, traits, count)
    for a in range(means.listed(which)):
        k, own = effects.covariate[which[a]], within.directions[effects.direction[which[a]]]
        matrices[1, 0, a] = along(own, weighted, effects.design[k])
        for b in range(a + 1):
            other = within.directions[effects.direction[which[b]]]
            gram = effects.gram[k, effects.covariate[which[b]]]
            matrices[0, a, b] = gram * means.through(within.precision, own, other)


@kernel
def along(direction: Floats, rows: Floats, weights: Floats) -> float:
    """direction' rows weights."""
    result = 0.0
    for v in range(len(direction)):
        if direction[v]:
            result += direction[v] * vm.dot(rows[v], weights, len(weights))
    return result


@kernel
def draw_change(
    mean: Floats,
    effects: Effects,
    which: Ints,
    directions: Floats,
    matrices: Floats,
    rng: np.random.Generator,
) -> None:
    """Draws a change in these effects and makes it. Its log likelihood has the precision
    matrices[0] and the linear term matrices[1, 0], where the change is left."""
    precision, change, size = matrices[0], matrices[1, 0], means.listed(which)
    for a in range(size):
        precision[a, a] += effects.prior_precision
        change[a] -= effects.prior_precision * (effects.values[which[a]] - effects.prior_mean)
    dense.draw_normal(precision, change, matrices[2], size, rng)
    for a in range(size):
        effects.values[which[a]] += change[a]
    means.add_effects(mean, effects, which, change, directions)


@kernel
def measure_scatter(persons: Persons, within: Within) -> None:
    """Leaves the residuals in work[0]."""
    (traits, count), residual = persons.theta.shape, persons.work[0]
    residuals(persons, residual)
    for v in range(traits):
        for w in range(v + 1):
            within.scatter[v, w] = within.scatter[w, v] = vm.dot(residual[v], residual[w], count)


@kernel
def refresh_within(state: State, with_means: bool) -> float:
    """Recomputes the covariance and precision. Returns their log prior, plus the persons'
    normalising constant."""
    machine, within, root = state.machine, state.within, state.matrices[0]
    if with_means:
        run(machine, state.levels.program)
        means.predict(state.persons.mean, state.effects, state.levels, within.directions)
    run(machine, within.program)
    half_log = dense.cholesky(within.covariance, root, len(within.precision))
    dense.invert_root(root, within.precision, len(within.precision))
    return machine.density[0] - len(state.persons.density) * half_log


@kernel
def walk_within(state: State, rng: np.random.Generator) -> None:
    """Random-walk steps in loadings or correlations, given the residuals' scatter matrix."""
    memory, tuning, addresses = state.machine.memory, state.within.steps, state.within.addresses
    current = _within_density(state)
    first, most = int(rng.random() * len(addresses)), _STEPS_PER_TRAIT * len(state.within.precision)
    for step in range(min(_STEPS_PER_PARAMETER * len(addresses), most)):
        k = (first + step) % len(addresses)
        saved = memory[addresses[k]]
        memory[addresses[k]] += tuning[k, STEP] * rng.standard_normal()
        proposed = _within_density(state)
        tuning[k, TRIED] += 1
        if dense.accepts(proposed - current, rng):
            current = proposed
            tuning[k, ACCEPTED] += 1
        else:
            memory[addresses[k]] = saved
    _within_density(state)


@kernel
def _within_density(state: State) -> float:
    within, traits = state.within, len(state.within.precision)
    density = refresh_within(state, within.moves_means)
    if within.moves_means:
        measure_scatter(state.persons, within)
    for v in range(traits):
        density -= 0.5 * vm.dot(within.precision[v], within.scatter[v], traits)
    return density
