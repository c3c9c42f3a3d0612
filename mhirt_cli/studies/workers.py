"""Where a study's fits run: in processes on this machine, or on a Dask cluster."""

import multiprocessing
import signal
import tempfile
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import partial

from mhirt_cli.engines.hosts import end_with_parent, without_main_module
from mhirt_cli.errors import InputError, SamplingError
from mhirt_cli.studies.plan import Job
from mhirt_cli.studies.replication import Outcome, run_job

_SECONDS_TO_CONNECT = 10
_DIED = "A worker died. If memory ran out, run fewer fits at a time."


def locally(jobs: list[Job], at_once: int) -> Generator[tuple[Job, Outcome]]:
    """In the order in which they finish."""
    others, context = set(multiprocessing.active_children()), multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(at_once, context, partial(_start, scratch)) as pool,
    ):
        try:
            with without_main_module():
                futures = {pool.submit(run_job, job): job for job in jobs}
            for future in as_completed(futures):
                yield futures.pop(future), future.result()
        except BrokenProcessPool:
            raise SamplingError(_DIED) from None
        finally:
            for process in set(multiprocessing.active_children()) - others:
                process.kill()


def _start(scratch: str) -> None:
    """A worker is ended by force, so its files go where the parent will remove them."""
    tempfile.tempdir = scratch
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()


def on_cluster(jobs: list[Job], address: str) -> Generator[tuple[Job, Outcome]]:
    """The scheduler gives a lost worker's fits to the others."""
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'mhirt[dask]'.") from None
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"--scheduler: no Dask scheduler answers at {address}. It prints its address when it "
            "starts, as in tcp://HOST:8786."
        ) from None
    with client:
        futures = {
            client.submit(run_job, job, pure=False, priority=-job.replication): job for job in jobs
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            job = futures.pop(future)
            try:
                yield job, future.result()
            except distributed.KilledWorker:
                yield job, {"fit": {"status": "failed", "message": _DIED}}
            except distributed.client.FutureCancelledError:
                raise SamplingError(f"The scheduler at {address} is gone.") from None
