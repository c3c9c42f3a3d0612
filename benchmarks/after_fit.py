"""The commands that start from a saved run, each timed as a user would run it.

./run python -m benchmarks.after_fit [DESIGN ...]

Each design has three traits under one parent, schools and a covariate, and two short native fits.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.command import run_mhirt
from benchmarks.jags_speed import SPEC
from tests.simulation import simulate

DESIGNS: dict[str, tuple[str, dict[str, Any]]] = {
    "small": ("2pl", {"items": 8, "clusters": 30, "size": 12}),
    "graded": ("grm", {"items": 10, "clusters": 100, "size": 20, "categories": 5}),
    "wide": ("2pl", {"items": 136, "answered": 16, "clusters": 1000, "size": 10}),
}
COMMANDS = {
    "report": ["report", "run1"],
    "compare": ["compare", "run1", "run2"],
    "score": ["score", "run1", "data.csv"],
    "hlm": ["hlm", "run1"],
}


def measure(name: str, folder: Path) -> None:
    model, design = DESIGNS[name]
    made = simulate(model, 7, {"a": 0.9, "b": 0.8, "c": 0.7}, variance=0.3, **design)
    made.table.to_csv(folder / "data.csv", index=False)
    rest = "covariates: [ses]\nsampling: {engine: native, iterations: 250}\n"
    (folder / "spec.yaml").write_text(SPEC.format(model=model) + rest)
    for seed in "12":
        seconds = run_mhirt(["fit", "spec.yaml", "--out", f"run{seed}", "--seed", seed], folder)[0]
    size = json.loads((folder / "run1/fit.json").read_text())["size"]
    page = (folder / "run1/report.html").stat().st_size / 1e6
    print(f"{name}: {size}; fit {seconds:.1f} s, report.html {page:.1f} MB")
    for command, arguments in COMMANDS.items():
        seconds, peak = run_mhirt(arguments, folder)
        print(f"  {command:8}{seconds:6.1f} s{peak:7.0f} MB", flush=True)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or DESIGNS:
        with tempfile.TemporaryDirectory() as temporary:
            measure(chosen, Path(temporary))
