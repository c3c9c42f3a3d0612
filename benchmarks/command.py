"""The command line and the stopwatches that the benchmarks share."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np

from mhirt_cli.arrays import Values
from mhirt_cli.cli.messages import NOT_CONVERGED
from mhirt_cli.engines.choice import prepare_engine
from mhirt_cli.engines.driver import empty_latent_record
from mhirt_cli.engines.worker import Task, Worker
from mhirt_cli.model.build import Model
from mhirt_cli.model.parameters import Parameter, reported_parameters
from mhirt_cli.run.checkpoints import ChainRecord

type Sampler = Callable[[int], Values]
"""Runs that many iterations, and returns the traces with the draws on the first axis."""


def mhirt_sampler(model: Model, warm_up: int, rng: np.random.Generator) -> Sampler:
    """As in a fit, so its time includes keeping persons and computing deviances."""
    engine, record = prepare_engine(model, [rng]), ChainRecord(empty_latent_record(model))
    worker = Worker(Task(engine.chain(0, record), record, warm_up, lambda _: None), lambda _: None)
    worker.warm_up()
    return lambda count: worker.draws(record.latent.count, record.latent.count + count)


def timed(
    model: Model, sample: Sampler, chunk: int, seconds: float
) -> tuple[list[Parameter], float]:
    """The draws of about so many CPU seconds, and the time that they really took."""
    chunks, started = [], time.process_time()
    while (used := time.process_time() - started) < seconds:
        chunks.append(sample(chunk))
    traces = {name: np.concatenate([part[name] for part in chunks])[None] for name in chunks[0]}
    return reported_parameters(model, traces), used


def run_mhirt(arguments: list[str], folder: Path) -> tuple[float, float]:
    """A whole command's seconds, and the peak of its own process in MB."""
    started, quiet = time.perf_counter(), subprocess.DEVNULL
    command = [sys.executable, "-m", "mhirt_cli", *arguments]
    process = subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if (code := os.waitstatus_to_exitcode(status)) not in (0, NOT_CONVERGED):
        raise subprocess.CalledProcessError(code, command)
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def compare_designs(
    description: str | None,
    designs: Collection[str],
    compare: Callable[[str, float, int], None],
    seconds: float,
) -> None:
    """Calls `compare(design, seconds, seed)` for the designs asked for, or for all."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("designs", nargs="*", metavar="DESIGN", help=", ".join(designs))
    parser.add_argument("--seconds", type=float, default=seconds, help="CPU time for each sampler")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for design in arguments.designs or designs:
        compare(design, arguments.seconds, arguments.seed)
