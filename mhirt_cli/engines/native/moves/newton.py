"""The proposal that persons and blocks share: part of a Newton step, plus noise.

In coordinates where the usual curvature is the identity, a step is reach * gradient +
sqrt(reach * (2 - reach)) * noise. For a Gaussian of that curvature it is always accepted: a reach
of 1 gives independent draws, and a greater one overrelaxes.
"""

import math

import numpy as np

from mhirt_cli.engines.native.compiling import inlined, kernel

_CAUTIOUS_SHARE = 0.1
_LARGEST_PULL = 6.0


@kernel
def this_reach(rng: np.random.Generator) -> float:
    """A factor on the reach. Short steps now and then get away from where it curves more sharply."""
    return 1.0 if rng.random() > _CAUTIOUS_SHARE else 0.3 * rng.random() ** 2 + 0.002


@inlined
def tamed(gradient: float) -> float:
    """Far out, a whole Newton step would overshoot. NaN becomes 0."""
    if abs(gradient) < _LARGEST_PULL:
        return gradient
    return _LARGEST_PULL if gradient > 0 else (-_LARGEST_PULL if gradient < 0 else 0.0)


@inlined
def step(gradient: float, reach: float, noise: float) -> float:
    return reach * tamed(gradient) + math.sqrt(reach * (2 - reach)) * noise


@inlined
def log_ratio(step: float, noise: float, new_gradient: float, reach: float) -> float:
    """The log density of the way back, less that of the way there."""
    return 0.5 * (noise * noise - (step + reach * tamed(new_gradient)) ** 2 / (reach * (2 - reach)))
