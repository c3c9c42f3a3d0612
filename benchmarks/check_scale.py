"""How the time and memory of `mhirt check` grow with the file.

    ./run python -m benchmarks.check_scale [ROWS ...]

The file has an id, a school, a covariate and 197 items in four traits, with missing codes.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.command import run_mhirt
from mhirt_cli.run.folder import RunFolder

SPEC = """
data: {file: data.csv, id: pupil, missing: [9]}
item_model: 2pl
traits: {a: {items: "A*"}, b: {items: "B*"}, c: {items: "C*"}, d: {items: "D*"}}
covariates: [ses]
clusters: {school: {id: school}}
"""


def measure(rows: int, folder: Path) -> None:
    rng = np.random.default_rng(1)
    ses, theta = rng.normal(size=(2, rows))
    columns = {"pupil": np.arange(rows), "school": np.arange(rows) // 25, "ses": ses.round(3)}
    for k in range(197):
        right = (theta + rng.normal() > rng.logistic(size=rows)).astype(np.int8)
        columns[f"{'ABCD'[k % 4]}{k}"] = np.where(rng.random(rows) < 0.05, 9, right)
    RunFolder(folder).write_large_table("data.csv", pd.DataFrame(columns))
    (folder / "spec.yaml").write_text(SPEC)
    seconds, peak = run_mhirt(["check", "spec.yaml"], folder)
    size = (folder / "data.csv").stat().st_size / 1e6
    print(f"{rows:>8,} rows, {size:4.0f} MB: {seconds:5.1f} s, {peak:5.0f} MB at the peak")


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (5_000, 50_000, 250_000, 500_000)):
        with tempfile.TemporaryDirectory() as temporary:
            measure(count, Path(temporary))
