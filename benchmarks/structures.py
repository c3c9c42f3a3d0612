"""How much more slowly each further structure mixes than the model without it.

python -m benchmarks.structures [--engine jags] [NAME ...]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from mhirt_cli import api
from tests.fitting import write_spec_in
from tests.structures import CASES, NATIVE

SIZES = {"native": {"schools": 100, "pupils": 20}, "jags": {"schools": 40, "pupils": 10}}


def pace(table: pd.DataFrame, spec: dict[str, Any], engine: str) -> tuple[float, str]:
    """The smallest bulk ESS per CPU second, warm-up included, and whose it is."""
    with TemporaryDirectory() as folder:
        path = write_spec_in(Path(folder), table, sampling={"chains": 2}, **spec)
        run = api.fit(path, Path(folder, "run"), engine=engine, iterations=2000, quiet=True)
    assert not isinstance(run, dict)
    slowest = run.record["convergence"]
    return slowest["ess"] / run.record["engine"]["cpu_seconds"], slowest["ess_of"]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=NATIVE)
    parser.add_argument("--engine", default="native")
    options = parser.parse_args()
    # The first native fit may compile.
    pace(CASES["levels"].simulate(1, schools=4)[0], CASES["levels"].spec, "native")
    print("| Structure | With it | Without | Times slower | Slowest |\n|---|--:|--:|--:|---|")
    for name in options.names:
        case = CASES[name]
        table = case.simulate(1, **SIZES[options.engine])[0]
        (ours, slowest), (simpler, _) = (
            pace(table, spec, options.engine) for spec in (case.spec, case.without)
        )
        print(f"| {name} | {ours:.3g} | {simpler:.3g} | {simpler / ours:.1f} | `{slowest}` |")


if __name__ == "__main__":
    main()
