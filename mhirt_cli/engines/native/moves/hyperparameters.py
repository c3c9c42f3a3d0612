"""Slice sampling (Neal, 2003) for shared parameters that only other priors depend on.

They cost little to evaluate, and their scale can change too much for any fixed proposal.
"""

import math

import numpy as np

from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.state import LOG, Blocks
from mhirt_cli.engines.native.tape.machine import Machine, run

_MOST_STEPS_OUT = 20


@kernel
def update(machine: Machine, blocks: Blocks, k: int, rng: np.random.Generator) -> None:
    here = machine.memory[blocks.sliced[k, 0]]
    here = math.log(here) if blocks.sliced[k, 1] == LOG else here
    level = _density(machine, blocks, k, here) - rng.standard_exponential()
    low = here - rng.random()
    high, left = low + 1, int(rng.random() * _MOST_STEPS_OUT)
    right = _MOST_STEPS_OUT - 1 - left
    while left > 0 and _density(machine, blocks, k, low) > level:
        low, left = low - 1, left - 1
    while right > 0 and _density(machine, blocks, k, high) > level:
        high, right = high + 1, right - 1
    while True:
        trial = low + (high - low) * rng.random()
        if _density(machine, blocks, k, trial) >= level or trial == here:
            break
        low, high = (trial, high) if trial < here else (low, trial)


@kernel
def _density(machine: Machine, blocks: Blocks, k: int, position: float) -> float:
    """Leaves the cell at this position."""
    logged = blocks.sliced[k, 1] == LOG
    machine.memory[blocks.sliced[k, 0]] = math.exp(position) if logged else position
    run(machine, blocks.sliced[k, 2])
    return machine.density[0] + (position if logged else 0.0)
