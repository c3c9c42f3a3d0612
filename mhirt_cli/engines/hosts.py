"""Where a chain's worker lives: in the thread that asks, or in a process of its own."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Protocol

from mhirt_cli.engines.worker import OnIterations, Task, Worker
from mhirt_cli.errors import MhirtError, SamplingError


class Host(Protocol):
    def ask(self, method: str, *arguments: object) -> Any:
        """Call a method of the `Worker`."""

    def close(self) -> None: ...


class InThread:
    """For a chain that releases the GIL."""

    def __init__(self, task: Task, on_iterations: OnIterations) -> None:
        self._worker = Worker(task, on_iterations)

    def ask(self, method: str, *arguments: object) -> Any:
        return getattr(self._worker, method)(*arguments)

    def close(self) -> None:
        """Its thread stops at the next tick."""


@dataclass(frozen=True)
class _Tick:
    """News of progress, which may come any number of times before a reply."""

    iterations: int


class InProcess:
    def __init__(self, preload: str, task: Task, on_iterations: OnIterations) -> None:
        """`preload` is imported once, before the chains' processes part."""
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([preload, __name__])
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()
        self._unsent, self._on_iterations = [task], on_iterations

    def ask(self, method: str, *arguments: object) -> Any:
        try:
            if self._unsent:
                self._pipe.send(self._unsent.pop())
            self._pipe.send((method, arguments))
            while isinstance(message := self._pipe.recv(), _Tick):
                self._on_iterations(message.iterations)
        except (EOFError, OSError):
            raise SamplingError(
                "A chain's process died. If the machine ran out of memory, run fewer chains at a "
                "time with `sampling.parallel`."
            ) from None
        if isinstance(message, MhirtError):
            raise message
        return message

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(parent: Connection) -> None:
    # The parent answers Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        worker = Worker(parent.recv(), lambda iterations: parent.send(_Tick(iterations)))
        while True:
            method, arguments = parent.recv()
            try:
                parent.send(getattr(worker, method)(*arguments))
            except MhirtError as error:
                parent.send(error)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
