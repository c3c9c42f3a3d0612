"""Extending runs, and all that --resume and --out refuse."""

import json
import shutil
import zipfile

import numpy as np
import pytest

from mhirt_cli.model.catalogue import built_in_text
from mhirt_cli.run import folder as folders
from mhirt_cli.run import memory
from tests.fitting import BRIEF, mhirt, run_fit, write_spec_in
from tests.simulation import simulate

pytestmark = pytest.mark.usefixtures("no_figures")
NATIVE = BRIEF | {"engine": "native"}
TABLE = simulate("2pl", 1, clusters=10).table
RESULTS = ("estimates.csv", "scores.csv", "report.md")


def texts(folder, names=RESULTS):
    return [(folder / name).read_bytes() for name in names]


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_cut_short_is_extended_to_where_an_unbroken_one_stops(write_spec, tmp_path):
    short = run_fit(write_spec(TABLE, sampling=NATIVE), tmp_path / "run", "--seed", 7)
    assert (short.status, "--resume" in short.stdout) == (3, True)
    spec = write_spec(TABLE, sampling={"engine": "native", "chains": 2, "burn_in": 20})
    longer = run_fit(spec, short.folder, "--resume")
    assert (longer.status, longer.record["seed"]) == (0, 7)
    assert not (short.folder / "NOT_CONVERGED.txt").exists()
    assert texts(short.folder) == texts(run_fit(spec, tmp_path / "whole", "--seed", 7).folder)


@pytest.mark.parametrize("engine", ["jags", "native"])
def test_resuming_a_finished_run_changes_nothing_and_drops_no_draws(write_spec, tmp_path, engine):
    spec = write_spec(TABLE, sampling=BRIEF)
    fit = run_fit(spec, tmp_path / "run", "--engine", engine, "--iterations", 40)
    before = texts(fit.folder)
    for options in ([], ["--iterations", 10]):
        assert run_fit(spec, fit.folder, "--resume", *options).record["iterations"] == 40
        assert texts(fit.folder) == before


def test_after_a_trial_run_the_spec_s_own_length_holds(write_spec, tmp_path):
    spec = write_spec(TABLE, sampling=NATIVE)
    run_fit(spec, tmp_path / "run", "--iterations", 10)
    assert run_fit(spec, tmp_path / "run", "--resume").record["iterations"] == 20


def test_without_out_it_resumes_the_spec_s_latest_run(write_spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec = write_spec(TABLE, sampling=NATIVE)
    assert "holds no run" in mhirt("fit", spec, "--resume").output
    other = shutil.copy(spec, tmp_path / "spec-3.yaml")
    for arguments in ([spec], [spec], [other], [spec, "--resume", "--iterations", 30]):
        assert mhirt("fit", *arguments).exit_code == 3
    records = sorted(tmp_path.glob("runs/*/fit.json"))
    assert [json.loads(path.read_text())["iterations"] for path in records] == [20, 30, 20]


def test_native_chains_that_take_turns_give_the_same_results(fit_of):
    together, in_turns = (fit_of(TABLE, sampling=NATIVE | p) for p in ({}, {"parallel": 1}))
    assert texts(together.folder) == texts(in_turns.folder)


@pytest.mark.slow
def test_jags_chains_that_take_turns_converge_and_say_that_they_retuned(fit_of):
    fit = fit_of(TABLE, item_model="1pl", sampling={"chains": 2, "parallel": 1, "rhat": 1.03})
    assert (fit.status, fit.record["engine"]["retunings"] > 0) == (0, True)
    assert "seed alone will not repeat" in fit.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, files = tmp_path_factory.mktemp("project"), {"mine.j2": built_in_text("2pl")}
    spec = write_spec_in(folder, TABLE, item_model="mine.j2", files=files, sampling=NATIVE)
    run_fit(spec, folder / "run")
    return folder


@pytest.mark.parametrize(
    ("file", "old", "new", "options", "cause"),
    [
        ("data.csv", "P0001", "Q0001", [], "data.csv changed"),
        ("mine.j2", "dlnorm(0, 1)", "dlnorm(0, 2)", [], "mine.j2 changed"),
        ("spec.yaml", "A*", "A0*", [], "the spec's traits changed"),
        ("spec.yaml", "chains: 2", "chains: 3", [], "the spec's sampling.chains changed"),
        ("spec.yaml", "", "", ["--seed", 2], "--seed changed"),
        ("spec.yaml", "", "", ["--engine", "jags"], "--engine changed"),
        ("run/run.json", '"format": 1', '"format": 2', [], "needs a newer mhirt"),
        ("run/run.json", '"model": "', '"model": "0', [], "this version of mhirt makes"),
        ("run/run.json", "{", "", [], "run.json is damaged"),
    ],
)
def test_resume_refuses_another_fit(project, tmp_path, file, old, new, options, cause):
    shutil.copytree(project, tmp_path, dirs_exist_ok=True)
    spec, folder = tmp_path / "spec.yaml", tmp_path / "run"
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new, 1))
    before = everything(folder)
    result = mhirt("fit", spec, "--out", folder, "--resume", *options)
    assert (result.exit_code, cause in result.output) == (2, True), result.output
    assert everything(folder) == before


