"""Failures as one message and an exit status."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from mhirt_cli.errors import MhirtError

NOT_CONVERGED = 3
INTERRUPTED = 130


@contextmanager
def messages() -> Iterator[None]:
    try:
        yield
    except MhirtError as error:
        _stop(f"Error: {error}", error, error.exit_status)
    except MemoryError as error:
        _stop("Error: The machine ran out of memory.", error, MhirtError.exit_status)
    except KeyboardInterrupt as error:
        _stop("Interrupted.", error, INTERRUPTED)


def _stop(message: str, cause: BaseException, status: int) -> NoReturn:
    typer.echo("\n".join([message, *getattr(cause, "__notes__", ())]), err=True)
    if status == INTERRUPTED and threading.active_count() > 1:
        # Python would wait for a thread that is compiling.
        os._exit(status)
    raise typer.Exit(status) from None
