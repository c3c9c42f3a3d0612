"""Where a chain's worker lives: in the thread that asks, or in a process of its own."""

import fcntl
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from types import ModuleType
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
        # Only the main thread answers Ctrl-C. Processes inherit this thread's mask, which the
        # tracker would lift if it were started later.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        with without_main_module():
            self._process.start()
        theirs.close()
        self._unsent, self._on_iterations = [task], on_iterations

    def ask(self, method: str, *arguments: object) -> Any:
        # Not kept as a cause: Python 3.12 can crash on the buffers in a failed send's traceback.
        with suppress(EOFError, OSError):
            if self._unsent:
                self._pipe.send(self._unsent.pop())
            self._pipe.send((method, arguments))
            while isinstance(message := self._pipe.recv(), _Tick):
                self._on_iterations(message.iterations)
            if isinstance(message, MhirtError):
                raise message
            return message
        raise SamplingError(
            "A chain's process died. If the machine ran out of memory, run fewer chains at a "
            "time with `sampling.parallel`."
        )

    def close(self) -> None:
        self._process.kill()
        self._process.join()


@contextmanager
def without_main_module() -> Iterator[None]:
    """A new process would otherwise run a user's script again, and the fit in it."""
    script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script


def _serve(parent: Connection) -> None:
    end_with_parent()
    with suppress(EOFError, ConnectionError):
        worker = Worker(parent.recv(), lambda iterations: parent.send(_Tick(iterations)))
        while True:
            method, arguments = parent.recv()
            try:
                parent.send(getattr(worker, method)(*arguments))
            except MhirtError as error:
                parent.send(error)


def end_with_parent() -> None:
    """Linux then ends this process by SIGIO, even while JAGS compiles and Python cannot act.
    Elsewhere it ends at its next tick."""
    if parent := multiprocessing.parent_process():
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
