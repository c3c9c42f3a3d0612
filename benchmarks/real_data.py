"""Whole fits of two real data sets, timed as a user would run them.

MHIRT_REFERENCE_DATA=FOLDER ./run python -m benchmarks.real_data NAME OUT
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
        sampling: {max_iterations: 1250}    # about half an hour on two cores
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SPECS)
    parser.add_argument("out", help="the run folder")
    arguments = parser.parse_args()
    data = Path(os.environ["MHIRT_REFERENCE_DATA"], arguments.name).resolve()
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, "spec.yaml")
        Path(folder, "data").symlink_to(data)
        spec.write_text(SPECS[arguments.name])
        started = time.perf_counter()
        command = [sys.executable, "-m", "mhirt_cli", "fit", str(spec), "--out", arguments.out]
        status = subprocess.run(command).returncode
    print(f"{time.perf_counter() - started:.0f} s, exit status {status}")


if __name__ == "__main__":
    main()
