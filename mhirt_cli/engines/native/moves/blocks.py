"""Moving the unknowns of the item templates: items' parameters, shared ones, person variables."""

import math

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.moves import newton
from mhirt_cli.engines.native.moves.dense import accepts
from mhirt_cli.engines.native.state import LOG, LOGIT, Blocks
from mhirt_cli.engines.native.tape.machine import Machine, run

# Rows of `work`.
POSITION, GRADIENT, _SAVED, _STEP, _NOISE, DENSITY, _BEFORE, _REACH = range(8)
WORK_ROWS = 8


@kernel
def update(
    machine: Machine, blocks: Blocks, which: int, climbing: bool, rng: np.random.Generator
) -> None:
    """While `climbing`, early in warm-up, any gain is accepted too."""
    first, end, work = blocks.updates[which, 1], blocks.updates[which, 2], blocks.work
    position, gradient, step, noise = work[POSITION], work[GRADIENT], work[_STEP], work[_NOISE]
    look(machine, blocks, which)
    for block in range(first, end):
        low, high = blocks.first_cell[block], blocks.first_cell[block + 1]
        root, size = blocks.root[blocks.first_entry[block] :], high - low
        reach = blocks.reach[block] * newton.this_reach(rng)
        work[_BEFORE, block], work[_REACH, block] = work[DENSITY, block], reach
        _forward(root, gradient[low:], size)
        for cell in range(low, high):
            work[_SAVED, cell] = machine.memory[blocks.address[cell]]
            noise[cell] = rng.standard_normal()
            step[cell] = gradient[cell] = newton.step(gradient[cell], reach, noise[cell])
        _backward(root, gradient[low:], size)
        for cell in range(low, high):
            position[cell] += gradient[cell]
    place(machine, blocks, which)

    look(machine, blocks, which)
    for block in range(first, end):
        low, high = blocks.first_cell[block], blocks.first_cell[block + 1]
        _forward(blocks.root[blocks.first_entry[block] :], gradient[low:], high - low)
        gain = ratio = work[DENSITY, block] - work[_BEFORE, block]
        for cell in range(low, high):
            ratio += newton.log_ratio(step[cell], noise[cell], gradient[cell], work[_REACH, block])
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
        low, high = blocks.first_cell[block], blocks.first_cell[block + 1]
        jacobian = 1.0
        for cell in range(low, high):
            x, slope = memory[blocks.address[cell]], machine.gradient[blocks.address[cell]]
            if blocks.transform[cell] == LOG:
                position[cell], gradient[cell] = math.log(x), slope * x + 1
                jacobian *= x
            elif blocks.transform[cell] == LOGIT:
                position[cell] = math.log(x / (1 - x))
                gradient[cell] = slope * x * (1 - x) + 1 - 2 * x
                jacobian *= x * (1 - x)
            else:
                position[cell], gradient[cell] = x, slope
        for cell in range(low, high):
            partner = blocks.slope[cell]
            if partner >= 0:
                scale = memory[blocks.address[partner]]
                gradient[partner] -= gradient[cell] * position[cell] + 1
                position[cell], gradient[cell] = position[cell] * scale, gradient[cell] / scale
                jacobian /= scale
        log_jacobian = 0.0 if jacobian == 1 else math.log(jacobian)
        blocks.work[DENSITY, block] = machine.density[block - first] + log_jacobian


@kernel
def place(machine: Machine, blocks: Blocks, which: int) -> None:
    """Sets the state from the positions."""
    position, first_cell = blocks.work[POSITION], blocks.first_cell
    for cell in range(first_cell[blocks.updates[which, 1]], first_cell[blocks.updates[which, 2]]):
        x = position[cell]
        if blocks.transform[cell] == LOG:
            x = math.exp(x)
        elif blocks.transform[cell] == LOGIT:
            x = 1 / (1 + math.exp(-x))
        elif blocks.slope[cell] >= 0:
            x *= math.exp(-position[blocks.slope[cell]])
        machine.memory[blocks.address[cell]] = x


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
