"""Sampling in stages until the chains converge, or a limit ends the run."""

import math
from contextlib import closing
from typing import Protocol

import numpy as np

from mhirt_cli.analysis.convergence import Convergence, assess
from mhirt_cli.arrays import Values
from mhirt_cli.engines.pool import Engine, Pool
from mhirt_cli.engines.worker import Task
from mhirt_cli.errors import MhirtError, listing
from mhirt_cli.model.build import Model
from mhirt_cli.model.parameters import reported_parameters
from mhirt_cli.model.recording import Recording
from mhirt_cli.run.checkpoints import ChainRecord, Checkpoint
from mhirt_cli.run.draws import FEWEST_THINNED, MOST_THINNED, Draws, LatentRecord
from mhirt_cli.run.folder import RunFolder
from mhirt_cli.spec.schema import Sampling

_FIRST_CHECK = 250
_THINNED_NUMBERS = 50_000_000
"""How many numbers the kept draws of persons may take, unless that leaves too few draws."""


class Progress(Protocol):
    def expect(self, iterations: int, status: str, firm: bool) -> None:
        """The run should take this many iterations over all chains; more, unless `firm`."""

    def skip(self, iterations: int) -> None:
        """These were done before."""

    def advance(self, iterations: int) -> None: ...

    def tell(self, note: str) -> None: ...


def sample(
    model: Model, engine: Engine, settings: Sampling, folder: RunFolder, progress: Progress
) -> Draws:
    """Goes on from the folder's checkpoints, if it has any."""
    for note in engine.notes:
        progress.tell(note)
    checkpoints = [Checkpoint(folder, chain) for chain in range(settings.chains)]
    positions = [checkpoint.position() for checkpoint in checkpoints]
    progress.skip(sum(map(sum, positions)))
    longest = max(draws for _, draws in positions)
    if any(map(any, positions)):
        counts = listing(f"{warm_up + draws:,}" for warm_up, draws in positions)
        progress.tell(f"Resuming {folder.path}, whose chains have run {counts} iterations.")
    if longest > settings.limit:
        progress.tell(f"It has {longest:,} draws a chain already, and keeps them all.")

    def task(chain: int) -> Task:
        record = checkpoints[chain].load() or ChainRecord(empty_latent_record(model))
        return Task(engine.chain(chain, record), record, settings.burn_in, checkpoints[chain].save)

    try:
        with closing(Pool(engine, task, settings, progress.advance)) as pool:
            traces = _traces(model, pool, settings, longest, progress)
            records, tallies = zip(*pool.ask("finish"), strict=True)
    except MhirtError as error:
        raise engine.explain(error) from None
    worst = max((t.facts for t in tallies), key=lambda facts: facts.get("deviance_error") or 0)
    totals = {
        "cpu_seconds": sum(tally.seconds for tally in tallies),
        "retunings": sum(tally.retunings for tally in tallies),
    }
    return Draws.gather(traces, list(records), engine.about | worst | totals)


def empty_latent_record(model: Model) -> LatentRecord:
    names, shapes = Recording.of(model).thinned, model.program.shapes
    numbers = sum(math.prod(shapes[name]) for name in names)
    kept = min(max(_THINNED_NUMBERS // numbers, FEWEST_THINNED), MOST_THINNED)
    return LatentRecord(math.ceil(kept / model.structure.spec.sampling.chains), names)


def _traces(
    model: Model, pool: Pool, settings: Sampling, fewest: int, progress: Progress
) -> Values:
    """A resumed run makes the earlier checks again, and so stops where an unbroken one would."""
    limit = max(settings.limit, fewest)

    def expect(draws: int, status: str, firm: bool = bool(settings.iterations)) -> None:
        progress.expect(settings.chains * (settings.burn_in + max(draws, fewest)), status, firm)

    done, length = 0, limit if settings.iterations else min(_FIRST_CHECK, limit)
    traces: Values = {}
    laggards: frozenset[str] = frozenset()
    expect(length, "sampling")
    while True:
        traces, done = _extended(traces, pool.ask("draws", done, length)), length
        if length == limit:
            return traces
        parameters = reported_parameters(model, traces)
        # Checking all can take longer than sampling, and is needless while these few fail.
        few = [parameter for parameter in parameters if parameter.name in laggards]
        if not few or (convergence := assess(few, settings)).converged:
            convergence = assess(parameters, settings)
            laggards = convergence.laggards
        if convergence.converged and length >= fewest:
            return traces
        needed = _draws_needed(length, convergence)
        length = fewest if convergence.converged else min(_next_check(length, needed), limit)
        expect(min(max(needed, length), limit), convergence.status, firm=True)


def _extended(traces: Values, chains: list[Values]) -> Values:
    fresh = {name: np.stack([chain[name] for chain in chains]) for name in chains[0]}
    if not traces:
        return fresh
    return {name: np.concatenate([traces[name], fresh[name]], axis=1) for name in fresh}


def _draws_needed(draws: int, convergence: Convergence) -> int:
    """ESS grows, and R-hat^2 - 1 shrinks, in proportion to the number of draws."""
    for_ess = convergence.ess_target / convergence.ess
    for_rhat = (convergence.rhat**2 - 1) / (convergence.rhat_target**2 - 1)
    return math.ceil(draws * min(max(for_ess, for_rhat), 1000))


def _next_check(draws: int, needed: int) -> int:
    """A function of the draws alone, never of the clock, so that a seed repeats."""
    return math.ceil(min(max(0.7 * needed, 1.15 * draws), 1.5 * draws) / 50) * 50
