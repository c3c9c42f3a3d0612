"""Setting up a model's chains for JAGS."""

from functools import partial

import numpy as np

from mhirt_cli.engines.jags.chain import JagsChain
from mhirt_cli.engines.jags.failures import explain
from mhirt_cli.engines.jags.job import SEED_LIMIT
from mhirt_cli.engines.jags.script import script_files
from mhirt_cli.engines.jags.tuning import Tuning, choose_form, plain_job
from mhirt_cli.engines.worker import Engine
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.parameters import slots
from mhirt_cli.model.starts import as_inits, make_start


def prepare_jags(model: Model, rngs: list[np.random.Generator], form: str | None = None) -> Engine:
    """One chain for each generator. `form` overrides the choice made from the data."""
    guess = make_guess(model)
    form = form or choose_form(model, guess)
    starts = [make_start(model, guess, rng) for rng in rngs]
    seeds = [int(rng.integers(1, SEED_LIMIT)) for rng in rngs]
    inits = [as_inits(model, start) for start in starts]
    monitored = list(dict.fromkeys(slot.variable for slot in slots(model)))
    files = script_files(model.evaluator.data, inits, seeds, monitored)
    if form == "plain":
        source, jobs = model.evaluator.source, map(partial(plain_job, model), starts, seeds)
    else:
        tuning = Tuning(model, guess, form)
        source, jobs = tuning.source, map(tuning.job, starts, seeds)
        files["jags/tuned.bug"] = source.text
    return Engine(
        chains=[partial(JagsChain, job) for job in jobs],
        module=JagsChain.__module__,
        about={"name": "jags", "form": form},
        files=files,
        explain=partial(explain, model, source),
    )
