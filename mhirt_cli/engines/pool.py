"""Chains side by side, in processes or in threads, all asked the same thing at once."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from typing import Any, Protocol, cast

from mhirt_cli.analysis.ppmc import Replicator
from mhirt_cli.engines.worker import Task, Tick, serve
from mhirt_cli.errors import MhirtError, SamplingError

type OnIterations = Callable[[int], None]


class Pool(Protocol):
    def ask(self, method: str, *arguments: object) -> list[Any]:
        """Call a method of every `Worker`, and return the replies in chain order."""


@dataclass(frozen=True)
class Engine:
    open: Callable[[int, OnIterations], AbstractContextManager[Pool]]
    """Starts the chains, given how many draws of the persons each may keep."""
    about: dict[str, object]
    files: dict[str, str] = field(default_factory=dict)
    """Text for the run folder, by path."""
    explain: Callable[[MhirtError], MhirtError] = lambda error: error
    """Restates a chain's failure in the user's terms."""
    notes: list[str] = field(default_factory=list)
    """To say before sampling."""
    replicator: Replicator | None = None
    """A faster way than the evaluator's to draw responses."""


@dataclass(frozen=True)
class _Threads:
    workers: list[Any]
    executor: ThreadPoolExecutor

    def ask(self, method: str, *arguments: object) -> list[Any]:
        return list(self.executor.map(lambda w: getattr(w, method)(*arguments), self.workers))


@contextmanager
def open_threads(
    chains: Sequence[Callable[[int, OnIterations], Any]], kept: int, on_iterations: OnIterations
) -> Iterator[Pool]:
    """For chains that release the GIL. As many run at a time as there are cores."""
    lock, closing = threading.Lock(), threading.Event()

    def tick(iterations: int) -> None:
        if closing.is_set():
            raise SamplingError("The run was stopped.")
        with lock:
            on_iterations(iterations)

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ThreadPoolExecutor(cores) as executor:
        try:
            yield _Threads([chain(kept, tick) for chain in chains], executor)
        finally:
            closing.set()


@dataclass(frozen=True)
class _Processes:
    pipes: list[Connection]
    on_iterations: OnIterations

    def ask(self, method: str, *arguments: object) -> list[Any]:
        replies: dict[Connection, Any] = {}
        for pipe in self.pipes:
            pipe.send((method, arguments))
        while waiting := [pipe for pipe in self.pipes if pipe not in replies]:
            for pipe in cast(list[Connection], wait(waiting)):
                message = pipe.recv()
                if isinstance(message, MhirtError):
                    raise message
                if isinstance(message, Tick):
                    self.on_iterations(message.iterations)
                else:
                    replies[pipe] = message
        return [replies[pipe] for pipe in self.pipes]


@contextmanager
def open_processes(
    tasks: Sequence[Callable[[int], Task]], preload: str, kept: int, on_iterations: OnIterations
) -> Iterator[Pool]:
    """`preload` is imported once, before the chains' processes part."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([preload, serve.__module__])
    processes, pipes = [], []
    try:
        for task in tasks:
            ours, theirs = context.Pipe()
            process = context.Process(target=serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            processes.append(process)
            pipes.append(ours)
            ours.send(task(kept))
        yield _Processes(pipes, on_iterations)
    except (EOFError, ConnectionError):
        raise SamplingError(
            "A chain's process died. If the machine ran out of memory, lower `sampling.chains`."
        ) from None
    finally:
        for process in processes:
            process.kill()
            process.join()
