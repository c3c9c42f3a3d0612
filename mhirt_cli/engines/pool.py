"""A run's chains, all asked the same thing at once, or in turns if memory is short."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any

from mhirt_cli.analysis.replicates import Replicator
from mhirt_cli.engines.hosts import Host
from mhirt_cli.engines.worker import Chain, OnIterations, Task
from mhirt_cli.errors import MhirtError, SamplingError
from mhirt_cli.run.checkpoints import ChainRecord
from mhirt_cli.spec.schema import Sampling

_SECONDS_TO_STOP = 2


@dataclass(frozen=True)
class Engine:
    chain: Callable[[int, ChainRecord], Callable[[], Chain]]
    """What builds the chain of that number in its host, to go on from that record."""
    host: Callable[[Task, OnIterations], Host]
    about: dict[str, object]
    most_at_once: int | None = None
    files: dict[str, str] = field(default_factory=dict)
    """Text for the run folder, by path."""
    explain: Callable[[MhirtError], MhirtError] = lambda error: error
    """Restates a chain's failure in the user's terms."""
    notes: list[str] = field(default_factory=list)
    """To say before sampling."""
    replicator: Replicator | None = None
    """A faster way than the evaluator's to draw responses."""


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Pool:
    def __init__(
        self,
        engine: Engine,
        task: Callable[[int], Task],
        settings: Sampling,
        on_iterations: OnIterations,
    ) -> None:
        self._engine, self._task, self._on_iterations = engine, task, on_iterations
        self._chains, self._in_turns = settings.chains, settings.at_once < settings.chains
        self._threads = ThreadPoolExecutor(min(settings.at_once, engine.most_at_once or 64))
        self._hosts: dict[int, Host] = {}
        self._turns: list[Future[Any]] = []
        self._hosting, self._ticking = threading.Lock(), threading.Lock()
        self._closed = False

    def ask(self, method: str, *arguments: object) -> list[Any]:
        """Call a method of every `Worker`, and return the replies in chain order."""
        self._turns = [
            self._threads.submit(self._turn, chain, method, *arguments)
            for chain in range(self._chains)
        ]
        for turn in wait(self._turns, return_when=FIRST_EXCEPTION).done:
            turn.result()
        return [turn.result() for turn in self._turns]

    def close(self) -> None:
        self._closed = True
        for chain in range(self._chains):
            self._release(chain)
        wait(self._turns, _SECONDS_TO_STOP)
        self._threads.shutdown(wait=all(turn.done() for turn in self._turns))

    def _turn(self, chain: int, method: str, *arguments: object) -> Any:
        with self._hosting:
            self._require_open()
            if chain not in self._hosts:
                self._hosts[chain] = self._engine.host(self._task(chain), self._tick)
            host = self._hosts[chain]
        reply = host.ask(method, *arguments)
        if self._in_turns:
            host.ask("save")
        if self._in_turns or method == "finish":
            self._release(chain)
        return reply

    def _release(self, chain: int) -> None:
        with self._hosting:
            if host := self._hosts.pop(chain, None):
                host.close()

    def _tick(self, iterations: int) -> None:
        with self._ticking:
            self._require_open()
            self._on_iterations(iterations)

    def _require_open(self) -> None:
        if self._closed:
            raise SamplingError("The run was stopped.")
