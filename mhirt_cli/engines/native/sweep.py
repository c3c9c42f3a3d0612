"""What Python calls: whole sweeps, and the probes that tuning needs."""

from typing import NamedTuple

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import entry, kernel
from mhirt_cli.engines.native.moves import (
    blocks,
    frame,
    hyperparameters,
    persons,
    structure,
    transport,
)
from mhirt_cli.engines.native.state import Blocks, State
from mhirt_cli.engines.native.tape.machine import Machine, run

_CHEAP_STEPS_PER_PARAMETER = 2


class Record(NamedTuple):
    program: int
    """Computes the reported variables that are not unknowns."""
    parameters: Floats
    """A row for each sweep."""
    deviance: Floats
    latent_start: int
    sums: Floats
    """Of the latent variables and of their squares."""


@entry
def sweeps(
    state: State, record: Record, count: int, climbing: bool, rng: np.random.Generator
) -> None:
    """Records each sweep if `record` has rows for them."""
    structure.refresh_within(
        state.machine, state.within, len(state.persons.density), state.matrices[0]
    )
    structure.predict(state.persons, state.effects, state.levels)
    for row in range(count):
        for which in range(len(state.blocks.updates)):
            blocks.update(state.machine, state.blocks, which, climbing, rng)
        hyperparameters.update(state.machine, state.blocks, rng)
        _update_structure(state, rng)
        persons.update(state.machine, state.persons, state.within, rng)
        if len(state.persons.torn_traits):
            persons.mirror(state.machine, state.persons, state.within, rng)
        if len(state.within.addresses) or len(state.effects.design) or len(state.levels.clusters):
            transport.update(state, rng)
        if len(record.deviance):
            _keep(state, record, row, rng)


@entry
def run_program(machine: Machine, program: int) -> None:
    run(machine, program)


@entry
def probe(machine: Machine, own: Blocks, which: int, moved: bool) -> None:
    """Fills the blocks' work rows, after setting the state from their positions if `moved`."""
    if moved:
        blocks.place(machine, own, which)
    blocks.look(machine, own, which)


@entry
def probe_frame(state: State, origin: Floats, unit: Floats) -> float:
    return frame.move_items(state, origin, unit)


@kernel
def _update_structure(state: State, rng: np.random.Generator) -> None:
    own, within, effects, levels = state.persons, state.within, state.effects, state.levels
    for level in range(len(levels.clusters)):
        structure.draw_cluster_effects(own, within, levels, level, rng)
        structure.trade_effects(effects, levels, level, state.matrices, rng)
        size = len(own.theta) * levels.regressors[level]
        structure.draw_covariance(levels, level, size, state.matrices, rng)
    if len(effects.design):
        structure.draw_effects(own, within, effects, state.matrices, rng)
    structure.measure_scatter(own, within)
    steps = _CHEAP_STEPS_PER_PARAMETER * len(within.addresses)
    structure.walk_within(state.machine, own, within, steps, False, state.matrices[0], rng)
    if state.frame.rescales:
        frame.rescale(state, rng)
    if state.frame.shifts:
        for level in range(0 if len(levels.clusters) else -1, len(levels.clusters)):
            frame.shift(state, level, rng)


@kernel
def _keep(state: State, record: Record, row: int, rng: np.random.Generator) -> None:
    memory = state.machine.memory
    if len(state.persons.upper):
        persons.draw_upper(state.persons, state.within, state.matrices[0], rng)
    record.deviance[row] = -2 * vm.total(state.persons.likelihood, len(state.persons.likelihood))
    run(state.machine, record.program)
    vm.copy(record.parameters[row], memory, record.parameters.shape[1])
    latent, size = memory[record.latent_start :], record.sums.shape[1]
    vm.add_scaled(record.sums[0], 1.0, latent, size)
    vm.add_product(record.sums[1], 1.0, latent, latent, size)
