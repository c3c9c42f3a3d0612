"""Learning, in warm-up, the coordinates in which each block is nearest to a standard Gaussian."""

from collections.abc import Iterator

import numpy as np

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.engines.native.moves.blocks import GRADIENT
from mhirt_cli.engines.native.state import PLAIN, State
from mhirt_cli.engines.native.sweep import probe

_NUDGE = 1e-4
_LEAST_CURVATURE = 0.05
_NARROW_LOG_SD = 0.25


class BlockShapes:
    def __init__(self, state: State) -> None:
        self._state, self._blocks = state, (blocks := state.blocks)
        self.curvatures = np.zeros_like(blocks.root)
        self.pulls = np.zeros(len(blocks.address))
        """The usual gradient, which is not 0 in a cell that is pressed against a bound."""
        self.apart = np.zeros(len(blocks.reach), dtype=bool)
        """The blocks whose further steps cost only their own responses."""
        self.alone = np.zeros_like(self.apart)
        """Those that are a whole update, so that each step visits all the responses."""
        for program, first, end, _ in blocks.updates:
            self.alone[first] = end == first + 1
            owners = state.machine.phases[slice(*state.machine.programs[program, :2]), 3]
            self.apart[first + owners[owners >= 0]] = True
        self._sizes = np.diff(blocks.first_cell)
        self._block = np.repeat(np.arange(len(self._sizes)), self._sizes)

    def choose_scales(self) -> None:
        """A slope or a gap that is well determined is nearer to Gaussian than its logarithm."""
        blocks = self._blocks
        for size, cells, entries in self._by_size():
            variance = np.linalg.inv(self._positive(entries, size)).diagonal(axis1=1, axis2=2)
            unbounded = np.isinf(blocks.lower[cells]) & np.isinf(blocks.upper[cells])
            narrow = cells[unbounded & (variance < _NARROW_LOG_SD**2)]
            free = np.isin(narrow, blocks.slope) | (blocks.previous[narrow] >= 0)
            blocks.transform[narrow[free]] = PLAIN
        self.tune(1)

    def tune(self, weight: float) -> None:
        """By differences of the gradient, one cell of every block at a time. `weight` is that of
        the present state in the averages."""
        blocks, block, sizes = self._blocks, self._block, self._sizes
        within, found = np.arange(len(block)) - blocks.first_cell[block], self.curvatures.copy()
        for which, (_, first, end, _) in enumerate(blocks.updates):
            slope = self._gradient(which, np.zeros(len(block)))
            own = (block >= first) & (block < end)
            self.pulls[own] += weight * np.nan_to_num(slope - self.pulls, posinf=0, neginf=0)[own]
            for k in range(sizes[first:end].max()):
                cells = np.flatnonzero(own & (sizes[block] > k))
                change = (slope - self._gradient(which, _NUDGE * (within == k)))[cells] / _NUDGE
                entries = blocks.first_entry[block[cells]] + k * sizes[block[cells]] + within[cells]
                found[entries] = np.where(np.isfinite(change), change, found[entries])
        # That of a Gaussian as wide as a uniform between the bounds.
        diagonal = blocks.first_entry[block] + (sizes[block] + 1) * within
        found[diagonal] = np.maximum(abs(found[diagonal]), 12 / (blocks.upper - blocks.lower) ** 2)
        self.curvatures += weight * (found - self.curvatures)
        for size, cells, entries in self._by_size():
            curvature = self._positive(entries, size)
            inverse = np.linalg.inv(curvature)
            variance = inverse.diagonal(axis1=1, axis2=2)
            # Against a bound, a density falls off at the rate of its gradient, not its curvature.
            pressed = (np.matvec(inverse, self.pulls[cells]) / variance) ** 2
            pressed *= np.isfinite(blocks.lower[cells]) | np.isfinite(blocks.upper[cells])
            root = np.linalg.cholesky(curvature + pressed[..., None] * np.eye(size))
            root = root.reshape(entries.shape)
            root[:, :: size + 1] **= -1
            blocks.root[entries] = root

    def _gradient(self, which: int, nudge: Floats) -> Floats:
        """Of one update's blocks, this far from where they are."""
        memory, blocks = self._state.machine.memory, self._blocks
        saved = memory[blocks.address]
        probe(self._state, which, nudge)
        memory[blocks.address] = saved
        return blocks.work[GRADIENT].copy()

    def _by_size(self) -> Iterator[tuple[int, Ints, Ints]]:
        """The cells and the matrix entries of all blocks of each size, a row for each block."""
        for size in np.unique(self._sizes).tolist():
            own = np.flatnonzero(self._sizes == size)[:, None]
            cells, entries = self._blocks.first_cell[own], self._blocks.first_entry[own]
            yield size, cells + np.arange(size), entries + np.arange(size**2)

    def _positive(self, entries: Ints, size: int) -> Floats:
        matrices = self.curvatures[entries].reshape(-1, size, size)
        values, axes = np.linalg.eigh((matrices + matrices.mT) / 2)
        return (axes * np.maximum(np.abs(values), _LEAST_CURVATURE)[:, None]) @ axes.mT
