"""Moving a trait's origin or unit: its persons, clusters and items together.

The responses cannot tell, so only priors and the Jacobian decide, and no response is visited.
"""

import math

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.moves import dense, newton
from mhirt_cli.engines.native.state import INTERCEPT, LOCATION, SCALE, State
from mhirt_cli.engines.native.tape.machine import run

_STEPS_PER_TRAIT = 8


@kernel
def shift(state: State, level: int, rng: np.random.Generator) -> None:
    """Against a level's cluster effects, or against the persons' residuals if `level` is -1.
    The proposal keeps their part of the posterior, and has a stand-in for the items' priors."""
    persons, levels, matrices = state.persons, state.levels, state.matrices
    traits, count = persons.theta.shape
    precision, root, origin, unit = matrices[0], matrices[1], matrices[2, 0], matrices[2, 1]
    given = levels.precision[level] if level >= 0 else state.within.precision
    units = levels.clusters[level] if level >= 0 else count
    vm.fill(origin, 0.0, traits)
    vm.fill(unit, 1.0, traits)
    for k in range(traits * (levels.regressors[level] if level >= 0 else 1)):
        if level >= 0:
            total = vm.total(levels.effects[level, k], units)
        else:
            total = vm.total(persons.theta[k], count) - vm.total(persons.mean[k], count)
        for v in range(traits):
            origin[v] -= given[v, k] * total
            precision[v, k] = units * given[v, k]
    slope, curvature = matrices[2, 2], state.frame.stand_in[1]
    for v in range(traits):
        mean = vm.total(persons.theta[v], count) / count
        slope[v] = state.frame.stand_in[0, v] - curvature[v] * mean
        origin[v] += slope[v]
        precision[v, v] += curvature[v]
    dense.cholesky(precision, root, traits)
    dense.forward(root, origin, traits)
    reach = newton.this_reach(rng)
    for v in range(traits):
        origin[v] = reach * origin[v] + math.sqrt(reach * (2 - reach)) * rng.standard_normal()
    dense.backward(root, origin, traits)
    correction = 0.0
    for v in range(traits):
        correction -= (slope[v] - curvature[v] * origin[v] / 2) * origin[v]
    if _tried(state, origin, unit, correction, rng) and level >= 0:
        for v in range(traits):
            _stretch(levels.effects[level, v], origin[v], 1.0, units)
            _stretch(persons.mean[v], origin[v], 1.0, count)


@kernel
def rescale(state: State, rng: np.random.Generator) -> None:
    """A cheap walk on all but the items, whose part is then put right in one accept step.
    Needs the residuals' scatter matrix."""
    persons, levels, effects = state.persons, state.levels, state.effects
    (traits, count), rows = persons.theta.shape, state.matrices[2]
    origin, unit, log_unit, trial = rows[0], rows[1], rows[2], rows[3]
    vm.fill(origin, 0.0, traits)
    vm.fill(log_unit, 0.0, traits)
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
    for v in range(traits):
        _stretch(persons.mean[v], 0.0, unit[v], count)
        for p in range(len(effects.design)):
            effects.values[p, v] *= unit[v]
    for level in range(len(levels.clusters)):
        size = traits * levels.regressors[level]
        for i in range(size):
            _stretch(levels.effects[level, i], 0.0, unit[i % traits], levels.clusters[level])
            for j in range(size):
                levels.covariance[level, i, j] *= unit[i % traits] * unit[j % traits]
                levels.precision[level, i, j] /= unit[i % traits] * unit[j % traits]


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
    for v in range(traits):
        unit[v] = math.exp(log_unit[v])
    for v in range(traits):
        density += (count + len(effects.design) + state.frame.tilt[v]) * log_unit[v]
        for w in range(traits):
            density -= 0.5 * unit[v] * unit[w] * within.precision[v, w] * within.scatter[v, w]
        for p in range(len(effects.design)):
            gap = unit[v] * effects.values[p, v] - effects.prior_mean
            density -= 0.5 * effects.prior_precision * gap * gap
    for level in range(len(levels.clusters)):
        for i in range(traits * levels.regressors[level]):
            density -= levels.df[level] * log_unit[i % traits]
            density -= (
                0.5
                * levels.scatter[level, i]
                * levels.precision[level, i, i]
                / unit[i % traits] ** 2
            )
    return density


@kernel
def _stretch(values: Floats, origin: float, unit: float, count: int) -> None:
    for n in range(count):
        values[n] = origin + unit * values[n]
