"""Classical statistics against their textbook forms, and warnings against planted faults."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.simulation import simulate

SCHOOL = {"school": {"id": "school"}}


@pytest.fixture
def table():
    return simulate("gpcm", 1, items=8, clusters=40, variance=0.3, spread=0.7).table


@pytest.fixture
def findings_of(model_of):
    return lambda table, **spec: model_of(table, **{"item_model": "gpcm"} | spec).findings


def flagged(findings, flag):
    return list(findings.items["item"][findings.items["flags"].str.contains(flag)])


def test_the_textbook_statistics_of_complete_data(findings_of, table):
    table = table.iloc[7:]
    findings, y = findings_of(table, clusters=SCHOOL), table.filter(regex="^A").astype(float)
    total, ours = y.sum(axis=1), findings.items.set_index("item")
    np.testing.assert_allclose(ours["item_rest"], [y[i].corr(total - y[i]) for i in y])
    np.testing.assert_allclose(ours[["mean", "sd"]].T, [y.mean(), y.std(ddof=0)])
    assert findings.traits["alpha"][0] == pytest.approx(8 / 7 * (1 - y.var().sum() / total.var()))
    f = stats.f_oneway(*(own for _, own in total.groupby(table["school"]))).statistic
    size = (393 - (39 * 10**2 + 3**2) / 393) / 39
    assert findings.traits["icc"][0] == pytest.approx((f - 1) / (f - 1 + size))
    assert findings.lines == []


def test_an_easier_booklet_makes_no_school_look_better(findings_of):
    table = simulate("2pl", 1, items=12, clusters=100).table
    by_ease = table.filter(regex="^A").mean().sort_values().index
    table.loc[:499, by_ease[:5]] = table.loc[500:, by_ease[7:]] = pd.NA
    findings = findings_of(table, clusters=SCHOOL)
    assert abs(findings.traits["icc"][0]) < 0.05
    assert "disconnected" not in " ".join(findings.warnings)
    table.loc[:499, by_ease[5]] = table.loc[500:, by_ease[6]] = pd.NA
    assert "The booklets of a are disconnected" in " ".join(findings_of(table).warnings)


@pytest.mark.parametrize("flipped", [["A03"], ["A02", "A04", "A06", "A08"]])
def test_reversed_items_are_named_even_if_half_of_them_are(findings_of, table, flipped):
    table[flipped] = 3 - table[flipped]
    findings = findings_of(table)
    assert flagged(findings, "reversed") == flipped
    assert (len(findings.warnings), flipped[0] in findings.warnings[0]) == (1, True)
    assert findings_of(table, data={"reverse": flipped}).warnings == []


def test_weak_and_constant_items_and_unused_categories(findings_of, table):
    table["A01"], table["A02"] = np.arange(400) % 4, 2
    table["A03"] = table["A03"].replace(1, 0)
    findings = findings_of(table, data={"categories": "0..3"})
    assert flagged(findings, "weak|reversed") == ["A01"]
    assert (flagged(findings, "constant"), flagged(findings, "unused")) == (["A02"], ["A03"])
    assert "Nobody chose 1 on A03" in findings.warnings[-1]


def test_a_wrong_key(findings_of):
    table, rng = simulate("2pl", 1, items=10, clusters=60, spread=1).table, np.random.default_rng(1)
    items = list(table.filter(regex="^A"))
    table[items] = np.where(table[items] == 1, "B", rng.choice(list("ACD"), (600, 10)))
    keys = "item,key\n" + "".join(f"{item},{'D' if item == 'A04' else 'B'}\n" for item in items)
    findings = findings_of(table, data={"item_table": "keys.csv"}, files={"keys.csv": keys})
    assert (len(findings.warnings), "A04 (key D; try B)" in findings.warnings[0]) == (1, True)


def test_slopes_that_differ_within_and_between(findings_of):
    design = {"items": 10, "clusters": 100, "size": 20, "variance": 0.1}
    table = simulate("2pl", 1, effects={"ses": 0.4, "private": 1}, **design).table
    assert findings_of(table, covariates=["ses", "female"], clusters=SCHOOL).warnings == []

    table["ses"] -= table.groupby("school")["ses"].transform("mean") + 2 * table["private"]
    (warning,) = findings_of(table, covariates=["ses", "female"], clusters=SCHOOL).warnings
    assert "within clusters but -0." in warning
    assert "Add mean(ses)" in warning
    with_mean = {"school": {"id": "school", "covariates": "mean(ses)"}}
    assert findings_of(table, covariates="ses", clusters=with_mean).warnings == []
    centred = {"ses": {"centre": "cluster"}}
    assert findings_of(table, covariates=centred, clusters=SCHOOL).warnings == []


def test_a_key_for_a_misspelt_item(findings_of, table):
    spec = {"data": {"item_table": "keys.csv"}, "files": {"keys.csv": "item,key\nA4,1\n"}}
    assert "keys for A4, which the data lack" in findings_of(table, **spec).warnings[0]
