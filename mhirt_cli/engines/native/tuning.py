"""Fitting the proposals to the posterior, between sweeps of the warm-up and never after it."""

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native.block_shapes import BlockShapes
from mhirt_cli.engines.native.moves import joint
from mhirt_cli.engines.native.state import ACCEPTED, STEP, TRIED, State
from mhirt_cli.engines.native.sweep import ROUNDS, probe_frame, probe_persons

_NUDGE, _ORIGIN_NUDGE = 1e-4, 1e-2
_ONE_STEP, _MANY_STEPS = 0.82, 0.94
"""The acceptance rates to aim at. Short steps keep a trajectory from sticking in a narrow tail."""
_SHORTEST_REACHES = 0.05, 0.15
"""Over these the aim falls: what still goes wrong is not for shorter steps to cure."""
_HASTE = 0.85
_LONGEST_REACH = 1.7
_TURNS = ((0.3, 1.3), (4.5, 2.0))
"""At these reaches, those turns."""
_NEARLY_HALF_A_TURN = 2.8
_SLOW_AUTOCORRELATION = 0.75
_FURTHER_WALKS = 24
"""The most further transports, times the number of loadings or correlations in each."""
_FURTHER_TURNS = 3
_JOINT_STEPS = 10
_JOINT_SHARES = (0.02, 0.05, 0.25)
"""The least that is worth its cost, the first to try, and the most."""
_JOINT_HASTE = 4
"""Items are few, so their steps can be longer than persons' at little cost in acceptance."""


