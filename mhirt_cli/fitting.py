"""A fit from start to finish."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from mhirt_cli.analysis.results import Results, analyse, unavailable
from mhirt_cli.engines.choice import faster_engine, prepare_engine
from mhirt_cli.engines.driver import Progress, sample
from mhirt_cli.engines.pool import Engine
from mhirt_cli.model.build import Model
from mhirt_cli.report.description import describe, plan, unavailable_notes
from mhirt_cli.report.layout import print_lines
from mhirt_cli.report.progress import ProgressDisplay
from mhirt_cli.run.folder import RunFolder
from mhirt_cli.run.opening import new_run, resumed_run
from mhirt_cli.run.saved import Run
from mhirt_cli.saving import save_results


def fit_spec(
    spec: Path, out: Path | None, edited: Path | None, resume: bool, log: Console, **options: Any
) -> Run:
    """Options that are not None replace the spec's `sampling` settings, or pick its `variant`."""
    with (resumed_run if resume else new_run)(spec, out, edited, **options) as (model, folder):
        notes = [*describe(model), *unavailable_notes(unavailable(model))]
        print_lines([*notes, plan(model.structure.spec.sampling), ""], log)
        with ProgressDisplay(log, lambda: faster_engine(model)) as progress:
            return fit_model(model, folder, progress)


def fit_model(model: Model, folder: RunFolder, progress: Progress) -> Run:
    results, engine, times = sample_and_analyse(model, folder, progress)
    run = save_results(results, engine.files, folder, times)
    # Only now, since matplotlib is slow to load and bad input should not wait for it.
    from mhirt_cli.report.files import write_report

    write_report(run)
    return run


def sample_and_analyse(
    model: Model, folder: RunFolder, progress: Progress, cores: int | None = None
) -> tuple[Results, Engine, tuple[float, float]]:
    """Also the times at which the sampling began and ended."""
    settings = model.structure.spec.sampling
    replicate_rng, *chain_rngs = np.random.default_rng(settings.seed).spawn(1 + settings.chains)
    started = time.perf_counter()
    engine = prepare_engine(model, chain_rngs)
    engine = replace(engine, most_at_once=cores or engine.most_at_once)
    draws = sample(model, engine, settings, folder, progress)
    times = started, time.perf_counter()
    return analyse(model, draws, replicate_rng, engine.replicator), engine, times
