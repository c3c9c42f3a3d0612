"""Missing covariates, and centring within clusters."""

import pandas as pd
import pytest

from tests.data.reading import covariates
from tests.fitting import BRIEF

TEXT = """id,school,x,A1,A2
a,1,1,0,1
b,1,3,1,0
c,1,,1,1
d,2,5,0,0
e,2,7,,
f,2,-1,1,0
"""
X = {"x": {"missing": [-1]}}
SCHOOL = {"id": "school"}


def test_a_missing_value_stops_the_run_until_there_is_a_policy(refusal_of):
    refusal = refusal_of(TEXT, covariates=X)
    assert "line 4, column 'x' is missing (for 2 of 6 persons). Set `data.if_missing`" in refusal


def test_the_items_codes_are_not_the_covariates(dataset_of):
    dataset = dataset_of(TEXT.replace(",,1,1", ",3,1,1"), data={"missing": [3, 5]}, covariates="x")
    assert covariates(dataset) == {"x": [-2, 0, 0, 2, 4, -4]}


def test_an_indicator(dataset_of):
    dataset = dataset_of(TEXT, data={"if_missing": "indicator"}, covariates=X)
    assert covariates(dataset)["x"] == [-3, -1, 0, 1, 3, 0]
    assert covariates(dataset)["x=missing"] == pytest.approx([k / 3 for k in (-1, -1, 2) * 2])


def test_dropped_persons_and_those_without_answers_keep_their_rows(fit_of):
    fit = fit_of(TEXT, data={"id": "id", "if_missing": "drop"}, covariates=X, sampling=BRIEF)
    table = pd.read_csv(fit.folder / "scores.csv", index_col="id")
    assert list(table.index) == list("abcdef")
    assert list(table["dropped"]) == list(table["a"].isna()) == [0, 0, 1, 0, 0, 1]
    assert list(table["no_answers"]) == [0, 0, 0, 0, 1, 0]
    assert "2 of 6 persons are dropped" in (fit.folder / "report.md").read_text()


def test_centring_within_clusters_beside_their_means(dataset_of):
    level = SCHOOL | {"covariates": {"mean(x)": X["x"]}}
    own = {"x": X["x"] | {"centre": "cluster", "if_missing": "drop"}}
    dataset = dataset_of(TEXT, covariates=own, clusters={"school": level})
    assert covariates(dataset) == {"x": [-1, 1, -1, 1], "mean(x)": [-2, -2, 2, 2]}


@pytest.mark.parametrize(
    ("values", "options", "cited"),
    [
        ([0.5, -1, 9995, 9999], {}, "'9995'"),
        ([0.5, -1, -77, -99], {}, "'-77'"),
        ([0.5, -1, 99, 999], {"missing": [99]}, "'999'"),
        ([0.5, -1, 2, 99.99], {}, "'99.99'"),
        ([1, 1, 9, 1], {}, "'9'"),
        (["North", "South", "N/A", "North"], {}, "'N/A'"),
        ([1, 2, 3, 40], {"valid": "1..10"}, "'40'"),
    ],
)
def test_a_code_for_no_answer_is_not_taken_as_a_value(refusal_of, values, options, cited):
    text = "x,A1,A2\n" + "".join(f"{x},{k % 2},{k // 2}\n" for k, x in enumerate(values))
    assert f"column 'x' holds {cited}" in refusal_of(text, covariates={"x": options})


def test_values_that_are_vouched_for_and_the_summary(dataset_of):
    text = "x,g,A1,A2\n1,b,0,0\n2,a,1,0\n99,b,0,1\n"
    dataset = dataset_of(text, covariates={"x": {"valid": "0..100"}, "g": {}})
    assert dataset.notes == ["As read: x from 1 to 99; g against a."]
