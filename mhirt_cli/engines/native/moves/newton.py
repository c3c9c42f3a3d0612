"""The proposal that persons and blocks share: part of a Newton step, plus noise.

In coordinates where the usual curvature is the identity, a step is reach * gradient +
sqrt(reach * (2 - reach)) * noise. For a Gaussian of that curvature it is always accepted: a reach
of 1 gives independent draws, and a greater one overrelaxes. It is one leapfrog step of Hamiltonian
Monte Carlo, so a block that is far from Gaussian can take several short ones in a row.
"""

import math

import numpy as np

from mhirt_cli.engines.native.compiling import inlined, kernel

_CAUTIOUS_SHARE = 0.1
_LARGEST_PULL = 6.0


@kernel
def this_reach(rng: np.random.Generator) -> float:
    """A factor on the reach. A short step now and then escapes from sharper curves."""
    if rng.random() < _CAUTIOUS_SHARE:
        return 0.3 * rng.random() ** 2 + 0.002
    return min(0.5 + 3 * rng.random(), 1.0)


@inlined
def tamed(gradient: float) -> float:
    """Far out, a whole Newton step would overshoot. NaN becomes 0."""
    if abs(gradient) < _LARGEST_PULL:
        return gradient
    return _LARGEST_PULL if gradient > 0 else (-_LARGEST_PULL if gradient < 0 else 0.0)


@inlined
def kick_and_drift(reach: float) -> tuple[float, float]:
    """What the momentum gains per unit of gradient, before and after it moves the position; and
    how far it does so."""
    drift = math.sqrt(reach * (2 - reach))
    return reach / drift, drift
