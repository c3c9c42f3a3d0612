"""One chain from its start, or its checkpoint, to its last draw, on either engine."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from mhirt_cli.arrays import Values
from mhirt_cli.errors import SamplingError
from mhirt_cli.model.evaluator import Evaluator
from mhirt_cli.run.checkpoints import ChainRecord, Tally
from mhirt_cli.run.draws import LatentRecord

type OnIterations = Callable[[int], None]

_SECONDS_BETWEEN_TICKS = 0.25
_SECONDS_BETWEEN_CHECKPOINTS = (2, 60)
"""Within these, a tenth of the time so far."""
_SAMPLING_PER_SAVING = 50
_DEVIANCE_TOLERANCE = 1e-6
"""Relative. It leaves room for the rounding of a response far out in a probit's tail."""


class Chain(Protocol):
    retuning: int | None
    """The iterations of warm-up to do again, if a checkpoint did not restore its tuning."""

    def warm_up(self, done: int, total: int) -> int:
        """A few iterations that may adapt, and how many they were."""

    def end_warm_up(self) -> dict[str, object]:
        """Stop adapting, and return facts for the run's record."""

    def sample(self, most: int, latent: LatentRecord) -> Values:
        """The traces of a few draws."""

    def store(self, record: ChainRecord) -> None:
        """Bring its `values`, `engine` and latent moments up to date."""


@dataclass(frozen=True)
class Task:
    make_chain: Callable[[], Chain]
    record: ChainRecord
    burn_in: int
    save: Callable[[ChainRecord], None]


class Worker:
    """The pool calls these methods by name."""

    def __init__(self, task: Task, on_iterations: OnIterations) -> None:
        self._task, self._record, self._on_iterations = task, task.record, on_iterations
        self._reported, self._unsaved = task.record.iterations, False
        self._started, self._next_tick = time.monotonic(), 0.0
        self._next_save = self._started + _SECONDS_BETWEEN_CHECKPOINTS[0]
        self._clock = 0.0

    @cached_property
    def chain(self) -> Chain:
        """Built only if there is something left to sample."""
        chain, tally = self._task.make_chain(), self._record.tally
        if self._record.values and chain.retuning is not None:
            tally.warm_up = min(tally.warm_up, max(self._task.burn_in - chain.retuning, 0))
            tally.facts, tally.retunings = {}, tally.retunings + 1
        self._record.values, self._record.engine = {}, {}
        return chain

    def warm_up(self) -> dict[str, object]:
        self._clock = time.thread_time()
        chain, tally, total = self.chain, self._record.tally, self._task.burn_in
        while tally.warm_up < total:
            tally.warm_up += chain.warm_up(tally.warm_up, total)
            self._after_step()
        tally.facts = tally.facts or chain.end_warm_up()
        return tally.facts

    def draws(self, first: int, end: int) -> Values:
        """Samples as many of them as are not there yet."""
        record = self._record
        if record.latent.count < end:
            self.warm_up()
        while (left := end - record.latent.count) > 0:
            record.parts.append(self.chain.sample(left, record.latent))
            self._after_step(last=record.latent.count == end)
        return record.traces(first, end)

    def save(self) -> None:
        if self._unsaved:
            started, (shortest, longest) = time.monotonic(), _SECONDS_BETWEEN_CHECKPOINTS
            self.chain.store(self._record)
            self._task.save(self._record)
            now, self._unsaved = time.monotonic(), False
            usual = min(max((now - self._started) / 10, shortest), longest)
            self._next_save = now + max(usual, _SAMPLING_PER_SAVING * (now - started))

    def finish(self) -> tuple[LatentRecord, Tally]:
        self.save()
        return self._record.latent, self._record.tally

    def _after_step(self, last: bool = False) -> None:
        record, now = self._record, time.monotonic()
        self._clock, before = time.thread_time(), self._clock
        record.tally.seconds += self._clock - before
        self._unsaved = True
        if last or now >= self._next_tick:
            self._on_iterations(fresh := max(record.iterations - self._reported, 0))
            self._reported, self._next_tick = self._reported + fresh, now + _SECONDS_BETWEEN_TICKS
        if now >= self._next_save:
            self.save()
            self._clock = time.thread_time()


def generator_after(seed: int, record: ChainRecord) -> np.random.Generator:
    """For a chain that cannot take up its old stream. To start that again would pull it along
    its old path."""
    return np.random.default_rng([seed, record.tally.warm_up, record.latent.count])


def checked_deviance(evaluator: Evaluator, values: Values, theirs: float, engine: str) -> float:
    """How far an engine's deviance of the responses is from the evaluator's, relatively."""
    ours = evaluator.deviance(values)
    if not (error := abs(theirs / ours - 1)) <= _DEVIANCE_TOLERANCE:
        raise SamplingError(
            f"{engine} gives a deviance of {theirs:.6f} where mhirt reads {ours:.6f} from the "
            "same model, so no results are reported. This is a fault in mhirt."
        )
    return error
