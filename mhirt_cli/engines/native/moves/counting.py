"""Filling the items' histograms from the persons' present traits."""

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.state import Histograms

BINS = 64


@kernel
def count(memory: Floats, theta: Floats, histograms: Histograms) -> None:
    (traits, people), rows, bins = theta.shape, histograms.rows, histograms.bins
    for v in range(traits if len(rows) else 0):
        own, place, lowest, highest = theta[v], bins[v * people :], np.inf, -np.inf
        for n in range(people):
            lowest, highest = min(lowest, own[n]), max(highest, own[n])
        width = (highest - lowest) / (BINS - 1) + 1e-12
        for k in range(BINS):
            memory[histograms.grid + v * BINS + k] = lowest + k * width
        for n in range(people):
            place[n] = np.int32((own[n] - lowest) * (1 / width) + 0.5) & (BINS - 1)
    for k in range(len(rows)):
        counts = memory[rows[k, 0] :]
        cells, kinds = histograms.cells[rows[k, 2] :], histograms.kinds[rows[k, 2] :]
        vm.fill(counts, 0.0, rows[k, 1])
        for n in range(rows[k, 3] - rows[k, 2]):
            counts[np.uint64(kinds[n]) * np.uint64(BINS) + bins[cells[n]]] += 1
        for start in range(0, rows[k, 1], BINS):
            _sharpen(counts[start:])


@kernel
def _sharpen(counts: Floats) -> None:
    """Sheppard's correction. Rounding blurs the traits, which would flatten a steep item."""
    here = counts[0]
    for k in range(BINS - 1):
        flow, here = (counts[k + 1] - here) / 24, counts[k + 1]
        counts[k] -= flow
        counts[k + 1] += flow
