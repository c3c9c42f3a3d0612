"""Every kind of model, fitted to convergence and then put through each later command.

    ./run python -m benchmarks.survey [CASE ...] [--engine jags] [--schools N] [--seed N] [--python]

It prints a Markdown table of seconds. A dash marks a command that refuses the model.
"""

import argparse
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory

from benchmarks.cases import CASES
from benchmarks.command import run_mhirt
from mhirt_cli import api
from mhirt_cli.errors import InputError

LATER = ("report", "compare", "score", "hlm")


def through_commands(spec: Path, engine: str) -> dict[str, Callable[[], object]]:
    def command(*words: str) -> Callable[[], object]:
        return lambda: run_mhirt(list(words), spec.parent)

    return {
        "fit": command("fit", spec.name, "--out", "run", "--engine", engine),
        "report": command("report", "run"),
        "compare": command("compare", "run", "twin"),
        "score": command("score", "run", "data.csv"),
        "hlm": command("hlm", "run"),
    }


def through_python(spec: Path, engine: str) -> dict[str, Callable[[], object]]:
    run = spec.parent / "run"
    return {
        "fit": lambda: api.fit(spec, run, engine=engine, quiet=True),
        "report": lambda: api.write_report(run),
        "compare": lambda: api.compare(run, spec.parent / "twin"),
        "score": lambda: api.score(run, spec.parent / "data.csv"),
        "hlm": lambda: api.hlm(run),
    }


def seconds(step: Callable[[], object]) -> str:
    started = time.perf_counter()
    try:
        step()
    except InputError:
        return "-"
    except subprocess.CalledProcessError as error:
        if error.returncode != InputError.exit_status:
            raise
        return "-"
    return f"{time.perf_counter() - started:.1f}"


def measure(steps: dict[str, Callable[[], object]], folder: Path) -> list[str]:
    if (fit := seconds(steps["fit"])) == "-":
        return ["-"] * (4 + len(LATER))
    run = api.load(copytree(folder / "run", folder / "twin"))
    record, warning = run.record, "" if run.converged else ", not converged"
    pace = record["convergence"]["ess"] / record["engine"]["cpu_seconds"]
    cells = [f"{record['size']['responses']:,}", f"{record['iterations']:,}{warning}"]
    return [*cells, f"{pace:.3g}", fit, *(seconds(steps[name]) for name in LATER)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--engine", default="native")
    parser.add_argument("--schools", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--python", action="store_true", help="use the API, in this process")
    options = parser.parse_args()
    through = through_python if options.python else through_commands
    header = ["Case", "Responses", "Iterations", "ESS a second", "fit", *LATER]
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for name in options.cases or CASES:
        with TemporaryDirectory() as temporary:
            spec = CASES[name](Path(temporary), options.seed, options.schools)
            cells = measure(through(spec, options.engine), spec.parent)
        print(f"| {' | '.join([name, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
