"""How the native engine's time and memory grow with the number of persons.

    ./run python -m benchmarks.native_scale [PERSONS ...]

Each size is a whole `mhirt fit` of two chains in a process of its own: a 2PL with three traits of
ten items under one parent, and 20 persons a school.
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.command import run_mhirt
from benchmarks.jags_speed import SPEC
from tests.simulation import simulate

CHAINS, BURN_IN, ITERATIONS = 2, 100, 100


def measure(persons: int, folder: Path) -> None:
    loadings = {"a": 0.9, "b": 0.8, "c": 0.7}
    made = simulate("2pl", 1, loadings, items=10, clusters=persons // 20, size=20, variance=0.3)
    made.table.to_csv(folder / "data.csv", index=False)
    sampling = {"engine": "native", "chains": CHAINS, "burn_in": BURN_IN, "iterations": ITERATIONS}
    (folder / "spec.yaml").write_text(f"{SPEC.format(model='2pl')}sampling: {json.dumps(sampling)}")
    seconds, peak = run_mhirt(["fit", "spec.yaml", "--out", "run"], folder)
    record = json.loads((folder / "run/fit.json").read_text())
    each = 1000 * record["engine"]["cpu_seconds"] / (CHAINS * (BURN_IN + ITERATIONS))
    print(
        f"{persons:>8,} persons: {each:6.1f} ms an iteration, {peak:5.0f} MB at the peak for "
        f"{CHAINS} chains, {seconds:.0f} s in all, smallest ESS {record['convergence']['ess']:.0f}",
        flush=True,
    )


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (2_000, 20_000, 200_000)):
        with tempfile.TemporaryDirectory() as temporary:
            measure(size, Path(temporary))
