"""Every kind of model, fitted to convergence and then put through each later command.

    ./run python -m benchmarks.survey FILE.json [CASE ...] [--parts small large jags] [--seed N]

It prints the table in docs/performance.md. Figures are kept in the file, and a later run measures
only those that are missing, or else those of the cases that it names.
"""

import argparse
import json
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
from mhirt_cli.run.saved import Run

type Figures = dict[str, str]

STEPS = ("fit", "report", "compare", "score", "hlm")


def through_commands(spec: Path) -> Figures:
    def command(*words: str) -> Callable[[], object]:
        return lambda: run_mhirt(list(words), spec.parent)

    return {"check": seconds(command("check", spec.name))} | measure(
        spec.parent,
        command("fit", spec.name, "--out", "run", "--engine", "native"),
        command("report", "run"),
        command("compare", "run", "twin"),
        command("score", "run", "data.csv"),
        command("hlm", "run"),
    )


def through_python(spec: Path) -> Figures:
    run = spec.parent / "run"
    return measure(
        spec.parent,
        lambda: api.fit(spec, run, engine="native", quiet=True),
        lambda: api.write_report(run),
        lambda: api.compare(run, spec.parent / "twin"),
        lambda: api.score(run, spec.parent / "data.csv"),
        lambda: api.hlm(run),
    )


def in_jags(spec: Path) -> Figures:
    spec.write_text(spec.read_text() + "sampling: {engine: jags, chains: 2, iterations: 1000}\n")
    api.fit(spec, run := spec.parent / "run", quiet=True)
    return mixing(api.load(run))


PARTS = {"small": (through_commands, 30), "large": (through_python, 300), "jags": (in_jags, 30)}
"""With their numbers of schools."""


def measure(folder: Path, fit: Callable[[], object], *later: Callable[[], object]) -> Figures:
    if (first := seconds(fit)) == "-":
        return {}
    run = api.load(copytree(folder / "run", folder / "twin"))
    first += "" if run.converged else " (not converged)"
    return mixing(run) | dict(zip(STEPS, [first, *map(seconds, later)], strict=True))


def mixing(run: Run) -> Figures:
    worst = run.record["convergence"]
    pace = float(f"{worst['ess'] / run.record['engine']['cpu_seconds']:.2g}")
    slowest = f"{worst['ess_of']}: ESS {worst['ess']:.0f} from {run.record['iterations']} a chain"
    return {
        "responses": f"{run.record['size']['responses']:,}",
        "pace": f"{pace:g}",
        "why": slowest,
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
    return f"{time.perf_counter() - started:.0f}"


def row(name: str, parts: dict[str, Figures]) -> list[str]:
    small, large, jags = (parts.get(part, {}) for part in PARTS)
    native = (f"{small.get(key, '-')} / {large.get(key, '-')}" for key in ("pace", *STEPS))
    first = ((small | jags).get("responses", "-"), small.get("check", "-"), jags.get("pace", "-"))
    return [f"`{name}`", *first, *native]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--seed", type=int, default=11)
    options = parser.parse_args()
    found = json.loads(options.file.read_text()) if options.file.exists() else {}
    header = ["Case", "Responses", "`check`", "JAGS", "Native", *(f"`{step}`" for step in STEPS)]
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for name in options.cases or CASES:
        own = found.setdefault(name, {})
        for part in (part for part in options.parts if options.cases or part not in own):
            through, schools = PARTS[part]
            with TemporaryDirectory() as folder:
                own[part] = through(CASES[name](Path(folder), options.seed, schools))
            options.file.write_text(json.dumps(found, indent=1))
        print(f"| {' | '.join(row(name, own))} |", flush=True)


if __name__ == "__main__":
    main()
