"""Moving a trait's origin or unit: its persons, clusters and items together.

The responses cannot tell, so only priors and the Jacobian decide, and no response is visited.
"""

import math

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import inlined, kernel
from mhirt_cli.engines.native.moves import dense, means, newton
from mhirt_cli.engines.native.state import INTERCEPT, LOCATION, SCALE, State
from mhirt_cli.engines.native.tape.machine import run

_STEPS_PER_TRAIT = 8


@kernel
def shift(state: State, level: int, rng: np.random.Generator) -> None:
    """Against a level's cluster effects, or against the persons' residuals if `level` is -1.
    The proposal keeps their part of the posterior, and has a stand-in for the items' priors."""
    persons, levels, matrices = state.persons, state.levels, state.matrices
    (traits, count), precision, root = persons.theta.shape, matrices[0], matrices[1]
    origin, unit, slope, change = matrices[2, 0], matrices[2, 1], matrices[2, 2], matrices[2, 3]
    given = levels.precision[level] if level >= 0 else state.within.precision
    units, rows = (levels.clusters[level], levels.rows[level]) if level >= 0 else (count, traits)
    along, curvature, size = matrices[3], state.frame.stand_in[1], 0
    while size < rows and (level < 0 or levels.regressor[level, size] == 0):
        for v in range(traits):
            own = (
                state.within.directions[levels.direction[level, size], v]
                if level >= 0
                else v == size
            )
            along[size, v] = own
        size += 1
    for v in range(traits):
        slope[v] = (
            state.frame.stand_in[0, v] - curvature[v] * vm.total(persons.theta[v], count) / count
        )
    for i in range(size):
        change[i] = vm.dot(along[i], slope, traits)
        vm.multiply(origin, along[i], curvature, traits)
        for j in range(size):
            precision[i, j] = units * given[i, j] + vm.dot(origin, along[j], traits)
    for k in range(rows):
        if level >= 0:
            total = vm.total(levels.effects[level, k], units)
        else:
            total = vm.total(persons.theta[k], count) - vm.total(persons.mean[k], count)
        vm.add_scaled(change, -total, given[k], size)
    dense.cholesky(precision, root, size)
    dense.forward(root, change, size)
    reach = newton.this_reach(rng)
    for i in range(size):
        change[i] = reach * change[i] + math.sqrt(reach * (2 - reach)) * rng.standard_normal()
    dense.backward(root, change, size)
    vm.fill(origin, 0.0, traits)
    vm.fill(unit, 1.0, traits)
    for i in range(size):
        vm.add_scaled(origin, change[i], along[i], traits)
    correction = 0.0
    for v in range(traits):
        correction -= (slope[v] - curvature[v] * origin[v] / 2) * origin[v]
    if _tried(state, origin, unit, correction, rng) and level >= 0:
        for i in range(size):
            _stretch(levels.effects[level, i], change[i], 1.0, units)
        for v in range(traits):
            _stretch(persons.mean[v], origin[v], 1.0, count)


@kernel
def rescale(state: State, rng: np.random.Generator) -> None:
    """A cheap walk on all but the items, whose part is then put right in one accept step.
    Needs the residuals, and their scatter matrix."""
    persons, levels, effects = state.persons, state.levels, state.effects
    (traits, count), rows = persons.theta.shape, state.matrices[2]
    origin, unit, log_unit, trial = rows[0], rows[1], rows[2], rows[3]
    vm.fill(origin, 0.0, traits)
    vm.fill(log_unit, 0.0, traits)
    if state.frame.staying:
        _measure_what_stays(state)
    current = _unit_density(state, log_unit, unit)
    for _ in range(_STEPS_PER_TRAIT * traits):
        # One trait, or all together, which is the easy way when they are highly correlated.
        pick, step = int(rng.random() * (traits + 1)), 2.4 * rng.standard_normal()
        information = count * (
            traits * 2 if pick == traits else 1 + state.within.precision[pick, pick]
        )
        for v in range(traits):
            trial[v] = log_unit[v] + (step / math.sqrt(information) if pick in (v, traits) else 0.0)
        proposed = _unit_density(state, trial, unit)
        if dense.accepts(proposed - current, rng):
            current = proposed
            vm.copy(log_unit, trial, traits)
    _unit_density(state, log_unit, unit)
    if not _tried(state, origin, unit, -vm.dot(state.frame.tilt, log_unit, traits), rng):
        return
    own_trait = state.frame.own_trait
    for j in range(len(effects.all)):
        effects.values[j] *= _unit_of(unit, own_trait[effects.direction[j]])
    for level in range(len(levels.clusters)):
        for i in range(levels.rows[level]):
            one = _unit_of(unit, own_trait[levels.direction[level, i]])
            _stretch(levels.effects[level, i], 0.0, one, levels.clusters[level])
            for j in range(levels.rows[level]):
                both = one * _unit_of(unit, own_trait[levels.direction[level, j]])
                levels.covariance[level, i, j] *= both
                levels.precision[level, i, j] /= both
    means.predict(persons.mean, effects, levels, state.within.directions)


