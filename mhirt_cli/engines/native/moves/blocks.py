"""Moving the unknowns of the item templates: items' parameters, shared ones, person variables."""

import math

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import inlined, kernel
from mhirt_cli.engines.native.moves import newton
from mhirt_cli.engines.native.moves.dense import accepts
from mhirt_cli.engines.native.state import LOG, Blocks
from mhirt_cli.engines.native.tape.machine import Machine, run

# Rows of `work`: by cell, then by block.
POSITION, GRADIENT, _SAVED, _MOMENTUM, _NORMAL = range(5)
REACH, LEFT, RATIO, _GAIN = range(5, 9)
WORK_ROWS = 9
_MOST_STEPS = 16
_MOST_BOUNCES = 20


@kernel
def update(
    machine: Machine, blocks: Blocks, which: int, climbing: bool, rng: np.random.Generator
) -> None:
    """Each block takes one or more steps of `newton`, and is accepted or refused by itself.
    While `climbing`, early in warm-up, any gain is accepted too."""
    first, end, work = blocks.updates[which, 1], blocks.updates[which, 2], blocks.work
    left, ratio, gain, longest = work[LEFT], work[RATIO], work[_GAIN], 1
    launch(machine, blocks, first, end, rng)
    for block in range(first, end):
        work[REACH, block] = reach = blocks.reach[block] * newton.this_reach(rng)
        steps = 1
        if blocks.turn[block]:
            steps += int(blocks.turn[block] * (0.5 + rng.random()) / math.acos(1 - reach))
        left[block] = steps = min(steps, _MOST_STEPS)
        longest = max(longest, steps)
    run(machine, blocks.updates[which, 0])
    vm.fill(gain[first:], 0.0, end - first)
    vm.add_scaled(gain[first:], -1.0, machine.density, end - first)
    for step in range(longest):
        if step:
            run(machine, blocks.updates[which, 3])
        leap(machine, blocks, first, end, step == 0, False)
        for block in range(first, end):
            machine.resting[block - first] = left[block] == 0 and step + 1 < longest
    run(machine, blocks.updates[which, 0])
    leap(machine, blocks, first, end, False, True)
    for block in range(first, end):
        gain[block] += machine.density[block - first]
        if accepts(gain[block] + ratio[block], rng) or (climbing and gain[block] > 0):
            blocks.accepted[block] += 1
        else:
            restore(machine.memory, blocks, blocks.first_cell[block], blocks.first_cell[block + 1])


@kernel
def launch(
    machine: Machine, blocks: Blocks, first: int, end: int, rng: np.random.Generator
) -> None:
    """Saves these blocks and gives them momentum. Starts each one's log ratio, which `leap`
    completes but for the density."""
    for block in range(first, end):
        blocks.work[RATIO, block] = 0.0
        for cell in range(blocks.first_cell[block], blocks.first_cell[block + 1]):
            blocks.work[_SAVED, cell] = machine.memory[blocks.address[cell]]
            blocks.work[_MOMENTUM, cell] = momentum = rng.standard_normal()
            blocks.work[RATIO, block] += 0.5 * momentum**2


@inlined
def restore(memory: Floats, blocks: Blocks, low: int, high: int) -> None:
    for cell in range(low, high):
        memory[blocks.address[cell]] = blocks.work[_SAVED, cell]


@kernel
def leap(
    machine: Machine, blocks: Blocks, first: int, end: int, starting: bool, last: bool
) -> None:
    """The next step of each block that has any left, after a program has run. The `last`, which
    all take, only changes the momentum."""
    work = blocks.work
    position, vector, momentum, left = work[POSITION], work[GRADIENT], work[_MOMENTUM], work[LEFT]
    for block in range(first, end):
        if not (left[block] or last):
            continue
        left[block] -= 1
        low, high = blocks.first_cell[block], blocks.first_cell[block + 1]
        root, size = blocks.root[blocks.first_entry[block] :], high - low
        kick, drift = newton.kick_and_drift(work[REACH, block])
        jacobian = read(machine, blocks, low, high)
        if not (starting or last):
            kick *= 2
        elif jacobian != 1:
            work[RATIO, block] += math.log(jacobian if last else 1 / jacobian)
        _forward(root, vector[low:], size)
        for cell in range(low, high):
            momentum[cell] += kick * newton.tamed(vector[cell])
            vector[cell] = drift * momentum[cell]
            work[RATIO, block] -= 0.5 * last * momentum[cell] ** 2
        if last:
            continue
        _backward(root, vector[low:], size)
        outside = False
        for cell in range(low, high):
            position[cell] += vector[cell]
            outside |= not blocks.lower[cell] < position[cell] < blocks.upper[cell]
        if outside:
            _bounce(blocks, root, low, high, drift)
        place(machine, blocks, low, high)


@kernel
def _bounce(blocks: Blocks, root: Floats, low: int, high: int, drift: float) -> None:
    """Mirrors the step, which is in the gradient's row, in each bound that it has crossed."""
    position, step, momentum = blocks.work[POSITION], blocks.work[GRADIENT], blocks.work[_MOMENTUM]
    normal, size = blocks.work[_NORMAL, low:], high - low
    for _ in range(_MOST_BOUNCES):
        earliest, share = -1, 0.0
        for cell in range(low, high):
            inside = min(max(position[cell], blocks.lower[cell]), blocks.upper[cell])
            if inside != position[cell] and (position[cell] - inside) / step[cell] > share:
                earliest, share = cell, (position[cell] - inside) / step[cell]
        if earliest < 0:
            return
        vm.fill(normal, 0.0, size)
        normal[earliest - low] = 1
        _forward(root, normal, size)
        change = -2 * step[earliest] / vm.dot(normal, normal, size)
        vm.add_scaled(momentum[low:], change / drift, normal, size)
        _backward(root, normal, size)
        vm.add_scaled(step[low:], change, normal, size)
        vm.add_scaled(position[low:], change * share, normal, size)
    position[low] = np.nan


@inlined
def read(machine: Machine, blocks: Blocks, low: int, high: int) -> float:
    """These cells' position and gradient, in the coordinates of their proposals, after a program
    has run. Returns the Jacobian."""
    position, gradient, jacobian = blocks.work[POSITION], blocks.work[GRADIENT], 1.0
    for cell in range(low, high):
        position[cell] = machine.memory[blocks.address[cell]]
        gradient[cell] = machine.gradient[blocks.address[cell]]
    for cell in range(low, high):
        partner = blocks.slope[cell]
        if partner >= 0:
            scale = position[partner]
            gradient[partner] -= (gradient[cell] * position[cell] + 1) / scale
            position[cell], gradient[cell] = position[cell] * scale, gradient[cell] / scale
            jacobian /= scale
    for cell in range(high - 1, low - 1, -1):
        if blocks.transform[cell] == LOG:
            if blocks.previous[cell] >= 0:
                position[cell] -= position[blocks.previous[cell]]
                gradient[blocks.previous[cell]] += gradient[cell]
            jacobian *= position[cell]
            gradient[cell] = gradient[cell] * position[cell] + 1
            position[cell] = math.log(position[cell])
    return jacobian


@inlined
def place(machine: Machine, blocks: Blocks, low: int, high: int) -> None:
    """Sets these cells of the state from their positions."""
    position = blocks.work[POSITION]
    for cell in range(low, high):
        value = position[cell]
        if blocks.transform[cell] == LOG:
            value = math.exp(value)
            if blocks.previous[cell] >= 0:
                value += machine.memory[blocks.address[blocks.previous[cell]]]
        machine.memory[blocks.address[cell]] = value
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
