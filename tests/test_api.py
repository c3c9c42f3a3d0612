import subprocess
import sys

import arviz
import pandas as pd
import pytest

import mhirt_cli
from mhirt_cli.errors import InputError
from tests.fitting import BRIEF
from tests.simulation import simulate

TABLE = simulate("2pl", 1).table


def test_a_plain_script_fits_in_jags_and_the_run_opens_as_tables_and_for_arviz(
    write_spec, tmp_path
):
    write_spec(
        TABLE.assign(pupil=[f"={n:03}" for n in range(200)]), {"id": "pupil"}, sampling=BRIEF
    )
    script = "import mhirt_cli\nprint(mhirt_cli.fit('spec.yaml', 'run', quiet=True).converged)"
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("False\n", "")

    run = mhirt_cli.load(tmp_path / "run")
    written = pd.read_csv(run.path / "estimates.csv", index_col="name")
    pd.testing.assert_frame_equal(run.estimates, written, rtol=1e-5)
    del run.scores["pupil"]
    assert run.scores["pupil"][7] == "=007"
    assert arviz.rhat(run.posterior)["slope"].to_numpy() == pytest.approx(
        written["rhat"].filter(like="slope"), rel=1e-5
    )


def test_a_folder_that_holds_no_finished_run(tmp_path):
    with pytest.raises(InputError, match="not the folder of a run"):
        mhirt_cli.load(tmp_path)
    (tmp_path / "run.json").write_text('{"format": 1, "spec_name": "a.yaml"}')
    with pytest.raises(InputError, match="unfinished"):
        mhirt_cli.load(tmp_path)
