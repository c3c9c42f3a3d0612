"""Setting up a model's chains for JAGS."""

from functools import partial

import numpy as np

from mhirt_cli.engines.jags.chain import JagsChain
from mhirt_cli.engines.jags.job import SEED_LIMIT
from mhirt_cli.engines.jags.script import script_files
from mhirt_cli.engines.jags.tuning import Tuning
from mhirt_cli.engines.worker import Engine
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.parameters import traced_variables
from mhirt_cli.model.starts import as_inits, make_start


def prepare_jags(model: Model, rngs: list[np.random.Generator], form: str | None = None) -> Engine:
    """One chain for each generator. `form` overrides the choice made from the data."""
    guess = make_guess(model)
    tuning = Tuning(model, guess, form)
    starts = [make_start(model, guess, rng) for rng in rngs]
    seeds = [int(rng.integers(1, SEED_LIMIT)) for rng in rngs]
    jobs = map(tuning.job, starts, seeds)
    inits = [as_inits(model, start) for start in starts]
    files = script_files(model.evaluator.data, inits, seeds, traced_variables(model))
    return Engine(
        chains=[partial(JagsChain, job) for job in jobs],
        module=JagsChain.__module__,
        about={"name": "jags", "form": tuning.form},
        files=files | {"jags/tuned.bug": tuning.text},
    )