class Tuner:
    def __init__(self, state: State) -> None:
        self._state = state
        self.shapes = BlockShapes(state)
        self._trials = np.zeros_like(state.within.trials)
        anchor, spread = state.persons.anchor, state.persons.spread
        self._moments = np.array([anchor, anchor**2 + spread**2])

    @property
    def averages(self) -> dict[str, Floats]:
        return {
            "curvatures": self.shapes.curvatures,
            "pulls": self.shapes.pulls,
            "trials": self._trials,
            "moments": self._moments,
        }

    def tune(self, sweeps: int, weight: float) -> None:
        """After this many sweeps. `weight` is that of the present state in all averages."""
        state = self._state
        if sweeps:
            blocks, apart = state.blocks, self.shapes.apart
            many = np.interp(blocks.reach, _SHORTEST_REACHES, (_ONE_STEP, _MANY_STEPS))
            for own, wanted in (
                (state.persons, _ONE_STEP),
                (blocks, np.where(apart & ~self.shapes.alone, many, _ONE_STEP)),
            ):
                excess = own.accepted / (ROUNDS * sweeps) - wanted
                own.reach[:] *= np.exp(_HASTE * weight**0.5 * excess / (1 - wanted) ** 0.5)
                np.clip(own.reach, 1e-4, _LONGEST_REACH, out=own.reach)
                own.accepted[:] = 0
            for steps in (state.within.steps, state.levels.steps):
                excess = (steps[..., ACCEPTED] - 0.4 * steps[..., TRIED]) / (steps[..., TRIED] + 1)
                steps[..., STEP] *= np.exp(2 * weight**0.5 * excess)
                steps[..., [TRIED, ACCEPTED]] = 0
            # The shorter its steps have had to be, the farther a block is from Gaussian.
            blocks.turn[:] = np.interp(blocks.reach, *_TURNS) * apart
            np.minimum(blocks.turn, _NEARLY_HALF_A_TURN, out=blocks.turn, where=self.shapes.alone)
            self._tune_walk(weight)
            self._tune_joint(sweeps, weight)
        probe_persons(state)
        self.shapes.tune(weight)
        usual = state.persons.usual_curvature
        usual += weight * (state.persons.curvature - usual)
        if state.frame.shifts:
            state.frame.stand_in[:] += weight * (self._origin_stand_in() - state.frame.stand_in)
        if state.frame.rescales:
            state.frame.tilt[:] += weight * (self._tilt() - state.frame.tilt)

    def _tune_walk(self, weight: float) -> None:
        """Regresses the transports' log ratios on their changes, shrinking while they are few."""
        within = self._state.within
        self._trials += weight * (within.trials - self._trials)
        within.trials[:] = 0
        products = self._trials[:, :-1]
        ridge = np.diag(products.diagonal() * weight * len(products) / 5 + 1e-12)
        within.tilt[:] = np.linalg.solve(products + ridge, self._trials[:, -1])

    def try_joint_move(self, draws: Floats) -> None:
        """If a parameter of the templates has been slow, and clearly slower than the loadings."""
        items, loadings = self._paces(draws)
        if items < min(1 - _SLOW_AUTOCORRELATION, loadings / 2):
            self._state.joint.tuning[:] = _JOINT_SHARES[1], _JOINT_STEPS, 0
            self._tune_joint(1, 0)

    def choose_transports(self, draws: Floats) -> None:
        """Enough for the loadings to keep up with the items, up to about a sweep's worth."""
        items, loadings = self._paces(draws)
        behind = min(items, 1 - _SLOW_AUTOCORRELATION / 2) / max(loadings, 1e-3)
        most = _FURTHER_WALKS // max(len(self._state.within.addresses), 3)
        self._state.further_transports[0] = np.clip(2 * behind - 2, 0, most)

    def _paces(self, draws: Floats) -> tuple[float, float]:
        """Of the templates' parameters, and of the loadings or correlations."""
        cells, within = self._state.blocks.address, self._state.within.addresses
        return _slowest(draws[:, cells[cells < draws.shape[1]]]), _slowest(draws[:, within])

    def review_joint_move(self) -> None:
        """If its steps must be too short, persons' own variables take more turns instead."""
        tuning = self._state.joint.tuning
        if tuning[joint.STEPS] and tuning[joint.SHARE] < _JOINT_SHARES[0]:
            tuning[joint.STEPS] = 0
            self._state.blocks.further_turns[0] = _FURTHER_TURNS * (not self.shapes.apart.all())

    def _tune_joint(self, sweeps: int, weight: float) -> None:
        tuning, reach = self._state.joint.tuning, self._state.blocks.reach
        excess = tuning[joint.ACCEPTED] / sweeps - 0.7
        share = min(tuning[joint.SHARE] * np.exp(3 * weight**0.5 * excess), _JOINT_SHARES[2])
        tuning[[joint.SHARE, joint.ACCEPTED]] = share, 0
        self._state.joint.reach[:] = reach * np.where(
            self.shapes.apart, min(_JOINT_HASTE * share, 0.5), share
        )

    def place_stand_in(self, moments: Floats, weight: float) -> None:
        """`moments` holds the traits' mean and mean square over the latest sweeps."""
        persons = self._state.persons
        self._moments += weight * (moments - self._moments)
        persons.anchor[:] = self._moments[0]
        persons.spread[:] = np.sqrt(np.maximum(self._moments[1] - self._moments[0] ** 2, 1e-6))

    def _origin_stand_in(self) -> Floats:
        theta = self._state.persons.theta
        unit, found = np.ones(len(theta)), np.zeros((2, len(theta)))
        for v, step in enumerate(_ORIGIN_NUDGE * np.eye(len(theta))):
            above, below, here = (probe_frame(self._state, k * step, unit) for k in (1, -2, 1))
            if np.isfinite(above + below):
                curvature = max((2 * here - above - below) / _ORIGIN_NUDGE**2, 0)
                slope = (above - below) / (2 * _ORIGIN_NUDGE)
                found[:, v] = slope + curvature * theta[v].mean(), curvature
        return found

    def _tilt(self) -> Floats:
        traits = len(self._state.frame.tilt)
        origin, tilt = np.zeros(traits), np.zeros(traits)
        still = probe_frame(self._state, origin, np.ones(traits))
        for v, unit in enumerate(np.exp(_NUDGE * np.eye(traits))):
            there = probe_frame(self._state, origin, unit)
            probe_frame(self._state, origin, 1 / unit)
            tilt[v] = (there - still) / _NUDGE
        return np.nan_to_num(tilt, posinf=0, neginf=0)


def _slowest(draws: Floats) -> float:
    """The least among the columns of one minus the autocorrelation."""
    jumps, spread = (np.diff(draws, axis=0) ** 2).sum(axis=0) / 2, len(draws) * draws.var(axis=0)
    return np.min(jumps / np.maximum(spread, 1e-300), initial=np.inf)
