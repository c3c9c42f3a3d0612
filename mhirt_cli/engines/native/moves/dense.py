"""Small dense algebra on the leading `size` rows and columns of scratch matrices."""

import math

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native.compiling import kernel


@kernel
def cholesky(matrix: Floats, root: Floats, size: int) -> float:
    """Returns half the log determinant, or NaN if the matrix is not positive definite."""
    half_log = 0.0
    for i in range(size):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= root[i, k] * root[j, k]
            if j < i:
                root[i, j], root[j, i] = rest / root[j, j], 0.0
            elif rest > 0:
                root[i, i] = math.sqrt(rest)
                half_log += 0.5 * math.log(rest)
            else:
                return np.nan
    return half_log


@kernel
def forward(root: Floats, vector: Floats, size: int) -> None:
    for i in range(size):
        for k in range(i):
            vector[i] -= root[i, k] * vector[k]
        vector[i] /= root[i, i]


@kernel
def backward(root: Floats, vector: Floats, size: int) -> None:
    for step in range(size):
        i = size - 1 - step
        for k in range(i + 1, size):
            vector[i] -= root[k, i] * vector[k]
        vector[i] /= root[i, i]


@kernel
def invert_root(root: Floats, inverse: Floats, size: int) -> None:
    """The inverse of root * root'."""
    for i in range(size):
        for j in range(size):
            inverse[i, j] = i == j
        forward(root, inverse[i], size)
        backward(root, inverse[i], size)


@kernel
def square(root: Floats, matrix: Floats, size: int) -> None:
    """root * root'."""
    for i in range(size):
        for j in range(size):
            matrix[i, j] = 0.0
            for k in range(min(i, j) + 1):
                matrix[i, j] += root[i, k] * root[j, k]


@kernel
def draw_normal(
    precision: Floats, linear: Floats, root: Floats, size: int, rng: np.random.Generator
) -> None:
    """Replaces `linear` by a draw from the density exp(linear' x - x' precision x / 2)."""
    cholesky(precision, root, size)
    forward(root, linear, size)
    for i in range(size):
        linear[i] += rng.standard_normal()
    backward(root, linear, size)


@kernel
def accepts(log_ratio: float, rng: np.random.Generator) -> bool:
    """The Metropolis rule. NaN, from a proposal outside the model, is refused."""
    return log_ratio > -rng.standard_exponential()
