"""Moving the structure's parameters with the persons and clusters carried along.

Given the traits, a loading near 1 or a variance near 0 can hardly move. With a Gaussian stand-in
for each person's likelihood, the traits can be integrated out instead. The parameters take a
reversible walk in that approximate model, each person and cluster keeps its standardised place,
and the whole is accepted on the true likelihood over the stand-in. That is exact for any stand-in.
"""

import math

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.moves import clusters, dense, gaussian, means, structure
from mhirt_cli.engines.native.moves.persons import residuals
from mhirt_cli.engines.native.state import Effects, Persons, State, Within
from mhirt_cli.engines.native.tape.machine import run

LONGEST_WALK = 24
"""The more that moves at once, the less often the true likelihood accepts it."""
_STEPS_PER_AXIS = 3
_RANDOM_WALK_SHARE = 0.2
_DF = 5.0


@kernel
def update(state: State, whole: bool, rng: np.random.Generator) -> None:
    """Of the loadings or correlations and, if `whole`, of effects and covariances too."""
    machine, persons, within, levels = state.machine, state.persons, state.within, state.levels
    (traits, count), work, backed = (
        persons.theta.shape,
        persons.work,
        machine.memory[state.backup_start :],
    )
    place = work[0]
    vm.copy(state.backup, backed, len(state.backup))
    ratio = _stand_in(persons, persons.theta) - vm.total(persons.density, count)
    _approximate_persons(persons, within)
    residuals(persons, place)
    gaussian.standardise(persons.root, work[1], place, traits, count)

    # One way or the other at random, since a fixed order of reversible moves is not reversible.
    stages, backwards = 2 + len(levels.clusters) if whole else 1, rng.random() < 0.5
    for turn in range(stages):
        stage = stages - 1 - turn if backwards else turn
        if stage == 0 and len(within.addresses):
            _walk_within(state, rng)
        elif stage == 1 and len(state.effects.design):
            _draw_effects(persons, within, state.effects, state.matrices, rng)
        elif stage > 1:
            _walk_level(state, stage - 2, rng)

    _approximate_persons(persons, within)
    gaussian.add_rows(place, 1.0, work[1], traits, count)
    gaussian.backward(persons.root, place, traits, count)
    gaussian.copy_rows(persons.theta, persons.mean, traits, count)
    gaussian.add_rows(persons.theta, 1.0, place, traits, count)
    run(machine, persons.without_gradient)
    ratio += vm.total(machine.density, count) - _stand_in(persons, persons.theta)
    ratio = _untilted(within, ratio, backed, state.backup, state.backup_start)
    state.tally[0] += 1
    if dense.accepts(ratio, rng):
        state.tally[1] += 1
        vm.copy(persons.density, machine.density, count)
        vm.copy(persons.likelihood, machine.likelihood, count)
    else:
        vm.copy(backed, state.backup, len(state.backup))


@kernel
def _walk_within(state: State, rng: np.random.Generator) -> None:
    """Steps in loadings or correlations along their usual axes, in a turn that starts anywhere and
    goes either way, which is reversible. Most propose a fresh Student's t draw; a few walk, in
    case it is badly placed."""
    within, place, memory = state.within, state.matrices[1, 0], state.machine.memory
    size = len(within.addresses)
    for i in range(size):
        place[i] = memory[within.addresses[i]] - within.centre[i]
    dense.forward(within.axes, place, size)
    current = _placed(state, place)
    k, onward = int(rng.random() * size), 1 if rng.random() < 0.5 else size - 1
    for _ in range(min(_STEPS_PER_AXIS * size, LONGEST_WALK)):
        k = (k + onward) % size
        saved, correction = place[k], 0.0
        if rng.random() < _RANDOM_WALK_SHARE:
            place[k] += 2 * rng.standard_normal()
        else:
            place[k] = rng.standard_normal() * math.sqrt(_DF / 2 / rng.standard_gamma(_DF / 2))
            correction = (_DF + 1) / 2 * math.log((_DF + place[k] ** 2) / (_DF + saved**2))
        proposed = _placed(state, place)
        if dense.accepts(proposed - current + correction, rng):
            current = proposed
        else:
            place[k] = saved
    _placed(state, place)


@kernel
def _placed(state: State, place: Floats) -> float:
    """Sets the cells from their place along the axes. Returns the tilted approximate density."""
    machine, persons, within, density = state.machine, state.persons, state.within, 0.0
    for i in range(len(within.addresses)):
        value = within.centre[i] + vm.dot(within.axes[i], place, i + 1)
        machine.memory[within.addresses[i]] = value
        density += within.tilt[i] * value
    density += structure.refresh_within(state, within.moves_means)
    if within.moves_means:
        density += _stand_in(persons, persons.mean)
    return density + _approximate_persons(persons, within) if density > -np.inf else -np.inf


