"""One process per chain, all asked the same thing at once."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, cast

from mhirt_cli.engines.worker import Task, Tick, serve
from mhirt_cli.errors import MhirtError, SamplingError


@dataclass(frozen=True)
class Pool:
    pipes: list[Connection]
    on_iterations: Callable[[int], None]

    def ask(self, method: str, *arguments: object) -> list[Any]:
        """Call a method of every `Worker`, and return the replies in chain order."""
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
def open_pool(
    tasks: list[Task], preload: str, on_iterations: Callable[[int], None]
) -> Iterator[Pool]:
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
            ours.send(task)
        yield Pool(pipes, on_iterations)
    except (EOFError, ConnectionError):
        raise SamplingError(
            "A chain's process died. If the machine ran out of memory, lower `sampling.chains`."
        ) from None
    finally:
        for process in processes:
            process.kill()
            process.join()
