"""What runs in each chain's own process."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Protocol

import numpy as np

from mhirt_cli.arrays import Values
from mhirt_cli.errors import MhirtError, SamplingError
from mhirt_cli.model.evaluator import Evaluator
from mhirt_cli.model.recording import Recording
from mhirt_cli.run.draws import LatentRecord

_SECONDS_BETWEEN_TICKS = 0.25
_DEVIANCE_TOLERANCE = 1e-6
"""Relative. It leaves room for the rounding of a response far out in a probit's tail."""


class Chain(Protocol):
    def warm_up(self) -> None:
        """One iteration that may adapt."""

    def end_warm_up(self) -> dict[str, object]:
        """Stop adapting, and return facts for the run's record."""

    def draw(self) -> Values:
        """One iteration, and the value of each unknown after it."""


@dataclass(frozen=True)
class Task:
    make_chain: Callable[[Evaluator], Chain]
    evaluator: Evaluator
    recording: Recording
    thinned_draws: int


@dataclass(frozen=True)
class Tick:
    """News of progress, which may come any number of times before a reply."""

    iterations: int


class Worker:
    """The parent calls these methods by name."""

    def __init__(self, task: Task, on_tick: Callable[[Tick], None]) -> None:
        self._task, self._on_tick = task, on_tick
        self._chain = task.make_chain(task.evaluator)
        self._latent = LatentRecord(task.thinned_draws, task.recording.thinned)

    def warm_up(self, iterations: int) -> dict[str, object]:
        for _ in self._counted(iterations):
            self._chain.warm_up()
        return self._chain.end_warm_up()

    def sample(self, iterations: int) -> Values:
        evaluator, recording = self._task.evaluator, self._task.recording
        shapes, traced, latent = evaluator.program.shapes, recording.traced, recording.averaged
        traces = {name: np.empty((iterations, *shapes[name])) for name in traced}
        deviance = np.empty(iterations)
        for draw in self._counted(iterations):
            values = evaluator.program.evaluate(self._chain.draw(), traced + latent)
            for name, trace in traces.items():
                trace[draw] = values[name]
            deviance[draw] = np.nan if evaluator.obstacle else evaluator.deviance(values)
            self._latent.add({name: values[name] for name in latent})
        return traces | {"deviance": deviance}

    def finish(self) -> tuple[LatentRecord, float]:
        return self._latent, time.process_time()

    def _counted(self, iterations: int) -> Iterator[int]:
        reported, due = 0, 0.0
        for done in range(1, iterations + 1):
            yield done - 1
            if time.monotonic() >= due or done == iterations:
                self._on_tick(Tick(done - reported))
                reported, due = done, time.monotonic() + _SECONDS_BETWEEN_TICKS


def checked_deviance(evaluator: Evaluator, values: Values, theirs: float, engine: str) -> float:
    """How far an engine's deviance of the responses is from the evaluator's, relatively."""
    ours = evaluator.deviance(values)
    if not (error := abs(theirs / ours - 1)) <= _DEVIANCE_TOLERANCE:
        raise SamplingError(
            f"{engine} gives a deviance of {theirs:.6f} where mhirt reads {ours:.6f} from the "
            "same model, so no results are reported. This is a fault in mhirt."
        )
    return error


def serve(parent: Connection) -> None:
    # The parent answers Ctrl-C. If it dies instead, the closed pipe ends this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):
        task, worker = parent.recv(), None
        while True:
            method, arguments = parent.recv()
            try:
                worker = worker or Worker(task, parent.send)
                parent.send(getattr(worker, method)(*arguments))
            except MhirtError as error:
                parent.send(error)
