"""What Python calls: whole sweeps, and the probes that tuning needs."""

from typing import NamedTuple, Self

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import entry
from mhirt_cli.engines.native.moves import (
    binary,
    blocks,
    clusters,
    counting,
    frame,
    hyperparameters,
    joint,
    persons,
    structure,
    transport,
)
from mhirt_cli.engines.native.state import State
from mhirt_cli.engines.native.tape.machine import Machine, run

ROUNDS = 2
"""Of items and persons in a sweep. Steep items mix more slowly than what a transport moves."""


class Record(NamedTuple):
    program: int
    """Computes the reported variables that are not unknowns."""
    parameters: Floats
    """A row for each sweep."""
    deviance: Floats
    latent_start: int
    sums: Floats
    """Of the latent variables and of their squares."""

    def from_row(self, row: int) -> Self:
        return self._replace(parameters=self.parameters[row:], deviance=self.deviance[row:])


@entry
def sweeps(
    state: State, record: Record, count: int, climbing: bool, rng: np.random.Generator
) -> None:
    """This is one function because numba optimises a callee again at every level above it."""
    machine, own, within, matrices = state.machine, state.persons, state.within, state.matrices
    effects, levels, people = state.effects, state.levels, len(own.density)
    transports = 1 + len(within.addresses) // transport.LONGEST_WALK
    for row in range(count):
        # In every sweep, so that not even rounding depends on how a run is cut into calls.
        structure.refresh_within(state, True)
        for turn in range(ROUNDS):
            counting.count(machine.memory, own.theta, state.histograms)
            for again in range(1 + state.blocks.further_turns[0]):
                for which in range(len(state.blocks.updates)):
                    if not (again and state.blocks.of_items[which]):
                        blocks.update(machine, state.blocks, which, climbing, rng)
            for which in range(len(state.blocks.sliced)):
                if not state.binary.frees[-1, which]:
                    hyperparameters.update(machine, state.blocks, which, rng)
            for which in range(len(state.binary.columns)):
                binary.update(state, which, rng)

            for level in range(len(levels.clusters)):
                structure.draw_level(state, level, rng)
            if len(effects.design):
                structure.draw_effects(own, within, effects, matrices, rng)
            structure.measure_scatter(own, within)
            structure.walk_within(state, rng)
            if state.frame.rescales:
                frame.rescale(state, rng)
            if state.frame.shifts:
                for level in range(-1 if state.frame.loose else 0, len(levels.clusters)):
                    frame.shift(state, level, rng)

            if turn == 0 and state.joint.tuning[joint.STEPS]:
                joint.update(state, rng)
            persons.update(machine, own, within, rng)
        if len(own.torn_traits):
            persons.mirror(machine, own, within, rng)
        if len(within.addresses) or len(effects.design) or len(levels.clusters):
            persons.fit_stand_in(machine, own)
            for turn in range(transports + state.further_transports[0]):
                transport.update(state, turn == 0, rng)
            for level in range(len(levels.clusters)):
                clusters.draw_mixing(levels, level, rng)

        if len(own.upper):
            persons.draw_upper(own, within, matrices[0], rng)
        record.deviance[row] = -2 * vm.total(own.likelihood, people)
        run(machine, record.program)
        vm.copy(record.parameters[row], machine.memory, record.latent_start)
        latent, size = machine.memory[record.latent_start :], record.sums.shape[1]
        vm.add_scaled(record.sums[0], 1.0, latent, size)
        vm.add_product(record.sums[1], 1.0, latent, latent, size)


@entry
def run_program(machine: Machine, program: int) -> None:
    run(machine, program)


@entry
def probe(state: State, which: int, nudge: Floats) -> None:
    """Moves an update's cells by this much, and fills their work rows."""
    machine, own = state.machine, state.blocks
    low, high = own.first_cell[own.updates[which, 1]], own.first_cell[own.updates[which, 2]]
    blocks.read(machine, own, low, high)
    vm.add_scaled(own.work[blocks.POSITION, low:], 1.0, nudge[low:], high - low)
    blocks.place(machine, own, low, high)
    run(machine, own.updates[which, 0])
    blocks.read(machine, own, low, high)


@entry
def probe_persons(state: State) -> None:
    """Also readies the histograms for `probe`."""
    counting.count(state.machine.memory, state.persons.theta, state.histograms)
    persons.fit_stand_in(state.machine, state.persons)


@entry
def probe_frame(state: State, origin: Floats, unit: Floats) -> float:
    return frame.move_items(state, origin, unit)
