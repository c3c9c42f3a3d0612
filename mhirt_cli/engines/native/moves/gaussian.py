"""Many small Gaussians at once, one in each lane: persons, or clusters.

Each has the precision `prior` plus its own evidence. Vectors are rows by lanes, and entry (i, j) of
a matrix is row i * size + j. A Cholesky factor L has its diagonal inverted.
"""

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import inlined, kernel


@kernel
def factor(
    prior: Floats, evidence: Floats, diagonal: bool, root: Floats, size: int, lanes: int
) -> None:
    """`evidence` is a matrix, or else only its `diagonal`."""
    for i in range(size):
        for j in range(i + 1):
            entry = root[i * size + j]
            vm.fill(entry, prior[i, j], lanes)
            if i == j or not diagonal:
                vm.add_scaled(entry, 1.0, evidence[i if diagonal else i * size + j], lanes)
            for k in range(j):
                vm.add_product(entry, -1.0, root[i * size + k], root[j * size + k], lanes)
            if j < i:
                _times(entry, root[j * size + j], lanes)
            else:
                for n in range(lanes):
                    entry[n] = _inverse_root(entry[n])


@kernel
def forward(root: Floats, vector: Floats, size: int, lanes: int) -> None:
    """Multiplies by the inverse of L."""
    for i in range(size):
        for k in range(i):
            vm.add_product(vector[i], -1.0, root[i * size + k], vector[k], lanes)
        _times(vector[i], root[i * size + i], lanes)


@kernel
def backward(root: Floats, vector: Floats, size: int, lanes: int) -> None:
    """Multiplies by the inverse of L'."""
    for step in range(size):
        i = size - 1 - step
        for k in range(i + 1, size):
            vm.add_product(vector[i], -1.0, root[k * size + i], vector[k], lanes)
        _times(vector[i], root[i * size + i], lanes)


@kernel
def standardise(root: Floats, centre: Floats, vector: Floats, size: int, lanes: int) -> None:
    """Replaces x by L' x - centre, which is standard normal if `centre` is from `whiten`."""
    for i in range(size):
        row, inverse = vector[i], root[i * size + i]
        for n in range(lanes):
            row[n] /= inverse[n]
        for k in range(i + 1, size):
            vm.add_product(row, 1.0, root[k * size + i], vector[k], lanes)
        vm.add_scaled(row, -1.0, centre[i], lanes)


@kernel
def whiten(root: Floats, centre: Floats, size: int, lanes: int) -> float:
    """Multiplies b, in `centre`, by the inverse of L. Returns the log of the integral of
    exp(b' x - x' L L' x / 2), summed over lanes, up to a constant."""
    forward(root, centre, size, lanes)
    result = 0.0
    for i in range(size):
        result += 0.5 * vm.dot(centre[i], centre[i], lanes)
        result += vm.log_product(root[i * size + i], lanes)
    return result


@kernel
def add_rows(target: Floats, factor: float, source: Floats, size: int, lanes: int) -> None:
    for i in range(size):
        vm.add_scaled(target[i], factor, source[i], lanes)


@kernel
def copy_rows(target: Floats, source: Floats, size: int, lanes: int) -> None:
    for i in range(size):
        vm.copy(target[i], source[i], lanes)


@kernel
def add_times(
    target: Floats, factor: float, matrix: Floats, source: Floats, size: int, lanes: int
) -> None:
    """Adds factor * matrix * source, with one matrix for all lanes."""
    for i in range(size):
        for j in range(size):
            vm.add_scaled(target[i], factor * matrix[i, j], source[j], lanes)


@kernel
def clear(target: Floats, size: int, lanes: int) -> None:
    for i in range(size):
        vm.fill(target[i], 0.0, lanes)


@kernel
def draw_standard(target: Floats, size: int, lanes: int, rng: np.random.Generator) -> None:
    for i in range(size):
        for n in range(lanes):
            target[i, n] = rng.standard_normal()


@inlined
def _inverse_root(x: float) -> float:
    """A Newton step from single precision gives 13 digits in half the time."""
    rough = np.float64(np.float32(1) / np.sqrt(np.float32(x)))
    return rough * (1.5 - 0.5 * x * rough * rough)


@kernel
def _times(target: Floats, source: Floats, lanes: int) -> None:
    for n in range(lanes):
        target[n] *= source[n]
