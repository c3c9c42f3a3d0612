"""Runs a tape. Each instruction is one vectorised loop over a tile of responses in L1 cache.

Operands are addresses in one array, which holds the model's state too. A number is a vector of
one lane, so the same instructions serve an item's parameters and its responses.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numba import intp, typeof
from numpy.typing import NDArray

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import call, inlined, standalone

TILE = 512
_CERTAIN = 1 + 1e-9
"""The highest chance that rounding can explain."""


class Op(IntEnum):
    """`a`, `b` and `c` are the operands. A 0 marks one that is a single number."""

    AFFINE = 0  # a * b0 + c0
    AXPY = 1  # a * b0 + c
    MULTIPLY = 2
    DIVIDE = 3
    RECIPROCAL = 4
    EXP = 5
    LOG = 6
    SQRT = 7
    SIGMOID = 8
    PHI = 9
    LOG_GAMMA = 10
    BETA_CDF = 11
    LESS = 12
    EQUAL = 13
    MAXIMUM = 14
    WHERE = 15
    FILL = 16  # a0 in every lane
    FUSED = 17  # a * b + c
    # These add to one number, over all tiles.
    SUM = 18
    DOT = 19
    LOG_PRODUCT = 20
    # These go through stream number `b`.
    LOAD = 21
    LOAD_BYTES = 22
    STORE = 23
    ADD_TO = 24  # a * c0
    MULTIPLY_TO = 25


class Machine(NamedTuple):
    memory: Floats
    code: Ints
    """Rows of op, destination, a, b, c."""
    phases: Ints
    """Rows of first instruction, end, lanes, and the one block that it is about, or -1."""
    programs: Ints
    """Rows of first phase, end, blocks, then two ranges of memory to clear."""
    tiles: Ints
    """For a stream's number plus a tile's, its first segment."""
    segments: Ints
    """Rows of first lane, address, length. A length of -n stands for n lanes whose addresses
    are listed in `scattered`, from that place on."""
    scattered: NDArray[np.uint32]
    small_data: NDArray[np.int8]
    gradient: Floats
    """This and the next three are parts of `memory`. Indexed as the state is."""
    density: Floats
    """By block: the log density. While a program runs, that of all but the responses."""
    likelihood: Floats
    """By block: the responses' part of that. While a program runs, less the log of `product`."""
    product: Floats
    product_to_likelihood: int
    resting: NDArray[np.bool_]
    """Blocks whose results are not wanted just now. The last entry, for -1, is never set."""
    interpreter: int = 0
    """The address of the compiled `interpret`."""


def with_interpreter(machine: Machine) -> Machine:
    return machine._replace(interpreter=standalone(interpret, typeof(machine), intp).address)


@inlined
def run(machine: Machine, program: int) -> None:
    call(machine.interpreter, machine, program)


