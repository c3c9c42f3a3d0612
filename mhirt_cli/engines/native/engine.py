"""Setting up a model's chains for the native sampler."""

from functools import partial

import numba
import numpy as np

from mhirt_cli.arrays import Values
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.engines.native.blocking import find_updates
from mhirt_cli.engines.native.chain import NativeChain
from mhirt_cli.engines.native.compiling import is_cached
from mhirt_cli.engines.native.plan import Plan, trace_model
from mhirt_cli.engines.native.sweep import sweeps
from mhirt_cli.engines.pool import Engine, open_threads
from mhirt_cli.errors import InputError
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import Guess

_FIRST_RUN = "Compiling the native engine. This happens once, and takes about half a minute."


def prepare_native(
    model: Model, guess: Guess, starts: list[Values], rngs: list[np.random.Generator]
) -> Engine:
    try:
        plan = Plan(model, guess)
    except Unsupported as error:
        raise InputError(
            f"The native engine cannot fit this model, but JAGS can: use --engine jags.\n{error}"
        ) from None
    chains = [partial(NativeChain, plan, *own) for own in zip(starts, rngs, strict=True)]
    return Engine(
        partial(open_threads, chains),
        about={"name": "native", "version": numba.__version__},
        notes=[] if is_cached(sweeps) else [_FIRST_RUN],
        replicator=plan.replicator,
    )


def can_fit(model: Model) -> bool:
    try:
        find_updates(model, *trace_model(model))
    except Unsupported:
        return False
    return True
