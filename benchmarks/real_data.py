"""Whole fits of two real data sets, timed as a user would run them.

MHIRT_REFERENCE_DATA=FOLDER ./run python -m benchmarks.real_data NAME OUT [--engine native]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SPECS = {
    "timss2011_g4_aut": """
        data: {file: data/data.csv, id: uidstud, item_table: data/items.csv}
        item_model: 2pl
        traits:
          number: {items: {domain: Number}}
          geometry: {items: {domain: Geometry}}
          data: {items: {domain: Data}}
          maths: {governs: [number, geometry, data]}
        covariates: [female]
        clusters:
          school:
            id: IDSCHOOL
            covariates:
              mean(ASBG04): {missing: [9]}    # books at home
    """,
    "lq2002": """
        data: {file: data/data.csv, item_table: data/items.csv}
        item_model: gpcm
        traits:
          leadership: {items: {domain: LEAD}}
          significance: {items: {domain: TSIG}}
          hostility: {items: {domain: HOSTIL}}
          climate: {governs: [leadership, significance, hostility]}
        clusters:
          company: {id: COMPID}
    """,
}


def write_spec(name: str, folder: Path) -> Path:
    (folder / "data").symlink_to(Path(os.environ["MHIRT_REFERENCE_DATA"], name).resolve())
    (folder / "spec.yaml").write_text(SPECS[name])
    return folder / "spec.yaml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SPECS)
    parser.add_argument("out", help="the run folder")
    parser.add_argument("--engine", default="jags")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        spec = write_spec(arguments.name, Path(folder))
        if arguments.engine == "jags" and arguments.name == "timss2011_g4_aut":
            # About half an hour on two cores.
            spec.write_text(spec.read_text() + "    sampling: {max_iterations: 1250}\n")
        options = ["--out", arguments.out, "--engine", arguments.engine]
        started = time.perf_counter()
        status = subprocess.run(
            [sys.executable, "-m", "mhirt_cli", "fit", spec, *options]
        ).returncode
    print(f"{time.perf_counter() - started:.0f} s, exit status {status}")


if __name__ == "__main__":
    main()