def interpret(machine: Machine, program: int) -> None:
    memory, row = machine.memory, machine.programs[program]
    blocks = row[2]
    vm.fill(memory[row[3] :], 0.0, row[4] - row[3])
    vm.fill(memory[row[5] :], 0.0, row[6] - row[5])
    density, likelihood, product = machine.density, machine.likelihood, machine.product
    vm.fill(density, 0.0, blocks)
    vm.fill(likelihood, 0.0, blocks)
    vm.fill(product, 1.0, blocks)
    for phase in range(row[0], row[1]):
        first, end, lanes = (
            machine.phases[phase, 0],
            machine.phases[phase, 1],
            machine.phases[phase, 2],
        )
        if machine.resting[machine.phases[phase, 3]]:
            continue
        for tile in range((lanes + TILE - 1) // TILE):
            _execute(machine, first, end, tile, min(TILE, lanes - tile * TILE))
    for block in range(blocks):
        likelihood[block] += vm.log(product[block])
    vm.add_scaled(density, 1.0, likelihood, blocks)


@inlined
def _execute(machine: Machine, first: int, end: int, tile: int, count: int) -> None:
    memory, code = machine.memory, machine.code
    # Whole vectors are faster than a remainder, and nothing reads the spare lanes.
    lanes = count if count == 1 else (count + 7) & -8
    for k in range(first, end):
        op = code[k, 0]
        if op >= Op.LOAD:
            _stream(machine, k, tile)
            continue
        out, a = memory[np.uint64(code[k, 1]) :], memory[np.uint64(code[k, 2]) :]
        b, c = memory[np.uint64(code[k, 3]) :], memory[np.uint64(code[k, 4]) :]
        b0, c0 = b[0], c[0]
        if op == Op.AFFINE:
            for n in range(lanes):
                out[n] = a[n] * b0 + c0
        elif op == Op.AXPY:
            for n in range(lanes):
                out[n] = a[n] * b0 + c[n]
        elif op == Op.MULTIPLY:
            for n in range(lanes):
                out[n] = a[n] * b[n]
        elif op == Op.DIVIDE:
            for n in range(lanes):
                out[n] = a[n] / b[n]
        elif op == Op.RECIPROCAL:
            for n in range(lanes):
                out[n] = 1 / a[n]
        elif op == Op.EXP:
            for n in range(lanes):
                out[n] = vm.exp(a[n])
        elif op == Op.LOG:
            for n in range(lanes):
                out[n] = vm.log(a[n])
        elif op == Op.SQRT:
            for n in range(lanes):
                out[n] = math.sqrt(a[n])
        elif op == Op.SIGMOID:
            for n in range(lanes):
                out[n] = vm.sigmoid(a[n])
        elif op == Op.PHI:
            for n in range(lanes):
                out[n] = vm.phi(a[n])
        elif op == Op.LOG_GAMMA:
            for n in range(count):
                out[n] = math.lgamma(a[n])
        elif op == Op.BETA_CDF:
            for n in range(count):
                out[n] = vm.beta_cdf(a[n], b[n], c[n])
        elif op == Op.LESS:
            for n in range(lanes):
                out[n] = 1.0 if a[n] < b[n] else 0.0
        elif op == Op.EQUAL:
            for n in range(lanes):
                out[n] = 1.0 if a[n] == b[n] else 0.0
        elif op == Op.MAXIMUM:
            for n in range(lanes):
                x, y = a[n], b[n]
                out[n] = y if (x < y) | (y != y) else x
        elif op == Op.WHERE:
            for n in range(lanes):
                x, y = b[n], c[n]
                out[n] = x if a[n] != 0 else y
        elif op == Op.FILL:
            vm.fill(out, a[0], lanes)
        elif op == Op.FUSED:
            for n in range(lanes):
                out[n] = a[n] * b[n] + c[n]
        elif op == Op.SUM:
            out[0] += vm.total(a, count)
        elif op == Op.DOT:
            out[0] += vm.dot(a, b, count)
        else:
            out[0] += vm.log_product(a, count, _CERTAIN)


@inlined
def _stream(machine: Machine, k: int, tile: int) -> None:
    """Moves a tile between a register and wherever its lanes belong, a stretch at a time."""
    memory, code, segments = machine.memory, machine.code, machine.segments
    op, stream, factor = code[k, 0], code[k, 3] + tile, memory[code[k, 4]]
    register = code[k, 1] if op <= Op.LOAD_BYTES else code[k, 2]
    for s in range(machine.tiles[stream], machine.tiles[stream + 1]):
        address, length = np.uint64(segments[s, 1]), segments[s, 2]
        near = memory[np.uint64(register + segments[s, 0]) :]
        if op == Op.LOAD_BYTES:
            small = machine.small_data[address:]
            for n in range(length):
                near[n] = small[n]
            continue
        far = memory[address:]
        if length < 0:
            _scatter(machine, op, near, machine.scattered[address:], -length, factor)
            continue
        if op == Op.LOAD:
            for n in range(length):
                near[n] = far[n]
        elif op == Op.STORE:
            for n in range(length):
                far[n] = near[n]
        elif op == Op.ADD_TO:
            for n in range(length):
                far[n] += factor * near[n]
        else:
            logs = far[np.uint64(machine.product_to_likelihood) :]
            for n in range(length):
                far[n], logs[n] = _multiplied(far[n], logs[n], near[n])


@inlined
def _scatter(
    machine: Machine,
    op: int,
    near: Floats,
    addresses: NDArray[np.uint32],
    count: int,
    factor: float,
) -> None:
    memory, logs = machine.memory, machine.memory[np.uint64(machine.product_to_likelihood) :]
    if op == Op.LOAD:
        for n in range(count):
            near[n] = memory[addresses[n]]
    elif op == Op.STORE:
        for n in range(count):
            memory[addresses[n]] = near[n]
    elif op == Op.ADD_TO:
        for n in range(count):
            memory[addresses[n]] += factor * near[n]
    else:
        for n in range(count):
            at = addresses[n]
            memory[at], logs[at] = _multiplied(memory[at], logs[at], near[n])


@inlined
def _multiplied(product: float, log: float, chance: float) -> tuple[float, float]:
    """Powers of two move to the logarithm, so no length of test can underflow."""
    product *= chance
    valid = (chance > vm.TINY) & (chance <= _CERTAIN)
    return vm.mantissa(product), log + (vm.LOG_2 * vm.exponent(product) if valid else -np.inf)
