"""Running fits, and holding their results against references."""

import json
import signal
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from mhirt_cli import api
from mhirt_cli.cli import app

CONFIGS = Path(__file__).parents[1] / "configs"
BRIEF = {"chains": 2, "burn_in": 20, "iterations": 20}
COARSE = {"chains": 2, "burn_in": 150, "rhat": 1.05, "ess": 100}


@dataclass
class Fit:
    folder: Path
    status: int
    stdout: str

    @property
    def estimates(self):
        return pd.read_csv(self.folder / "estimates.csv", index_col="name")

    @property
    def record(self):
        return json.loads((self.folder / "fit.json").read_text())

    def p(self, statistic):
        return [check["p"] for check in self.record["ppmc"] if check["statistic"] == statistic]


def mhirt(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def write_spec_in(folder, table=None, data=None, files=None, **spec):
    """Writes a spec, its data unless the spec names a file, and any other `files` beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="")
    if isinstance(table, str):
        (folder / "data.csv").write_text(table, encoding="utf-8", newline="")
    elif table is not None:
        table.to_csv(folder / "data.csv", index=False)
    spec = {"item_model": "2pl", "traits": {"a": {"items": "A*"}}} | spec
    spec["data"] = {"file": "data.csv"} | (data or {})
    plain = json.loads(json.dumps(spec, default=str))
    (folder / "spec.yaml").write_text(yaml.safe_dump(plain, sort_keys=False))
    return folder / "spec.yaml"


def native_run(folder, *table, **spec):
    """A saved run with enough draws for every analysis, though it may not have converged."""
    spec["sampling"] = {"chains": 2, "burn_in": 150, "iterations": 250} | spec.get("sampling", {})
    path = write_spec_in(folder, *table, **spec)
    return api.fit(path, folder / "run", engine="native", quiet=True)


def heed_ctrl_c():
    """A shell's background jobs inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def traits_of(names, parent=False):
    traits = {name: {"items": f"{name.upper()}*"} for name in names}
    return traits | ({"overall": {"governs": list(names)}} if parent else {})


def each(names, cases, quick):
    """Runs a test for every case: the `quick` ones in CI, the rest as slow tests."""
    assert set(quick) <= set(cases)
    rest = (case if "," in names else [case] for case in cases if case not in quick)
    slow = (pytest.param(*case, marks=pytest.mark.slow) for case in rest)
    return pytest.mark.parametrize(names, [*quick, *slow])


def each_example(quick, but=()):
    # A test of the docs runs the one that has variants.
    names = sorted({path.stem for path in CONFIGS.glob("*.yaml")} - {"model_choice", *but})
    return each("name", names, quick)


def example(name):
    """A shipped spec as a mapping that works from any folder."""
    spec = yaml.safe_load((CONFIGS / f"{name}.yaml").read_text())
    files = spec["data"].keys() & {"file", "item_table"}
    spec["data"] |= {key: CONFIGS / spec["data"][key] for key in files}
    if "fixed" in spec:
        spec["fixed"]["file"] = CONFIGS / spec["fixed"]["file"]
    return spec | {"files": {path.name: path.read_text() for path in CONFIGS.glob("*.j2")}}


def run_fit(spec, folder, *options):
    result = mhirt("fit", spec, "--out", folder, *options)
    assert result.exit_code in (0, 3), result.output
    return Fit(folder, result.exit_code, result.stdout)


def assert_near_maximum_likelihood(ours, reference, slack=0.5):
    """`reference` maps names to (estimate, standard error); `ours` is laid out as estimates.csv.

    On the same data, a posterior median and a likelihood's maximum differ by O(1/n), which is a
    fraction of the O(1/sqrt(n)) standard error: `slack` standard errors allow for it. Four Monte
    Carlo errors of a median (1.25 times those of a mean) cover the hundred or so comparisons.
    Posterior SDs must match the standard errors in the median over parameters.
    """
    theirs = pd.DataFrame(reference, index=["estimate", "se"]).T
    both = ours.loc[theirs.index].join(theirs)
    gap = (both["median"] - both["estimate"]).abs()
    allowed = slack * both["se"] + 4 * 1.25 * both["mcse"]
    print(f"largest gap {(gap / both['se']).max():.2f} SE over {len(both)} parameters")
    assert (gap <= allowed).all(), both[gap > allowed].to_string()
    assert 0.85 < np.median(both["sd"] / both["se"]) < 1.2
