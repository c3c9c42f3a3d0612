"""Fitting the proposals to the posterior, between sweeps of the warm-up and never after it."""

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native.moves.blocks import GRADIENT, POSITION
from mhirt_cli.engines.native.moves.structure import ACCEPTED, STEP, TRIED
from mhirt_cli.engines.native.state import State
from mhirt_cli.engines.native.sweep import probe, probe_frame, run_program

_NUDGE = 1e-4
_WANTED_ACCEPTANCE = 0.83
_LONGEST_REACH = 1.5
_LEAST_CURVATURE = 0.05
_TURN = 2.0
"""How far a trajectory goes round a Gaussian's ellipse, in radians."""
_MOST_STEPS = 10


class Tuner:
    def __init__(self, state: State) -> None:
        self._state = state
        self._curvatures = np.zeros_like(state.blocks.root)
        self._apart = np.zeros(len(state.blocks.reach), dtype=bool)
        """The blocks whose further steps cost only their own responses."""
        for program, first, _ in state.blocks.updates:
            owners = state.machine.phases[slice(*state.machine.programs[program, :2]), 3]
            self._apart[first + owners[owners >= 0]] = True
        self._bend = np.zeros_like(state.persons.theta)

    def tune(self, sweeps: int, weight: float) -> None:
        """After this many sweeps. `weight` is that of the present state in all averages."""
        state = self._state
        if sweeps:
            for reach, accepted in ((s.reach, s.accepted) for s in (state.blocks, state.persons)):
                reach *= np.exp(2 * weight**0.5 * (accepted / sweeps - _WANTED_ACCEPTANCE))
                np.clip(reach, 1e-4, _LONGEST_REACH, out=reach)
                accepted[:] = 0
            for steps in (state.within.steps, state.levels.steps):
                excess = (steps[..., ACCEPTED] - 0.4 * steps[..., TRIED]) / (steps[..., TRIED] + 1)
                steps[..., STEP] *= np.exp(2 * weight**0.5 * excess)
                steps[..., [TRIED, ACCEPTED]] = 0
            angle = np.arccos(1 - state.blocks.reach)
            state.blocks.steps[:] = np.where(self._apart, np.clip(_TURN / angle, 1, _MOST_STEPS), 1)
        self._curvatures += weight * (self._block_curvatures() - self._curvatures)
        self._factor_blocks()
        self._tune_persons(weight)
        if state.frame.rescales:
            state.frame.tilt[:] += weight * (self._tilt() - state.frame.tilt)

    def _block_curvatures(self) -> Floats:
        """By differences of the gradient, one cell of every block at a time."""
        machine, blocks = self._state.machine, self._state.blocks
        position, gradient = blocks.work[POSITION], blocks.work[GRADIENT]
        found, saved = np.zeros_like(blocks.root), machine.memory[blocks.address]
        sizes = np.diff(blocks.first_cell)
        block = np.repeat(np.arange(len(sizes)), sizes)
        within = np.arange(len(block)) - blocks.first_cell[block]
        for which, (_, first, end) in enumerate(blocks.updates):
            probe(machine, blocks, which, False)
            here, slope = position.copy(), gradient.copy()
            for k in range(sizes[first:end].max()):
                cells = np.flatnonzero((block >= first) & (block < end) & (sizes[block] > k))
                position[:] = here + _NUDGE * (within == k)
                probe(machine, blocks, which, True)
                entries = blocks.first_entry[block[cells]] + k * sizes[block[cells]] + within[cells]
                found[entries] = (slope[cells] - gradient[cells]) / _NUDGE
            machine.memory[blocks.address] = saved
        return np.where(np.isfinite(found), found, self._curvatures)

    def _factor_blocks(self) -> None:
        blocks = self._state.blocks
        sizes = np.diff(blocks.first_cell)
        for size in np.unique(sizes):
            entries = blocks.first_entry[:-1][sizes == size, None] + np.arange(size**2)
            matrices = self._curvatures[entries].reshape(-1, size, size)
            values, axes = np.linalg.eigh((matrices + matrices.mT) / 2)
            values = np.maximum(np.abs(values), _LEAST_CURVATURE)
            root = np.linalg.cholesky((axes * values[:, None]) @ axes.mT).reshape(len(values), -1)
            root[:, :: size + 1] **= -1
            blocks.root[entries] = root

    def _tune_persons(self, weight: float) -> None:
        """The stand-in is the Gaussian whose gradient is, on average, the likelihood's."""
        persons = self._state.persons
        theta = persons.theta.copy()
        gradient, curvature = self._gradient_at(theta), np.zeros_like(theta)
        for v, nudge in enumerate(_NUDGE * np.eye(len(theta))):
            curvature[v] = (gradient[v] - self._gradient_at(theta + nudge[:, None])[v]) / _NUDGE
        persons.curvature[:] += weight * (np.maximum(curvature, 0) - persons.curvature)
        persons.anchor[:] += weight * (theta - persons.anchor)
        # What the gradient here has beyond a straight line through the anchor.
        bend = gradient - self._gradient_at(persons.anchor)
        bend += persons.curvature * (theta - persons.anchor)
        self._bend += weight * (bend - self._bend)
        persons.offset[:] = self._bend + persons.curvature * persons.anchor
        persons.theta[:] = theta

    def _gradient_at(self, theta: Floats) -> Floats:
        machine, persons = self._state.machine, self._state.persons
        persons.theta[:] = theta
        run_program(machine, persons.with_gradient)
        gradient = machine.gradient[persons.address :][: theta.size].reshape(theta.shape)
        return np.nan_to_num(gradient, posinf=0, neginf=0)

    def _tilt(self) -> Floats:
        traits = len(self._state.frame.tilt)
        origin, tilt = np.zeros(traits), np.zeros(traits)
        still = probe_frame(self._state, origin, np.ones(traits))
        for v, unit in enumerate(np.exp(_NUDGE * np.eye(traits))):
            there = probe_frame(self._state, origin, unit)
            probe_frame(self._state, origin, 1 / unit)
            tilt[v] = (there - still) / _NUDGE
        return np.nan_to_num(tilt, posinf=0, neginf=0)
