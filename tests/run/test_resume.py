"""Runs that are stopped in every way, in processes of their own, and then resumed."""

import json
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

from mhirt_cli.run.checkpoints import Checkpoint
from mhirt_cli.run.folder import RunFolder
from tests.fitting import each, heed_ctrl_c, mhirt, run_fit
from tests.real_data import draws_of
from tests.simulation import simulate

pytestmark = pytest.mark.usefixtures("no_figures")
ENDLESS = 1_000_000
TRAITS = {"a": {"items": "A*"}, "b": {"items": "B*"}, "g": {"governs": ["a", "b"]}}


@pytest.fixture
def spec_for(write_spec):
    table = simulate("2pl", 1, dict.fromkeys("ab", 0.8), clusters=8, variance=0.3).table

    def write(engine):
        sampling = {"engine": engine, "chains": 2, "burn_in": 100, "iterations": ENDLESS}
        clusters = {"school": {"id": "school"}}
        return write_spec(table, traits=TRAITS, clusters=clusters, sampling=sampling)

    return write


def draws_saved(folder):
    return [Checkpoint(RunFolder(folder), chain).position()[1] for chain in range(2)]


@contextmanager
def running(spec, folder):
    """Yields once each chain has a checkpoint with draws in it."""
    with psutil.Popen(
        [sys.executable, "-m", "mhirt_cli", "fit", spec, "--out", folder],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=heed_ctrl_c,
    ) as process:
        try:
            while not all(draws_saved(folder)):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.1)
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def assert_locked(spec, folder):
    for options in ([], ["--resume"]):
        result = mhirt("fit", spec, "--out", folder, *options)
        assert (result.exit_code, "Another run is using" in result.output) == (2, True)
    assert json.loads((folder / "run.json").read_text())["format"] == 1


def chains_of(process):
    return [chain for server in process.children() for chain in server.children()]


def ctrl_c(process):
    for member in [process, *process.children(recursive=True)]:
        member.send_signal(signal.SIGINT)


def fill_the_disk(process):
    for member in [process, *chains_of(process)]:
        member.rlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))


STOPS = {
    "ctrl_c": (ctrl_c, 130, "Interrupted."),
    "kill": (lambda process: process.kill(), -9, ""),
    "dead_worker": (lambda process: chains_of(process)[1].kill(), 1, "process died"),
    "full_disk": (fill_the_disk, 1, "Cannot write"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="it limits a running process's files")
@each(
    "engine, stop",
    [*(("jags", stop) for stop in STOPS), *(("native", s) for s in STOPS if s != "dead_worker")],
    quick=[("jags", "kill"), ("native", "ctrl_c")],
)
def test_a_stopped_run_goes_on_from_its_checkpoints(spec_for, tmp_path, engine, stop):
    spec, folder, (how, status, message) = spec_for(engine), tmp_path / "run", STOPS[stop]
    with running(spec, folder) as process:
        assert_locked(spec, folder)
        assert process.poll() is None
        how(process)
        # Every process of the run shares this pipe, so it closes only when none is left.
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, message in said, "Traceback" in said) == (status, True, False)
    assert (f"--out {folder} --resume" in said) == (stop != "kill")
    assert not (folder / "fit.json").exists()

    before = [Checkpoint(RunFolder(folder), chain).load().traces() for chain in range(2)]
    length = max(draws_saved(folder)) + 50
    fit = run_fit(spec, folder, "--resume", "--iterations", length)
    assert fit.record["iterations"] == length
    assert fit.record["engine"]["retunings"] == (2 if engine == "jags" else 0)
    assert not list(folder.rglob("*.unfinished"))
    after = draws_of(fit)["slope[A01]"]
    for old, new in zip(before, after, strict=True):
        np.testing.assert_array_equal(new[: len(old["slope"])], old["slope"][:, 0])
    if engine == "native":
        unbroken = run_fit(spec, tmp_path / "unbroken", "--iterations", length)
        for name in ("estimates.csv", "scores.csv", "report.md"):
            assert (folder / name).read_text() == (unbroken.folder / name).read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a chain ends at its next tick")
@pytest.mark.slow
def test_no_chain_outlives_a_kill_while_jags_compiles(write_spec, tmp_path):
    table = simulate("2pl", 1, items=40, clusters=300).table
    command = [
        sys.executable,
        "-m",
        "mhirt_cli",
        "fit",
        write_spec(table),
        "--out",
        tmp_path / "run",
    ]
    with psutil.Popen(command, stderr=subprocess.PIPE) as process:
        while not any(chain.cpu_times().user > 1 for chain in chains_of(process)):
            assert process.poll() is None
            time.sleep(0.1)
        process.kill()
        # Compiling this model takes several times as long.
        process.communicate(timeout=3)