@kernel
def _measure_what_stays(state: State) -> None:
    persons, within, directions = state.persons, state.within, state.matrices[3]
    (traits, count), residual, staying = persons.theta.shape, persons.work[0], persons.work[1]
    for k in range(len(within.directions)):
        for v in range(traits):
            directions[k, v] = within.directions[k, v] * (state.frame.own_trait[k] < 0)
    means.predict(staying, state.effects, state.levels, directions)
    for v in range(traits):
        for w in range(traits):
            state.frame.cross[0, v, w] = vm.dot(residual[v], staying[w], count)
            state.frame.cross[1, v, w] = vm.dot(staying[v], staying[w], count)


@inlined
def _unit_of(unit: Floats, trait: int) -> float:
    return unit[trait] if trait >= 0 else 1.0


@kernel
def move_items(state: State, origin: Floats, unit: Floats) -> float:
    """Moves the items and the persons' traits. Returns the items' log prior and log Jacobian."""
    memory, cells, (traits, count) = (
        state.machine.memory,
        state.frame.cells,
        state.persons.theta.shape,
    )
    power = state.matrices[3, 0]
    vm.fill(power, 0.0, traits)
    # Intercepts come last, so their slopes have moved by then.
    for k in range(len(cells)):
        address, v, role = cells[k, 0], cells[k, 1], cells[k, 2]
        if role == INTERCEPT:
            memory[address] -= state.frame.sign * memory[cells[k, 3]] * origin[v]
        elif role == SCALE:
            memory[address] /= unit[v]
            power[v] -= 1
        else:
            memory[address] = memory[address] * unit[v] + (origin[v] if role == LOCATION else 0.0)
            power[v] += 1
    jacobian = 0.0
    for v in range(traits):
        _stretch(state.persons.theta[v], origin[v], unit[v], count)
        jacobian += power[v] * math.log(unit[v])
    run(state.machine, state.frame.program)
    return state.machine.density[0] + jacobian


@kernel
def _tried(
    state: State, origin: Floats, unit: Floats, correction: float, rng: np.random.Generator
) -> bool:
    run(state.machine, state.frame.program)
    before = state.machine.density[0]
    if dense.accepts(move_items(state, origin, unit) - before + correction, rng):
        return True
    for v in range(len(state.persons.theta)):
        origin[v], unit[v] = -origin[v] / unit[v], 1 / unit[v]
    move_items(state, origin, unit)
    return False


@kernel
def _unit_density(state: State, log_unit: Floats, unit: Floats) -> float:
    """Of the structure, with its Jacobian. The cluster effects' part does not change."""
    within, effects, levels = state.within, state.effects, state.levels
    (traits, count), density = state.persons.theta.shape, 0.0
    own_trait, cross = state.frame.own_trait, state.frame.cross
    for v in range(traits):
        unit[v] = math.exp(log_unit[v])
    for v in range(traits):
        density += (count + state.frame.tilt[v]) * log_unit[v]
        for w in range(traits):
            scatter = unit[v] * (
                unit[w] * within.scatter[v, w] + 2 * (unit[w] - 1) * cross[0, v, w]
            )
            scatter += (unit[v] - 1) * (unit[w] - 1) * cross[1, v, w]
            density -= 0.5 * within.precision[v, w] * scatter
    for j in range(len(effects.all)):
        own = own_trait[effects.direction[j]]
        if own >= 0:
            gap = unit[own] * effects.values[j] - effects.prior_mean
            density += log_unit[own] - 0.5 * effects.prior_precision * gap * gap
    for level in range(len(levels.clusters)):
        for i in range(levels.rows[level]):
            own = own_trait[levels.direction[level, i]]
            if own >= 0:
                trace = levels.scatter[level, i] * levels.precision[level, i, i]
                density -= levels.df[level] * log_unit[own] + 0.5 * trace / unit[own] ** 2
    return density


@kernel
def _stretch(values: Floats, origin: float, unit: float, count: int) -> None:
    for n in range(count):
        values[n] = origin + unit * values[n]
