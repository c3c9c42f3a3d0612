"""Sampling in stages until the chains converge, or a limit ends the run."""

import math
from typing import Protocol

import numpy as np

from mhirt_cli.analysis.convergence import Convergence, assess
from mhirt_cli.arrays import Values
from mhirt_cli.engines.pool import Engine
from mhirt_cli.errors import MhirtError
from mhirt_cli.model.build import Model
from mhirt_cli.model.parameters import reported_parameters
from mhirt_cli.model.recording import Recording
from mhirt_cli.run.draws import FEWEST_THINNED, MOST_THINNED, Draws
from mhirt_cli.spec.schema import Sampling

_FIRST_CHECK = 250
_THINNED_NUMBERS = 50_000_000
"""How many numbers the kept draws of persons may take, unless that leaves too few draws."""


class Progress(Protocol):
    def expect(self, iterations: int, status: str, firm: bool) -> None:
        """The run should take this many iterations over all chains; more, unless `firm`."""

    def advance(self, iterations: int) -> None: ...

    def tell(self, note: str) -> None: ...


def sample(model: Model, engine: Engine, settings: Sampling, progress: Progress) -> Draws:
    for note in engine.notes:
        progress.tell(note)
    try:
        return _sample(model, engine, settings, progress)
    except MhirtError as error:
        raise engine.explain(error) from None


def _sample(model: Model, engine: Engine, settings: Sampling, progress: Progress) -> Draws:
    chains, limit = settings.chains, settings.iterations or settings.max_iterations
    shapes = model.program.shapes
    numbers = sum(math.prod(shapes[name]) for name in Recording.of(model).thinned)
    kept = math.ceil(min(max(_THINNED_NUMBERS // numbers, FEWEST_THINNED), MOST_THINNED) / chains)

    def expect(draws: int, status: str, firm: bool = bool(settings.iterations)) -> None:
        progress.expect(chains * (settings.burn_in + draws), status, firm)

    length = settings.iterations or min(_FIRST_CHECK, limit)
    traces: Values = {}
    laggards: frozenset[str] = frozenset()
    with engine.open(kept, progress.advance) as pool:
        expect(length, "warming up")
        facts = pool.ask("warm_up", settings.burn_in)
        expect(length, "sampling")
        while True:
            done = traces["deviance"].shape[1] if traces else 0
            traces = _extended(traces, pool.ask("sample", length - done))
            if length == limit:
                break
            parameters = reported_parameters(model, traces)
            # Checking all can take longer than sampling, and is needless while these few fail.
            few = [parameter for parameter in parameters if parameter.name in laggards]
            if not few or (convergence := assess(few, settings)).converged:
                convergence = assess(parameters, settings)
                laggards = convergence.laggards
            if convergence.converged:
                break
            needed = _draws_needed(length, convergence)
            length = min(_next_check(length, needed), limit)
            expect(min(max(needed, length), limit), convergence.status, firm=True)
        records, seconds = zip(*pool.ask("finish"), strict=True)
    worst = max(facts, key=lambda chain: chain["deviance_error"] or 0)
    return Draws.gather(traces, list(records), engine.about | worst | {"cpu_seconds": sum(seconds)})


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
