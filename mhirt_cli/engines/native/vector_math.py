"""Loops over whole rows, each simple enough for LLVM to vectorise."""

import math

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native.compiling import kernel, reduction

_FACTORS_A_LOG = 32


@reduction
def total(values: Floats, count: int) -> float:
    result = 0.0
    for n in range(count):
        result += values[n]
    return result


@reduction
def dot(first: Floats, second: Floats, count: int) -> float:
    result = 0.0
    for n in range(count):
        result += first[n] * second[n]
    return result


@kernel
def add_scaled(target: Floats, factor: float, source: Floats, count: int) -> None:
    for n in range(count):
        target[n] += factor * source[n]


@kernel
def add_product(target: Floats, factor: float, first: Floats, second: Floats, count: int) -> None:
    for n in range(count):
        target[n] += factor * first[n] * second[n]


@kernel
def multiply(target: Floats, first: Floats, second: Floats, count: int) -> None:
    for n in range(count):
        target[n] = first[n] * second[n]


@kernel
def fill(target: Floats, value: float, count: int) -> None:
    for n in range(count):
        target[n] = value


@kernel
def copy(target: Floats, source: Floats, count: int) -> None:
    for n in range(count):
        target[n] = source[n]


@reduction
def log_product(values: Floats, count: int) -> float:
    """With one logarithm for many values, which must lie between 1e-9 and 1e9."""
    result = 0.0
    for start in range(0, count, _FACTORS_A_LOG):
        part, product = values[start:], 1.0
        for n in range(min(_FACTORS_A_LOG, count - start)):
            product *= part[n]
        result += math.log(product)
    return result
