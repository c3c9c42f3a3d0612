import re
import shutil
import subprocess
import sys

import arviz
import numpy as np
import pandas as pd
import pytest

from mhirt_cli.model.catalogue import item_models
from tests.fitting import BRIEF, each, mhirt, run_fit
from tests.simulation import probabilities, simulate

SCHOOLS = {"school": {"id": "school"}}


@pytest.fixture(scope="module")
def table():
    return simulate("2pl", 1, {"a": 0.8, "b": 0.8}, clusters=10, variance=0.3).table


def test_version_and_help():
    assert re.fullmatch(r"mhirt \d+\.\d+\.\d+\n", mhirt("--version").stdout)
    assert all(name in mhirt("--help").stdout for name in item_models())


def test_help_loads_no_heavy_library():
    code = "import sys, mhirt_cli.cli; print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_bad_input_gets_one_line_and_no_folder(write_spec, table, tmp_path):
    result = mhirt("fit", write_spec(table, covariates=["femal"]), "--out", tmp_path / "run")
    assert result.exit_code == 2
    assert re.fullmatch(r"Error: covariates: .*'femal'. Did you mean 'female'\?\n", result.output)
    assert not (tmp_path / "run").exists()


def test_an_earlier_run_is_not_overwritten(write_spec, table, tmp_path, monkeypatch):
    spec = write_spec(table, sampling=BRIEF)
    monkeypatch.chdir(tmp_path)
    assert [mhirt("fit", spec).exit_code for _ in range(2)] == [3, 3]
    assert sorted(p.parent.name for p in tmp_path.glob("runs/*/fit.json")) == ["spec", "spec-2"]
    result = mhirt("fit", spec, "--out", "runs/spec")
    assert (result.exit_code, "not empty" in result.output) == (2, True)


def test_the_run_folder(write_spec, table, tmp_path):
    table = table.iloc[::-1].reset_index(drop=True)
    table.loc[0, "pupil"] = "=1+1"
    table.loc[1, table.columns.str.match("[AB]")] = pd.NA
    traits = {"a": {"items": "A*"}, "<b>|": {"items": "B*"}, "g": {"governs": ["a", "<b>|"]}}
    spec = write_spec(table, data={"id": "pupil"}, traits=traits, clusters=SCHOOLS, sampling=BRIEF)
    fit = run_fit(spec, tmp_path / "run")

    columns = "mean sd q2.5 median q97.5 mcse ess_bulk ess_tail rhat"
    assert list(fit.estimates) == columns.split()
    scores = pd.read_csv(fit.folder / "scores.csv")
    assert " ".join(scores) == "pupil a a_sd <b>| <b>|_sd g g_sd g_within g_within_sd no_answers"
    assert list(scores["pupil"]) == ["'=1+1", *table["pupil"][1:]]
    assert list(pd.read_csv(fit.folder / "cluster_effects.csv")["school"][:2]) == ["S10", "S09"]
    report = (fit.folder / "report.md").read_text()
    assert r"loading[\<b\>\|,g]" in report
    assert "answered nothing" in report
    assert "locations are not intercepts, and there is no constant 1.7" in report
    assert (fit.folder / "model.bug").read_text() == mhirt("render", spec).stdout
    assert (fit.folder / "spec.yaml").read_bytes() == spec.read_bytes()
    tree = arviz.from_netcdf(fit.folder / "posterior.nc")
    summary = arviz.summary(tree, kind="stats", round_to="none")
    np.testing.assert_allclose(
        summary["mean"][fit.estimates.index], fit.estimates["mean"], rtol=1e-5
    )


@pytest.mark.parametrize("limit", ["iterations", "max_iterations"])
def test_a_run_cut_short_says_so_first(fit_of, table, limit):
    fit = fit_of(table, sampling={"chains": 2, "burn_in": 20, limit: 30})
    assert (fit.status, fit.record["iterations"]) == (3, 30)
    assert fit.stdout.startswith("NOT CONVERGED")
    assert (fit.folder / "report.md").read_text().startswith("**NOT CONVERGED")
    assert (fit.folder / "NOT_CONVERGED.txt").exists()
    assert next(iter(fit.record.items())) == ("converged", False)
    assert arviz.from_netcdf(fit.folder / "posterior.nc").attrs["status"] == "NOT CONVERGED"


@pytest.mark.slow
def test_by_default_it_samples_until_converged_and_a_seed_repeats(write_spec, table, tmp_path):
    spec = write_spec(table, item_model="1pl")
    first, again = (run_fit(spec, tmp_path / name) for name in ("first", "again"))
    other = run_fit(spec, tmp_path / "other", "--seed", 2)
    assert first.status == 0
    assert first.estimates["rhat"].max() <= 1.01
    assert first.estimates["ess_bulk"].min() >= 400
    for name in ("estimates.csv", "scores.csv", "report.md"):
        assert (first.folder / name).read_text() == (again.folder / name).read_text()
        assert (first.folder / name).read_text() != (other.folder / name).read_text()
    assert len({(first.folder / f"jags/inits{k}.R").read_text() for k in (1, 2, 3, 4)}) == 4


def test_dic_from_the_saved_draws_and_the_textbook_formula(fit_of, table):
    fit = fit_of(table, sampling=BRIEF)
    tree = arviz.from_netcdf(fit.folder / "posterior.nc")
    theta = tree["latent"]["theta1"].to_numpy().reshape(40, -1)
    slope, difficulty = (
        tree["posterior"][n].to_numpy().reshape(40, -1) for n in ("slope", "difficulty")
    )
    y = table.filter(regex="^A").to_numpy(dtype=int)

    def deviance(theta, slope, difficulty):
        tables = [probabilities("2pl", theta, a, b) for a, b in zip(slope, difficulty, strict=True)]
        return -2 * sum(np.log(p[np.arange(len(y)), y[:, i]]).sum() for i, p in enumerate(tables))

    dbar = np.mean(list(map(deviance, theta, slope, difficulty)))
    penalty = dbar - deviance(theta.mean(axis=0), slope.mean(axis=0), difficulty.mean(axis=0))
    reported = [fit.record["dic"][key] for key in ("dbar", "pd", "dic")]
    assert reported == pytest.approx([dbar, penalty, dbar + penalty])


@pytest.mark.skipif(not shutil.which("jags"), reason="the JAGS program is not installed")
@each("item_model", ["grm", "gpcm"], quick=["grm"])
def test_the_saved_model_runs_in_plain_jags(fit_of, table, item_model):
    traits = {"a": {"items": "A*"}, "b": {"items": "B*"}, "g": {"governs": ["a", "b"]}}
    spec = {"traits": traits, "clusters": SCHOOLS, "covariates": "ses", "sampling": BRIEF}
    fit = fit_of(table[:40], item_model=item_model, data={"categories": "0..1"}, **spec)
    result = subprocess.run(
        ["jags", "jags/run.cmd"], cwd=fit.folder, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert "loading[2]" in (fit.folder / "jags/CODAindex.txt").read_text()
