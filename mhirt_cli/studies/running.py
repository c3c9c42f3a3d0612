"""A study from start to finish. Each fit is saved as it ends, under a digest of its inputs."""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from shlex import join
from typing import Any

from rich.console import Console

from mhirt_cli.engines.pool import usable_cores
from mhirt_cli.errors import InputError, MhirtError
from mhirt_cli.report.layout import print_lines
from mhirt_cli.report.progress import duration
from mhirt_cli.run.claims import IDENTITY, earlier_run_folder, new_run_folder, read_identity
from mhirt_cli.run.folder import CHECKPOINTS, FORMAT, RunFolder
from mhirt_cli.studies.files import save_study
from mhirt_cli.studies.findings import Findings, summarise
from mhirt_cli.studies.plan import Job, Plan, load_plan
from mhirt_cli.studies.replication import Outcome
from mhirt_cli.studies.workers import locally, on_cluster

_SECONDS_BETWEEN_LINES = 10
_FITS_FOR_A_PACE = 10


def run_study(
    path: Path,
    out: Path | None,
    resume: bool,
    at_once: int | None,
    scheduler: str | None,
    log: Console,
    options: dict[str, Any],
) -> Findings:
    """`options` that are not None replace the file's settings, also when the study is resumed."""
    if at_once and scheduler:
        raise InputError("--jobs is for this machine's cores. A cluster uses all its workers.")
    plan = load_plan(path, **options)
    with (earlier_run_folder if resume else new_run_folder)(path, out) as folder:
        if resume:
            options = _earlier_options(folder) | {k: x for k, x in options.items() if x is not None}
            plan = load_plan(path, **options)
        folder.write_json(IDENTITY, {"format": FORMAT, "spec_name": path.name, "study": options})
        outcomes = {name: _saved(folder, name) for name in map(_file_name, plan.jobs)}
        left = [job for job in plan.jobs if not outcomes[_file_name(job)]]
        print_lines([_opening(plan, len(left), folder)], log)
        running = (
            on_cluster(left, scheduler) if scheduler else locally(left, at_once or usable_cores())
        )
        try:
            with closing(running):
                for job, outcome in _reported(running, len(left), log):
                    outcomes[_file_name(job)] = outcome
                    if outcome["fit"]["status"] != "failed":
                        folder.write_text(_file_name(job), json.dumps(outcome))
        except (KeyboardInterrupt, MhirtError) as error:
            words = ["mhirt", "study", str(path), "--out", str(folder.path), "--resume"]
            words += ["--scheduler", scheduler] if scheduler else []
            error.add_note(f"Finished fits are kept. To go on: {join(words)}")
            raise
        if not any("parameters" in outcome for outcome in outcomes.values()):
            raise InputError(f"Every fit failed. {next(iter(outcomes.values()))['fit']['message']}")
        findings = summarise(plan.jobs, list(outcomes.values()), folder.path)
        save_study(findings, plan.source, folder)
        return findings


def _earlier_options(folder: RunFolder) -> dict[str, Any]:
    if "study" not in (identity := read_identity(folder.path)):
        raise InputError(f"--resume: {folder.path} holds a fit, and not a study.")
    return identity["study"]


def _file_name(job: Job) -> str:
    return f"{CHECKPOINTS}/fit-{job.cell.digest}-{job.replication}.json"


def _saved(folder: RunFolder, name: str) -> Outcome:
    """Empty if it has to be run."""
    try:
        return json.loads((folder.path / name).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def _opening(plan: Plan, left: int, folder: RunFolder) -> str:
    conditions, total = len({cell.condition for cell in plan.cells}), len(plan.jobs)
    sizes = f"conditions: {conditions:,}, models: {len(plan.cells) // conditions}"
    done = f" {total - left:,} of them are in {folder.path} already." * (left < total)
    return f"{total:,} fits ({sizes}, replications: {plan.replications:,}).{done}"


def _reported(
    running: Iterator[tuple[Job, Outcome]], total: int, log: Console
) -> Iterator[tuple[Job, Outcome]]:
    started, next_line, told = time.monotonic(), 0.0, set[str]()
    for done, (job, outcome) in enumerate(running, 1):
        yield job, outcome
        if (message := outcome["fit"].get("message")) and message not in told:
            print_lines([f"Warning: {job.name} failed. {message}"], log)
            told.add(message)
        if (elapsed := time.monotonic() - started) > max(next_line, _SECONDS_BETWEEN_LINES):
            # The first fits also wait for imports and compiling, so they say little of the pace.
            known = min(_FITS_FOR_A_PACE, total / 4) <= done < total
            left = f"; about {duration(elapsed * (total - done) / done)} left" * known
            print_lines([f"{done:,} of {total:,} fits done{left}"], log)
            next_line = elapsed + _SECONDS_BETWEEN_LINES
