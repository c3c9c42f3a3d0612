import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import psutil
import pytest

from mhirt_cli import api
from tests.fitting import CONFIGS, heed_ctrl_c, mhirt
from tests.studies.conftest import TINY, write_study

BIN = Path(sys.executable).parent
ONE = ["--jobs", 1]


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def saved(folder):
    return list(folder.glob("checkpoints/fit*"))


def assert_same_results(first, second):
    for name in ("estimates", "recovery", "persons", "checks", "dic"):
        assert (first / f"{name}.csv").read_text() == (second / f"{name}.csv").read_text()


def test_a_tiny_study_finds_what_ignoring_the_schools_does(tiny):
    assert tiny.converged and len(tiny.fits) == 6
    assert tiny.estimates.groupby("name")["true"].nunique().max() == 1
    recovery, persons = tiny.recovery.set_index(["model", "group"]), tiny.persons.set_index("model")
    assert persons["unit"]["two"] == 1 and 0.6 < persons["unit"]["one"] < 0.85
    slope = recovery.loc["one", "slope"]
    assert slope["bias"] > 0.3 > abs(slope["rescaled_bias"])
    assert tiny.checks.query("statistic == 'group_mean_sd'")["rejected"].tolist() == [0, 3]
    assert (tiny.path / "report.html").read_text().count("<img") == 3
    assert pd.read_csv(tiny.path / "tables/parameters_in_condition_1.csv").columns[2] == "two bias"


@pytest.mark.slow
def test_a_stopped_study_resumes_to_the_same_results(tiny, tmp_path):
    study, out = write_study(tmp_path, study={"replications": 2}), tmp_path / "out"
    options = ["study", study, "--out", out]
    command = [BIN / "mhirt", *options, "--jobs", "1", "--replications", "3"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as process:
        wait_for(lambda: saved(out))
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert "Finished fits are kept" in process.stderr.read()
    assert process.returncode == 130 and not (out / "recovery.csv").exists()
    wait_for(lambda: not any(c.is_running() and c.status() != "zombie" for c in children))
    before = {path: path.stat().st_mtime_ns for path in saved(out)}
    assert "--resume" in mhirt(*options).stderr
    assert mhirt(*options, "--resume").exit_code == 0
    assert before == {path: path.stat().st_mtime_ns for path in before}
    assert_same_results(out, tiny.path)


@pytest.mark.slow
def test_an_item_that_everyone_happens_to_get_right_is_fitted(tmp_path):
    values = TINY["simulate"]["values"] | {"difficulty[A1]": -12}
    changes = {"variants": {"two": {}}, "study": {"replications": 2}}
    study = write_study(tmp_path, simulate=TINY["simulate"] | {"values": values}, **changes)
    assert mhirt("study", study, "--out", tmp_path / "out", "--jobs", 1).exit_code == 0
    found = pd.read_csv(tmp_path / "out/parameters.csv", index_col="name")
    assert found["mean"]["difficulty[A1]"] < -2


@pytest.mark.slow
def test_a_failed_model_is_shown_and_the_others_go_on(tmp_path):
    """The generating loadings are such that the data would pick a negative anchor."""
    traits = {name: {"items": f"{name}1..{name}6"} for name in "abc"} | {"g": {"governs": [*"abc"]}}
    values = {"slope": 2, "difficulty": 0, "loading": [0.65, 0.65, -0.95]}
    mirrored = traits | {"g": traits["g"] | {"anchor": "c"}}
    study = write_study(
        tmp_path,
        traits=traits,
        clusters={},
        simulate={"persons": 200, "values": values},
        variants={"true": {}, "mirrored": {"traits": mirrored}},
        study={"replications": 2},
    )
    result = mhirt("study", study, "--out", tmp_path / "out", "--jobs", 1)
    assert result.exit_code == 3 and result.stderr.count("mirror image") == 1
    assert "2 failed" in result.stdout and "mirror image" in result.stdout
    found = pd.read_csv(tmp_path / "out/parameters.csv", index_col="name")
    assert found["mean"]["loading[c,g]"] < -0.6


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"simulate": TINY["simulate"] | {"values": {"slop": 1}}}, ONE, "Did you mean 'slope'"),
        ({"variants": {"x": {"item_model": "2lp"}}}, ONE, "Every fit failed. item_model: '2lp'"),
        ({}, ["--resume"], "holds no run of study.yaml"),
        ({}, ["--scheduler", "x", "--jobs", 2], "--jobs is for this machine"),
    ],
)
def test_bad_input_ends_in_one_message(tmp_path, changes, options, message):
    result = mhirt("study", write_study(tmp_path, **changes), "--out", tmp_path / "out", *options)
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["native", "jags"])
def test_a_cluster_that_loses_a_worker_gives_the_local_results(tmp_path, engine):
    """The template is deleted once the study has started, as a worker's disk would lack it."""
    import distributed

    sampling = TINY["sampling"] | {"engine": engine, "iterations": 60}
    study = write_study(tmp_path, item_model="own.j2", sampling=sampling)
    (template := tmp_path / "own.j2").write_bytes(
        (CONFIGS.parent / "templates/items/2pl.bugs.j2").read_bytes()
    )
    local, out = api.study(study, tmp_path / "local", jobs=1, quiet=True), tmp_path / "out"
    (elsewhere := tmp_path / "elsewhere").mkdir()
    with ExitStack() as stack:

        def start(*command):
            process = stack.enter_context(subprocess.Popen(command, cwd=elsewhere))
            stack.callback(process.terminate)
            return process

        loopback, file = ["--host", "127.0.0.1", "--no-dashboard"], elsewhere / "scheduler.json"
        ports = ["--port", "0", "--dashboard-address", "127.0.0.1:0"]
        start(BIN / "dask", "scheduler", *loopback, *ports, "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        worker = [BIN / "dask", "worker", address, *loopback, "--nthreads", "1"]
        start(*worker)
        doomed = start(*worker, "--no-nanny", "--name", "doomed")
        client = stack.enter_context(distributed.Client(address))
        client.wait_for_workers(2, timeout=120)
        running = start(BIN / "mhirt", "study", study, "--out", out, "--scheduler", address)
        wait_for(lambda: any(client.processing(["doomed"]).values()))
        template.unlink()
        wait_for(lambda: saved(out))
        assert any(client.processing(["doomed"]).values())
        doomed.kill()
        assert running.wait(240) == (0 if local.converged else 3)
    assert_same_results(out, local.path)
