"""Setting up a model's chains for the native sampler."""

from collections.abc import Callable
from functools import partial

import numba

from mhirt_cli.arrays import Values
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.engines.hosts import InThread
from mhirt_cli.engines.native.blocking import find_updates
from mhirt_cli.engines.native.chain import NativeChain
from mhirt_cli.engines.native.compiling import is_cached
from mhirt_cli.engines.native.plan import Plan, trace_model
from mhirt_cli.engines.native.sweep import sweeps
from mhirt_cli.engines.pool import Engine, usable_cores
from mhirt_cli.engines.worker import generator_after
from mhirt_cli.errors import InputError
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import Guess
from mhirt_cli.run.checkpoints import ChainRecord

_FIRST_RUN = "Compiling the native engine. This happens once, and takes about half a minute."


def prepare_native(model: Model, guess: Guess, starts: list[Values], seeds: list[int]) -> Engine:
    try:
        plan = Plan(model, guess)
    except Unsupported as error:
        raise InputError(
            f"The native engine cannot fit this model, but JAGS can: use --engine jags.\n{error}"
        ) from None

    def chain(number: int, record: ChainRecord) -> Callable[[], NativeChain]:
        start, rng = record.values or starts[number], generator_after(seeds[number], record)
        return partial(NativeChain, plan, start, rng, record, model.structure.spec.sampling.burn_in)

    return Engine(
        chain,
        InThread,
        most_at_once=usable_cores(),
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