def test_comments_and_a_move_change_nothing(write_spec, tmp_path):
    spec = write_spec(TABLE, sampling=NATIVE)
    run_fit(spec, tmp_path / "run")
    spec.write_text(f"# A note.\n{spec.read_text()}")
    moved = tmp_path.rename(f"{tmp_path}-moved")
    assert run_fit(moved / spec.name, moved / "run", "--resume").status == 3


def test_a_damaged_checkpoint_is_named_and_its_chain_can_be_run_again(write_spec, tmp_path):
    spec = write_spec(TABLE, sampling=NATIVE)
    folder = run_fit(spec, tmp_path / "run").folder
    before, path = texts(folder), folder / "checkpoints/chain2.npz"
    with zipfile.ZipFile(path) as archive, np.load(path, allow_pickle=False) as arrays:
        assert len([arrays[name] for name in arrays]) == len(archive.namelist())
    path.write_bytes(path.read_bytes()[:-100])
    assert "chain2.npz is damaged" in mhirt("fit", spec, "--out", folder, "--resume").output
    path.unlink()
    assert texts(run_fit(spec, folder, "--resume").folder) == before


def test_a_disk_that_fills_among_the_results_leaves_the_earlier_ones(
    write_spec, tmp_path, monkeypatch
):
    spec = write_spec(TABLE, sampling=NATIVE)
    folder = run_fit(spec, tmp_path / "run").folder
    names = (*RESULTS, "fit.json", "posterior.nc")
    before = texts(folder, names)

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(folders, "as_text_only", full)
        result = mhirt("fit", spec, "--out", folder, "--resume", "--iterations", 50)
    assert (result.exit_code, "run/estimates.csv: No space" in result.output) == (1, True)
    assert texts(folder, names) == before
    assert run_fit(spec, folder, "--resume").record["iterations"] == 50


@pytest.mark.parametrize("name", ["notes.txt", "run.json", "responses.csv"])
def test_a_folder_with_the_user_s_files_is_left_alone(write_spec, tmp_path, name):
    spec = write_spec(TABLE, sampling=NATIVE, files={f"mine/{name}": "mine"})
    assert mhirt("fit", spec, "--out", tmp_path / "mine").exit_code == 2
    assert everything(tmp_path / "mine") == {tmp_path / "mine" / name: b"mine"}


@pytest.mark.parametrize(
    ("share", "engine", "advice"),
    [
        (0.6, "jags", "`sampling: {parallel: 2}`, or use `--engine native`"),
        (0.2, "jags", "To fit them, use `--engine native`"),
        (0.1, "native", "a larger machine"),
    ],
)
def test_a_job_without_room_is_refused_with_the_way_out(
    model_of, refusal_of, monkeypatch, tmp_path, share, engine, advice
):
    table = simulate("2pl", 1, clusters=500, items=30).table
    model = model_of(table, sampling={"engine": engine})
    need = memory.needed(model.dataset, model.structure.spec.sampling)
    monkeypatch.setattr(memory, "available", lambda: share * need)
    refusal = refusal_of(table, command="fit", sampling={"engine": engine})
    assert f"150,000 responses need about {need / 1e9:.1f} GB" in refusal
    assert advice in refusal
    assert not (tmp_path / "run").exists()


def test_draws_without_room_are_refused(refusal_of):
    refusal = refusal_of(TABLE, command="fit", sampling={"iterations": 10**12})
    assert "To fit them, lower `sampling.iterations`." in refusal


def test_the_limits_of_containers_and_cluster_jobs(tmp_path):
    files = {
        "proc/self/cgroup": "4:memory:/job\n3:cpu:/job\n0::/slurm/step\n",
        "sys/fs/cgroup/memory/job/memory.limit_in_bytes": "3000\n",
        "sys/fs/cgroup/slurm/memory.max": "2000\n",
        "sys/fs/cgroup/slurm/step/memory.max": "max\n",
    }
    for name, text in files.items():
        folders.RunFolder(tmp_path).write_text(name, text)
    assert memory.group_limits(tmp_path) == [3000, 2000]


def test_resume_loses_neither_results_nor_edits(write_spec, tmp_path):
    spec = write_spec(TABLE, sampling=NATIVE)
    folder = run_fit(spec, tmp_path / "run").folder
    copy = folder / "model.bug"
    copy.write_text(copy.read_text().replace("dlnorm(0, 1)", "dlnorm(0, 2)"))
    assert "your edits" in mhirt("fit", spec, "--out", folder, "--resume").output
    shutil.rmtree(folder / "checkpoints")
    assert "cannot be extended" in mhirt("fit", spec, "--out", folder, "--resume").output
