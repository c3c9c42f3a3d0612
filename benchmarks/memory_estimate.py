"""The memory that whole fits take, beside the estimate by which mhirt refuses one (Linux only).

./run python -m benchmarks.memory_estimate
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.jags_speed import SPEC
from mhirt_cli.data.dataset import load_dataset
from mhirt_cli.run.memory import needed
from mhirt_cli.spec.loader import load_spec
from tests.simulation import simulate

# Engine, item model, categories, persons, items of each of three traits, chains.
FITS = [
    ("jags", "2pl", 2, 3_000, 20, 2),
    ("jags", "3pl", 2, 3_000, 20, 2),
    ("jags", "grm", 4, 3_000, 10, 2),
    ("jags", "gpcm", 4, 3_000, 10, 2),
    ("jags", "gpcm", 7, 1_000, 10, 4),
    ("native", "2pl", 2, 50_000, 10, 2),
    ("native", "2pl", 2, 50_000, 10, 6),
    ("native", "3pl", 2, 15_000, 40, 2),
    ("native", "gpcm", 6, 25_000, 10, 2),
]


def peak(command: list[str], folder: Path) -> int:
    """Of the whole tree of processes, counting shared pages once."""
    quiet, most = subprocess.DEVNULL, 0
    process = psutil.Popen(command, cwd=folder, stdout=quiet, stderr=quiet)
    while process.poll() is None:
        with suppress(psutil.Error):
            tree = [process, *process.children(recursive=True)]
            most = max(most, sum(member.memory_full_info().pss for member in tree))
        time.sleep(0.05)
    return most


def measure(
    engine: str, model: str, categories: int, persons: int, items: int, chains: int
) -> None:
    size = {"items": items, "clusters": persons // 20, "size": 20, "categories": categories}
    made = simulate(model, 1, {"a": 0.9, "b": 0.8, "c": 0.7}, variance=0.3, **size)
    length = 10 if engine == "jags" else 80
    sampling = {"engine": engine, "chains": chains, "burn_in": 5, "iterations": length}
    with tempfile.TemporaryDirectory() as temporary:
        spec = Path(temporary, "spec.yaml")
        made.table.to_csv(spec.with_name("data.csv"), index=False)
        spec.write_text(f"{SPEC.format(model=model)}sampling: {json.dumps(sampling)}")
        loaded = load_spec(spec)
        estimate = needed(load_dataset(loaded), loaded.sampling)
        used = peak([sys.executable, "-m", "mhirt_cli", "fit", spec.name], spec.parent)
    print(
        f"{engine:7}{model:5}{categories} categories, {persons * items * 3:>9,} responses, "
        f"{chains} chains: {used / 1e6:6,.0f} MB, estimated {estimate / 1e6:6,.0f} MB",
        flush=True,
    )


if __name__ == "__main__":
    for fit in FITS:
        measure(*fit)
