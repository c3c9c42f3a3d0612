"""What follows a fit, when fixed items have set its scale."""

import numpy as np
import pytest

from mhirt_cli import api
from tests.fitting import native_run
from tests.misfits import SCHOOLS
from tests.simulation import simulate

TABLE = simulate(
    "2pl", 1, items=10, clusters=40, variance=0.4, slope=1.4, effects={"ses": 0.4}
).table
SPEC = {"covariates": ["ses"], "clusters": SCHOOLS, "sampling": {"iterations": 500}}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A free fit, and one that is anchored on its items after a change of scale to 500/100."""
    folder = tmp_path_factory.mktemp("anchored")
    free = native_run(folder / "free", TABLE, **SPEC)
    items = free.items.assign(
        slope=free.items["slope"] / 100, difficulty=500 + 100 * free.items["difficulty"]
    )
    fixed = {"fixed": {"file": "items.csv"}, "files": {"items.csv": items.to_csv(index=False)}}
    return free, native_run(folder / "fixed", TABLE, **fixed, **SPEC), items


def test_tables_draws_and_curves_are_on_that_scale(runs):
    free, fixed, items = runs
    assert fixed.items[["slope", "difficulty"]].to_numpy() == pytest.approx(
        items[["slope", "difficulty"]].to_numpy()
    )
    expected = 500 + 100 * free.scores["a"].to_numpy()
    new = api.score(fixed, fixed.path.parent / "data.csv").scores["a"]
    drawn = fixed.posterior["latent"]["theta1"].mean(["chain", "draw"])[:, 0]
    for scores in (fixed.scores["a"], new, drawn):
        assert np.sqrt(np.mean((scores - expected) ** 2)) < 0.2 * fixed.scores["a_sd"].mean()
    # The sets' SDs are posterior draws, and vary by 4%.
    spread = fixed.plausible_values.filter(like="a_pv").std().mean()
    assert spread == pytest.approx(fixed.record["scores"]["sd"]["a"], rel=0.05)
    curve = fixed.table("curves").query("item == 'A01' and score == 1")
    logits = items["slope"][0] * (curve["theta"] - items["difficulty"][0])
    assert curve["probability"].to_numpy() == pytest.approx(1 / (1 + np.exp(-logits.to_numpy())))


@pytest.mark.slow
def test_the_regressions_and_the_criteria_do_not_see_the_scale(runs):
    free, fixed, _ = runs
    ours, theirs = (api.hlm(run).table.loc["latent model"] for run in (fixed, free))
    assert ((ours["estimate"] - theirs["estimate"]).abs() < ours["se"]).all()
    table = api.compare({"free": free, "fixed": fixed}).table
    # The fixed fit has the 20 item parameters for nothing, and pays for a mean and an SD.
    assert table["p_loo"]["free"] - table["p_loo"]["fixed"] == pytest.approx(18, abs=4)
