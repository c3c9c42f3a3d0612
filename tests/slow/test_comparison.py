"""The errors that `compare` prints, and its choices, over many runs."""

import numpy as np
import pandas as pd
import pytest

from mhirt_cli import api
from tests.fitting import native_run, traits_of
from tests.misfits import SCHOOLS
from tests.simulation import simulate

pytestmark = pytest.mark.slow
SEEDS = 40


@pytest.mark.parametrize("model", ["2pl", "gpcm"])
def test_monte_carlo_errors_are_the_spread_over_seeds(tmp_path, model):
    table = simulate(
        model, 1, dict.fromkeys("abc", 0.8), clusters=40, variance=0.4, slope=1.4
    ).table
    spec = {"item_model": model, "traits": traits_of("abc", parent=True), "clusters": SCHOOLS}
    runs = {
        str(seed): native_run(
            tmp_path / str(seed), table, sampling={"seed": seed, "iterations": 1000}, **spec
        )
        for seed in range(SEEDS)
    }
    result = api.compare(runs).table
    ratios = {
        kind: result[kind].std() / result[f"{kind}_mcse"].mean() for kind in ("dic", "waic", "loo")
    }
    print(model, ratios)
    assert np.abs(np.log([*ratios.values()])).max() < 3 / np.sqrt(2 * SEEDS)


def test_loo_is_not_taken_in_by_needless_person_variables(tmp_path):
    """Testlet effects that are not there can lower DIC, which is conditional on them."""
    groups = "item,testlet\n" + "".join(f"A{i + 1:02},{i // 4}\n" for i in range(12))
    testlets = {
        "item_model": "testlet",
        "data": {"item_table": "items.csv"},
        "files": {"items.csv": groups},
    }
    rows = []
    for seed in range(10):
        table = simulate("2pl", seed, items=12, clusters=60, slope=1.4, spread=1).table
        runs = {
            name: native_run(
                tmp_path / f"{name}{seed}", table, sampling={"iterations": 1000}, **own
            )
            for name, own in (("true", {}), ("testlet", testlets))
        }
        rows.append(api.compare(runs).table.loc["true"])
    # How far the true model is behind. Within twice its errors, the verdict is a tie.
    true = pd.DataFrame(rows)
    by_dic = true["dic_gap"] > 2 * true["dic_gap_mcse"]
    by_loo = true["loo_gap"] > 2 * np.hypot(true["loo_gap_se"], true["loo_gap_mcse"])
    print(true.filter(like="_gap").round(1).to_string())
    print(f"the testlet model wins by DIC {by_dic.sum()} times, by LOO {by_loo.sum()} times")
    assert by_dic.any() and not by_loo.any()
