"""Setting up a model's chains for JAGS."""

from functools import partial

from mhirt_cli.arrays import Values
from mhirt_cli.bugs.source import Source
from mhirt_cli.engines.jags.chain import JagsChain
from mhirt_cli.engines.jags.failures import explain
from mhirt_cli.engines.jags.job import JagsJob
from mhirt_cli.engines.jags.tuning import Tuning, choose_form, plain_job
from mhirt_cli.engines.pool import Engine, open_processes
from mhirt_cli.engines.worker import Task
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import Guess
from mhirt_cli.model.recording import Recording


def prepare_jags(
    model: Model, guess: Guess, starts: list[Values], seeds: list[int], form: str | None = None
) -> Engine:
    """`form` overrides the choice made from the data."""
    form = form or choose_form(model, guess)
    source, jobs = make_jobs(model, guess, starts, seeds, form)
    recording = Recording.of(model)
    tasks = [partial(Task, partial(JagsChain, job), model.evaluator, recording) for job in jobs]
    return Engine(
        partial(open_processes, tasks, JagsChain.__module__),
        about={"name": "jags", "form": form},
        files={} if form == "plain" else {"jags/tuned.bug": source.text},
        explain=partial(explain, model, source),
    )


def make_jobs(
    model: Model, guess: Guess, starts: list[Values], seeds: list[int], form: str
) -> tuple[Source, list[JagsJob]]:
    if form == "plain":
        return model.evaluator.source, list(map(partial(plain_job, model), starts, seeds))
    tuning = Tuning(model, guess, form)
    return tuning.source, list(map(tuning.job, starts, seeds))
