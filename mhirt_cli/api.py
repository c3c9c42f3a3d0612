"""mhirt from Python, and what the commands call. docs/python.md shows how.

Each function imports what it needs, so that no command waits for another's libraries.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from mhirt_cli.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

    from mhirt_cli.comparison.compare import Comparison
    from mhirt_cli.new_persons.scoring import Scored
    from mhirt_cli.regressions.analysis import Hlm
    from mhirt_cli.run.saved import Run
    from mhirt_cli.studies.findings import Findings

type Place = str | PathLike[str]


def fit(
    spec: Place,
    out: Place | None = None,
    *,
    engine: str | None = None,
    seed: int | None = None,
    iterations: int | None = None,
    model: Place | None = None,
    variant: str | None = None,
    resume: bool = False,
    quiet: bool = False,
) -> Run | dict[str, Run]:
    """Fit a spec and save the run. A spec with variants gives a run for each, by name, unless
    `variant` picks one. A run that has not converged is returned too: see its `converged`."""
    from mhirt_cli.spec.loader import load_spec

    names = list(load_spec(path := Path(spec), variant=variant).variants)
    from mhirt_cli.report.layout import plain_console

    log, options = (
        plain_console(stderr=True),
        {"engine": engine, "seed": seed, "iterations": iterations},
    )
    log.quiet = quiet
    if not names:
        from mhirt_cli.fitting import fit_spec

        return fit_spec(path, _optional(out), _optional(model), resume, log, **options)
    if model:
        raise InputError("--model would replace every variant. Give a variant its own `model`.")
    from mhirt_cli.comparison.variants import fit_variants

    runs = fit_variants(path, names, variant, _optional(out), resume, log, **options)
    return runs[variant] if variant else runs


def load(run: Place | Run) -> Run:
    """Open the folder of a finished run."""
    from mhirt_cli.run.saved import Run
    from mhirt_cli.run.variants import variant_paths

    if isinstance(run, Run):
        return run
    if variants := variant_paths(Path(run)):
        raise InputError(f"{run} holds a spec's variants. Name one: {listing(variants)}.")
    return Run.open(run)


def compare(*runs: Place | Run | list[Place | Run] | Mapping[str, Place | Run]) -> Comparison:
    """Runs, their folders, a folder of variants, or a list or a mapping by name of these."""
    from mhirt_cli.comparison.compare import compare_runs
    from mhirt_cli.run.saved import Run
    from mhirt_cli.run.variants import variant_paths

    named: list[tuple[str, Run]] = []
    for given in (one for own in runs for one in (own if isinstance(own, list) else [own])):
        if isinstance(given, Mapping):
            named += [(name, load(run)) for name, run in given.items()]
        else:
            inside = [] if isinstance(given, Run) else variant_paths(Path(given))
            named += [(run.name, run) for run in [*map(load, inside)] or [load(given)]]
    if len(dict(named)) < len(named):
        named = [(str(run.path), run) for _, run in named]
    return compare_runs(dict(named))


def write_report(run: Place | Run, figures: Iterable[str] = ()) -> Path:
    """Write a run's report, tables and figures again. `figures` adds pdf or png to svg."""
    from mhirt_cli.report import files

    files.write_report(run := load(run), figures)
    return run.path / "report.html"


def score(
    run: Place | Run, data: Place | pd.DataFrame, clusters: Place | None = None, *, seed: int = 1
) -> Scored:
    """Score the persons in a file or a table. `clusters` is a file of new clusters' covariates."""
    from mhirt_cli.new_persons.scoring import score_file

    if isinstance(data, str | PathLike):
        return score_file(load(run), Path(data), _optional(clusters), seed)
    with TemporaryDirectory() as folder:
        data.to_parquet(file := Path(folder, "table.parquet"))
        return score(run, file, clusters, seed=seed)


def hlm(
    run: Place | Run,
    *,
    trait: str | None = None,
    values: str | Sequence[str] = (),
    covariates: str | Sequence[str] | None = None,
    data: Place | None = None,
) -> Hlm:
    """The run's regression, also fitted to its plausible values, raw scores and the data file's
    columns `values`. `covariates` picks some of the run's; `data` is where the file now is."""
    from mhirt_cli.regressions.analysis import compare_with_hlm

    chosen = None if covariates is None else _names(covariates)
    return compare_with_hlm(load(run), trait, _names(values), chosen, _optional(data))


def study(
    spec: Place,
    out: Place | None = None,
    *,
    engine: str | None = None,
    seed: int | None = None,
    replications: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    resume: bool = False,
    quiet: bool = False,
) -> Findings:
    """Run a simulation study and save it. `jobs` fits run at a time, by default one for each core;
    or they run on the Dask cluster whose `scheduler` has that address."""
    from mhirt_cli.report.layout import plain_console
    from mhirt_cli.studies.running import run_study

    log = plain_console(stderr=True)
    log.quiet = quiet
    options = {"engine": engine, "seed": seed, "replications": replications}
    return run_study(Path(spec), _optional(out), resume, jobs, scheduler, log, options)


def _optional(place: Place | None) -> Path | None:
    return None if place is None else Path(place)


def _names(names: str | Sequence[str]) -> list[str]:
    parts = names.split(",") if isinstance(names, str) else names
    return [name.strip() for name in parts if name.strip()]
