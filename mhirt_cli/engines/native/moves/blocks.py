"""Moving the unknowns of the item templates: items' parameters, shared ones, person variables."""

import math

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.moves import newton
from mhirt_cli.engines.native.moves.dense import accepts
from mhirt_cli.engines.native.state import LOG, Blocks
from mhirt_cli.engines.native.tape.machine import Machine, run

# Rows of `work`.
POSITION, GRADIENT, _SAVED, _MOMENTUM, DENSITY, _START, _ENERGY, _REACH, _LEFT = range(9)
WORK_ROWS = 9


@kernel
def update(
    machine: Machine, blocks: Blocks, which: int, climbing: bool, rng: np.random.Generator
) -> None:
    """Each block takes one or more steps of `newton`, and is accepted or refused by itself.
    While `climbing`, early in warm-up, any gain is accepted too."""
    first, end, work = blocks.updates[which, 1], blocks.updates[which, 2], blocks.work
    position, gradient, momentum, left = (
        work[POSITION],
        work[GRADIENT],
        work[_MOMENTUM],
        work[_LEFT],
    )
    starting, moving = True, end - first
    while moving:
        look(machine, blocks, which)
        for block in range(first, end):
            if machine.resting[block - first]:
                continue
            low, high = blocks.first_cell[block], blocks.first_cell[block + 1]
            root, size = blocks.root[blocks.first_entry[block] :], high - low
            _forward(root, gradient[low:], size)
            if starting:
                _launch(machine, blocks, block, rng)
            kick, drift = newton.kick_and_drift(work[_REACH, block])
            kick *= 1 if starting or not left[block] else 2
            for cell in range(low, high):
                momentum[cell] += kick * newton.tamed(gradient[cell])
                gradient[cell] = drift * momentum[cell]
            if left[block]:
                left[block] -= 1
                _backward(root, gradient[low:], size)
                for cell in range(low, high):
                    position[cell] += gradient[cell]
                place(machine, blocks, low, high)
            else:
                _land(machine, blocks, block, climbing, rng)
                machine.resting[block - first] = True
                moving -= 1
        starting = False
    for block in range(end - first):
        machine.resting[block] = False


@kernel
def _launch(machine: Machine, blocks: Blocks, block: int, rng: np.random.Generator) -> None:
    work = blocks.work
    work[_START, block], work[_ENERGY, block] = work[DENSITY, block], 0.0
    work[_REACH, block] = blocks.reach[block] * newton.this_reach(rng)
    work[_LEFT, block] = 1 + int(blocks.steps[block] * (0.5 + 0.5 * rng.random()))
    for cell in range(blocks.first_cell[block], blocks.first_cell[block + 1]):
        work[_SAVED, cell] = machine.memory[blocks.address[cell]]
        work[_MOMENTUM, cell] = rng.standard_normal()
        work[_ENERGY, block] += 0.5 * work[_MOMENTUM, cell] ** 2


@kernel
def _land(
    machine: Machine, blocks: Blocks, block: int, climbing: bool, rng: np.random.Generator
) -> None:
    low, high, work = blocks.first_cell[block], blocks.first_cell[block + 1], blocks.work
    gain = work[DENSITY, block] - work[_START, block]
    ratio = gain + work[_ENERGY, block]
    for cell in range(low, high):
        ratio -= 0.5 * work[_MOMENTUM, cell] ** 2
    if accepts(ratio, rng) or (climbing and gain > 0):
        blocks.accepted[block] += 1
    else:
        for cell in range(low, high):
            machine.memory[blocks.address[cell]] = work[_SAVED, cell]


@kernel
def look(machine: Machine, blocks: Blocks, which: int) -> None:
    """Each block's position, log density and gradient, in the coordinates of its proposals."""
    run(machine, blocks.updates[which, 0])
    first, memory = blocks.updates[which, 1], machine.memory
    position, gradient = blocks.work[POSITION], blocks.work[GRADIENT]
    for block in range(first, blocks.updates[which, 2]):
        if machine.resting[block - first]:
            continue
        low, high = blocks.first_cell[block], blocks.first_cell[block + 1]
        jacobian = 1.0
        for cell in range(low, high):
            position[cell] = memory[blocks.address[cell]]
            gradient[cell] = machine.gradient[blocks.address[cell]]
        for cell in range(low, high):
            partner = blocks.slope[cell]
            if partner >= 0:
                scale = position[partner]
                gradient[partner] -= (gradient[cell] * position[cell] + 1) / scale
                position[cell], gradient[cell] = position[cell] * scale, gradient[cell] / scale
                jacobian /= scale
        for cell in range(low, high):
            if blocks.transform[cell] == LOG:
                jacobian *= position[cell]
                gradient[cell] = gradient[cell] * position[cell] + 1
                position[cell] = math.log(position[cell])
        log_jacobian = 0.0 if jacobian == 1 else math.log(jacobian)
        blocks.work[DENSITY, block] = machine.density[block - first] + log_jacobian


@kernel
def place(machine: Machine, blocks: Blocks, low: int, high: int) -> None:
    """Sets these cells of the state from their positions."""
    position = blocks.work[POSITION]
    for cell in range(low, high):
        logged = blocks.transform[cell] == LOG
        machine.memory[blocks.address[cell]] = (
            math.exp(position[cell]) if logged else position[cell]
        )
    for cell in range(low, high):
        if blocks.slope[cell] >= 0:
            machine.memory[blocks.address[cell]] /= machine.memory[
                blocks.address[blocks.slope[cell]]
            ]


@kernel
def _forward(root: Floats, vector: Floats, size: int) -> None:
    for i in range(size):
        for k in range(i):
            vector[i] -= root[i * size + k] * vector[k]
        vector[i] *= root[i * size + i]


@kernel
def _backward(root: Floats, vector: Floats, size: int) -> None:
    for back in range(size):
        i = size - 1 - back
        for k in range(i + 1, size):
            vector[i] -= root[k * size + i] * vector[k]
        vector[i] *= root[i * size + i]
