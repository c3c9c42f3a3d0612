"""Setting up a model's chains for JAGS."""

from collections.abc import Callable
from functools import partial

from mhirt_cli.arrays import Values
from mhirt_cli.engines.hosts import InProcess
from mhirt_cli.engines.jags.chain import JagsChain
from mhirt_cli.engines.jags.failures import explain
from mhirt_cli.engines.jags.forms import choose_form
from mhirt_cli.engines.jags.job import SEED_LIMIT
from mhirt_cli.engines.jags.tuning import Tuning, plain_job
from mhirt_cli.engines.pool import Engine
from mhirt_cli.engines.worker import generator_after
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import Guess
from mhirt_cli.model.recording import Recording
from mhirt_cli.run.checkpoints import ChainRecord


def prepare_jags(
    model: Model, guess: Guess, starts: list[Values], seeds: list[int], form: str | None = None
) -> Engine:
    """`form` overrides the choice made from the data."""
    form = form or choose_form(model, guess)
    tuning = None if form == "plain" else Tuning(model, guess, form)
    source = tuning.source if tuning else model.evaluator.source
    make_job = tuning.job if tuning else partial(plain_job, model)

    def chain(number: int, record: ChainRecord) -> Callable[[], JagsChain]:
        start, seed = starts[number], seeds[number]
        if record.values:
            start, seed = record.values, int(generator_after(seed, record).integers(1, SEED_LIMIT))
        return partial(JagsChain, make_job(start, seed), model.evaluator, Recording.of(model))

    return Engine(
        chain,
        partial(InProcess, JagsChain.__module__),
        about={"name": "jags", "form": form},
        files={"jags/tuned.bug": source.text} if tuning else {},
        explain=partial(explain, model, source),
    )
