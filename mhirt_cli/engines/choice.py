"""The engine that a spec asks for, with its chains started. Each is imported only if it is used."""

from dataclasses import replace

import numpy as np

from mhirt_cli.engines.jags.job import SEED_LIMIT
from mhirt_cli.engines.jags.script import script_files
from mhirt_cli.engines.pool import Engine
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.parameters import slots
from mhirt_cli.model.starts import as_inits, make_start


def prepare_engine(model: Model, rngs: list[np.random.Generator]) -> Engine:
    """One chain for each generator."""
    guess = make_guess(model)
    starts = [make_start(model, guess, rng) for rng in rngs]
    seeds = [int(rng.integers(1, SEED_LIMIT)) for rng in rngs]
    if model.structure.spec.sampling.engine == "native":
        from mhirt_cli.engines.native.engine import prepare_native

        engine = prepare_native(model, guess, starts, seeds)
    else:
        from mhirt_cli.engines.jags.engine import prepare_jags

        engine = prepare_jags(model, guess, starts, seeds)
    inits = [as_inits(model, start) for start in starts]
    monitored = list(dict.fromkeys(slot.variable for slot in slots(model)))
    files = script_files(model.evaluator.data, inits, seeds, monitored)
    return replace(engine, files=files | engine.files)


def faster_engine(model: Model) -> str | None:
    """Advice for a run that is slow in JAGS."""
    if model.structure.spec.sampling.engine != "jags":
        return None
    from mhirt_cli.engines.native.engine import can_fit

    advice = "This will take a while in JAGS. `--engine native` samples the same model far faster."
    return advice if can_fit(model) else None
