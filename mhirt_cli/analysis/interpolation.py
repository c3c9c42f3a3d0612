"""Persons' log-likelihoods from a table: at given traits, or integrated over them all.

A `likelihood` is the table, its values of theta, the rows to add up, and where those of each cell
of persons by traits begin.
"""

import math

import numba
import numpy as np

from mhirt_cli.arrays import Floats, Ints

type Likelihood = tuple[Floats, Floats, Ints, Ints]

_compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_compiled  # type: ignore[untyped-decorator]
def at_traits(likelihood: Likelihood, theta: Floats) -> Floats:
    (table, grid, rows, starts), flat = likelihood, theta.ravel()
    result = np.zeros(len(flat))
    for cell in range(len(flat)):
        place = (flat[cell] - grid[0]) / (grid[1] - grid[0])
        for k in range(starts[cell], starts[cell + 1]):
            result[cell] += _interpolated(table[rows[k]], place)
    return result.reshape(theta.shape)


@_compiled  # type: ignore[untyped-decorator]
def integrate(
    likelihood: Likelihood,
    prior: tuple[Floats, Floats, float],
    stand_in: tuple[Floats, Floats],
    points: tuple[Floats, Floats, Ints],
) -> Floats:
    """By importance sampling. Returns logs.

    prior: the persons' means, the precision matrix, and half its log determinant.
    points: sets of standard points by trait, their log weights, and each person's set.
    """
    (table, grid, rows, starts), (means, precision, half_log_determinant) = likelihood, prior
    (persons, traits), count = means.shape, points[0].shape[2]
    curve, root, result = np.empty(len(grid)), np.empty((traits, traits)), np.empty(persons)
    pull, centre, gaps = np.empty(traits), np.empty(traits), np.empty((traits, count))
    logs = np.empty(count)
    for n in range(persons):
        own, total = stand_in[0][n], half_log_determinant
        # The proposal is the prior times the stand-in, and `root` its precision's Cholesky factor.
        for v in range(traits):
            centre[v] = pull[v] = stand_in[1][n, v] - own[v] * means[n, v]
            for w in range(v + 1):
                entry = precision[v, w] + (own[v] if v == w else 0.0)
                for k in range(w):
                    entry -= root[v, k] * root[w, k]
                root[v, w] = math.sqrt(entry) if v == w else entry / root[w, w]
                if w < v:
                    centre[v] -= root[v, w] * centre[w]
            centre[v] /= root[v, v]
            total += centre[v] ** 2 / 2 - math.log(root[v, v])
        _add(logs, 0.0, 1.0, points[1][points[2][n]])
        for v in range(traits - 1, -1, -1):
            gap = gaps[v]
            gap[:] = centre[v]
            _add(gap, 1 / root[v, v], 1 / root[v, v], points[0][points[2][n], v])
            for w in range(v + 1, traits):
                _add(gap, 1.0, -root[w, v] / root[v, v], gaps[w])
            curve[:] = 0
            for row in rows[starts[n * traits + v] : starts[n * traits + v + 1]]:
                _add(curve, 1.0, 1.0, table[row])
            first, scale = grid[0] - means[n, v], 1 / (grid[1] - grid[0])
            for j in range(count):
                logs[j] += _interpolated(curve, (gap[j] - first) * scale)
                logs[j] += (own[v] * gap[j] / 2 - pull[v]) * gap[j]
        highest, weight = logs.max(), 0.0
        for j in range(count):
            weight += math.exp(logs[j] - highest)
        result[n] = total + highest + math.log(weight)
    return result


@_compiled  # type: ignore[untyped-decorator]
def _add(target: Floats, kept: float, factor: float, values: Floats) -> None:
    for k in range(len(target)):
        target[k] = (kept * target[k] if kept else 0.0) + factor * values[k]


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _interpolated(curve: Floats, place: float) -> float:
    """By a cubic through four neighbours; beyond the ends, by a line that does not rise."""
    last = len(curve) - 1
    if place < 0:
        return curve[0] + place * max(curve[1] - curve[0], 0.0)
    if place > last:
        return curve[last] + (place - last) * min(curve[last] - curve[last - 1], 0.0)
    k = min(max(int(place), 1), last - 2)
    t = place - k
    outer = ((t + 1) * curve[k + 2] - (t - 2) * curve[k - 1]) * t * (t - 1) / 6
    return outer + ((t - 1) * curve[k] - t * curve[k + 1]) * (t + 1) * (t - 2) / 2
