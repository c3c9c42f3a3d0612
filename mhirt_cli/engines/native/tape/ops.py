"""The operations that a graph is made of, and a loop as a list of them."""

from enum import IntEnum
from typing import NamedTuple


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
    # These have one address for all lanes.
    SUM = 17
    DOT = 18
    LOG_PRODUCT = 19  # is added to what is there
    NUMBER = 20
    # These have an address for each lane.
    LOAD = 21
    LOAD_BYTES = 22
    STORE = 23
    ADD_TO = 24
    MULTIPLY_TO = 25


class Instruction(NamedTuple):
    op: Op
    operands: tuple[int, ...] = ()
    """The places of earlier instructions."""
    listed: bool = False
    """Whether its lanes' addresses are listed one by one, rather than consecutive."""


class Loop(NamedTuple):
    """It holds no address and no size, so all items of a kind share one."""

    instructions: tuple[Instruction, ...]
    width: int
