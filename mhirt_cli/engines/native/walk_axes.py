"""The centre and axes of a transport's proposals for the loadings or correlations."""

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native.reference import by_reference
from mhirt_cli.engines.native.state import STEP, State
from mhirt_cli.engines.native.sweep import run_program

_NUDGE = 1e-6
_RIDGE = 0.1
"""In place of the prior, for directions that the persons say nothing about."""


def place_walk(state: State, draws: Floats) -> None:
    """Fits them to these draws of all parameters. A warm-up is too short to show how dozens of
    them are correlated, so the more they are, the more that comes from their information."""
    within = state.within
    own = draws[:, within.addresses]
    within.centre[:] = own.mean(axis=0)
    seen = (own - within.centre).T @ (own - within.centre) / len(own)
    # The smallest variance is that of a step given the traits.
    variance = np.maximum(seen.diagonal(), within.steps[:, STEP] ** 2 / 4)
    np.fill_diagonal(seen, variance)
    expected = np.linalg.inv(information(state) + np.diag(_RIDGE / variance))
    scale = np.sqrt(variance / expected.diagonal())
    expected *= np.outer(scale, scale)
    trust = len(own) / (len(own) + len(variance) ** 2 / 2)
    within.axes[:] = np.linalg.cholesky(trust * seen + (1 - trust) * expected)


def information(state: State) -> Floats:
    """Fisher's, at the present values, if each trait were seen with its average error."""
    within, machine = state.within, by_reference(state.machine)
    traits, count = state.persons.theta.shape
    values = machine.memory[within.addresses]

    def covariance(nudge: Floats) -> Floats:
        machine.memory[within.addresses] = values + nudge
        run_program(machine, within.program)
        return within.covariance[:traits, :traits].copy()

    # The last row puts the state back.
    nudged = np.array([covariance(row) for row in _NUDGE * np.eye(len(values) + 1, len(values))])
    slopes = np.nan_to_num((nudged[:-1] - nudged[-1]) / _NUDGE, posinf=0, neginf=0)
    evidence = np.diag(state.persons.usual_curvature.mean(axis=1))
    weighted = np.linalg.solve(np.eye(traits) + evidence @ nudged[-1], evidence) @ slopes
    return count / 2 * np.einsum("iab,jba->ij", weighted, weighted)
