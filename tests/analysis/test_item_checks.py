import numpy as np
import pandas as pd
import pytest

from mhirt_cli.analysis.checks import Check, worst_of
from mhirt_cli.analysis.item_fit import GROUPS, ItemFit, chi_square_parts
from mhirt_cli.analysis.odds_ratios import OddsRatios, without_item_effects
from tests.fitting import each, native_run
from tests.misfits import MEANT_FOR, binary_design, failed


def test_a_pair_is_counted_among_those_who_answered_both(model_of):
    rows = ["1,1,"] * 40 + ["1,0,"] * 10 + ["0,1,"] * 20 + ["0,0,"] * 30
    rows += [",1,2"] * 25 + [",0,0"] * 15 + [",0,1"] * 5 + ["1,,0"] * 29
    model = model_of("\n".join(["A1,A2,A3", *rows]), item_model="gpcm")
    pairs = OddsRatios(model.responses, model.orientation.values)
    assert list(zip(pairs.first, pairs.second, strict=True)) == [(0, 1), (1, 2)]
    # A3's mean is 55 / 74, so 1 and 2 are its high answers.
    expected = [40.5 * 30.5 / (10.5 * 20.5), 25.5 * 15.5 / (0.5 * 5.5)]
    assert np.exp(pairs.log_ratios(model.responses.score)[0]) == pytest.approx(expected)


def test_item_effects_are_taken_out_of_pairs_and_nothing_else():
    first, second = np.triu_indices(4, 1)
    effects, blocks = np.array([1.0, -2, 0.5, 3]), np.array([2.0, -1, -1, -1, -1, 2])
    by_pair = (effects[first] + effects[second] + blocks)[None]
    assert without_item_effects(by_pair, first, second)[0] == pytest.approx(blocks)


def test_persons_are_grouped_without_the_item_and_across_booklets(model_of):
    """Two right of the easy pair is about as usual as none of the hard pair."""
    easy, hard = ["1,1,1,,"] * 9 + ["0,0,0,,"], ["1,,,0,0"] * 9 + ["0,,,1,1"]
    model = model_of("\n".join(["A1,A2,A3,A4,A5", *easy, *hard]))
    counts = ItemFit(model.responses, model.orientation.values).counts(model.responses.score)[:, 0]
    assert counts[2:-2].sum(axis=0).tolist() == [0, 18]
    assert counts[[0, -1]].tolist() == [[1, 0], [1, 0]]


def test_a_chi_square_splits_into_level_slope_bend_and_the_rest():
    x, even = np.arange(GROUPS) - GROUPS // 2, np.full((GROUPS, 1, 2), 5000)
    gaps = np.array([np.full(GROUPS, 10), 10 * x, 10 * (x**2 - 4), 10 * (x**3 - 7 * x)])
    shifts = gaps[..., None, None] * [1, -1]
    parts = chi_square_parts([*(even + shifts), *(even - shifts)])[:4, 0]
    assert parts == pytest.approx(np.diag(2 * (gaps**2).sum(axis=1) / 2501), abs=1e-9)


def test_one_of_many_is_flagged_only_beyond_the_replicates_largest():
    sizes = np.vstack([[3, 5], np.tile([[0, 4], [1, 0]], (50, 1))]).astype(float)
    check, flagged = worst_of("item_fit", "worst item", sizes)
    assert (check.p, check.misfit, flagged) == (0, True, [False, True])


def test_data_that_fit_too_well_count_only_against_a_two_sided_check():
    values = np.zeros(1), np.ones(100)
    assert Check("x", "a", *values).misfit
    assert not Check("x", "a", *values, one_sided=True).misfit


@pytest.mark.slow
def test_the_true_model_passes(tmp_path):
    table, spec = binary_design(None, 1)
    assert not failed(native_run(tmp_path, table, **spec))


@each("fault", MEANT_FOR, quick=["pair", "slope"])
def test_each_check_catches_its_misfit_and_names_the_items(tmp_path, fault):
    table, spec = binary_design(fault, 1)
    run = native_run(tmp_path, table, **spec)
    assert MEANT_FOR[fault] in failed(run)
    items, pairs = (pd.read_csv(run.path / f"{name}.csv") for name in ("items", "item_pairs"))
    if fault == "pair":
        assert pairs.query("misfit")[["item", "other"]].to_numpy().tolist() == [["A01", "A02"]]
    elif fault != "dimensions":
        worst = items.loc[items["fit_z"].idxmax()]
        assert [*worst[["item", "worst_in"]]] == ["A01", "bend" if fault == "guessing" else "slope"]