@kernel
def _approximate_persons(persons: Persons, within: Within) -> float:
    """The Gaussian for each person's residual under the stand-in: its factor in `root`, and its
    whitened centre in work[1]. Returns the log of their integrals."""
    (traits, count), centre = persons.theta.shape, persons.work[1]
    gaussian.factor(within.precision, persons.curvature, True, persons.root, traits, count)
    gaussian.copy_rows(centre, persons.pull, traits, count)
    for v in range(traits):
        vm.add_product(centre[v], -1.0, persons.curvature[v], persons.mean[v], count)
    return gaussian.whiten(persons.root, centre, traits, count)


@kernel
def _untilted(within: Within, ratio: float, now: Floats, before: Floats, start: int) -> float:
    """Takes the walk's tilt out of the log ratio again, and notes the trial for tuning it."""
    size, tilt = len(within.addresses), 0.0
    for i in range(size):
        change = now[within.addresses[i] - start] - before[within.addresses[i] - start]
        tilt += within.tilt[i] * change
        if abs(ratio) < np.inf:
            within.trials[i, size] += change * ratio
            for j in range(size):
                other = within.addresses[j] - start
                within.trials[i, j] += change * (now[other] - before[other])
    return ratio - tilt


@kernel
def _stand_in(persons: Persons, theta: Floats) -> float:
    (traits, count), slope, result = persons.theta.shape, persons.work[2, 0], 0.0
    for v in range(traits):
        vm.copy(slope, persons.pull[v], count)
        vm.add_product(slope, -0.5, persons.curvature[v], theta[v], count)
        result += vm.dot(slope, theta[v], count)
    return result


@kernel
def _pull_on_means(persons: Persons, within: Within, pull: Floats) -> None:
    """The gradient of each person's log integral in their mean."""
    (traits, count), centre = persons.theta.shape, persons.work[1]
    _approximate_persons(persons, within)
    gaussian.backward(persons.root, centre, traits, count)
    gaussian.clear(pull, traits, count)
    gaussian.add_times(pull, 1.0, within.precision, centre, traits, count)


@kernel
def _curvature_of_means(persons: Persons, vector: Floats, column: Floats) -> None:
    """Its curvature, H (precision + H)^-1 precision, in the direction that the precision turns
    into `vector`."""
    (traits, count), solved = persons.theta.shape, persons.work[4]
    for v in range(traits):
        vm.fill(solved[v], vector[v], count)
    gaussian.forward(persons.root, solved, traits, count)
    gaussian.backward(persons.root, solved, traits, count)
    for v in range(traits):
        vm.multiply(column[v], persons.curvature[v], solved[v], count)


@kernel
def _draw_effects(
    persons: Persons, within: Within, effects: Effects, matrices: Floats, rng: np.random.Generator
) -> None:
    (traits, count), directions, size = persons.theta.shape, within.directions, len(effects.all)
    pull, column, weighted, vector = (
        persons.work[2],
        persons.work[3],
        persons.work[5],
        matrices[3, 0],
    )
    _pull_on_means(persons, within, pull)
    for direction in range(len(directions)):
        known = False
        for j in range(size):
            if effects.direction[j] != direction:
                continue
            if not known:
                for v in range(traits):
                    vector[v] = vm.dot(within.precision[v], directions[direction], traits)
                _curvature_of_means(persons, vector, column)
                known = True
            design = effects.design[effects.covariate[j]]
            matrices[1, 0, j] = structure.along(directions[direction], pull, design)
            for v in range(traits):
                vm.multiply(weighted[v], column[v], design, count)
            for i in range(j, size):
                own, design = directions[effects.direction[i]], effects.design[effects.covariate[i]]
                matrices[0, i, j] = structure.along(own, weighted, design)
    structure.draw_change(persons.mean, effects, effects.all, directions, matrices, rng)


@kernel
def _walk_level(state: State, level: int, rng: np.random.Generator) -> None:
    """With its clusters integrated out too, and each keeping its standardised place."""
    persons, within, levels = state.persons, state.within, state.levels
    (traits, count), cluster, design = (
        persons.theta.shape,
        levels.cluster[level],
        levels.design[level],
    )
    pull, column, weighted = persons.work[2], persons.work[3], persons.work[5, 0]
    size, directions = traits * clusters.regressors(levels, level), within.directions
    means.add_level(persons.mean, -1.0, levels, level, directions)
    _pull_on_means(persons, within, pull)
    for w in range(traits):
        _curvature_of_means(persons, within.precision[w], column)
        for j in range(w, size, traits):
            clusters.sum_by_cluster(levels.sums[-1, j], pull[w], design[j // traits], cluster)
            for i in range(j, size):
                vm.multiply(weighted, column[i % traits], design[j // traits], count)
                clusters.sum_by_cluster(levels.sums[i, j], weighted, design[i // traits], cluster)
    clusters.project(levels, level, directions)
    clusters.integrate(levels, level)
    centre, effects = levels.work[clusters.CENTRE], levels.effects[level]
    gaussian.standardise(levels.root, centre, effects, levels.rows[level], levels.clusters[level])
    clusters.walk(state.machine, levels, level, directions, state.matrices[0], rng)
    clusters.place(levels, level)
    means.add_level(persons.mean, 1.0, levels, level, directions)
