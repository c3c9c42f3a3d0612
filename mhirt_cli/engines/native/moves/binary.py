"""Persons' variables that are 0 or 1, such as the mastery of an attribute, a column at a time.

Given a column, the parameters of its prior can hardly move, so they move with it summed out. That
takes no formula of its own: the prior is linear in the variable, so it becomes that sum when the
cells hold the weight that all else gives to 1.
"""

import math

import numpy as np

from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.moves import hyperparameters
from mhirt_cli.engines.native.state import State
from mhirt_cli.engines.native.tape.machine import run

_LARGEST_LOG_ODDS = 30.0
"""Beyond this, a weight would round to 1."""


@kernel
def update(state: State, column: int, rng: np.random.Generator) -> None:
    machine, binary, saved = state.machine, state.binary, state.persons.work[0, 0]
    (address, prior, others), count = binary.columns[column], len(saved)
    cells, density = machine.memory[address:], machine.density
    for value in range(2):
        vm.copy(saved, density, count)
        vm.fill(cells, float(value), count)
        run(machine, others)
    for n in range(count):
        against = min(max(saved[n] - density[n], -_LARGEST_LOG_ODDS), _LARGEST_LOG_ODDS)
        cells[n] = 1 / (1 + math.exp(against))
    for k in range(len(state.blocks.sliced)):
        if binary.frees[column, k]:
            hyperparameters.update(machine, state.blocks, k, rng)
    run(machine, prior)
    for n in range(count):
        saved[n], cells[n] = math.log(cells[n]) - density[n], 1.0
    run(machine, prior)
    for n in range(count):
        cells[n] = saved[n] + density[n] > -rng.standard_exponential()
