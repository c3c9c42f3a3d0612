import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.simulation import simulate

LONG = {"id": "pupil", "long": {"item": "item", "response": "answer"}}
SPEC = {"covariates": ["ses"], "clusters": {"school": {"id": "school", "covariates": "mean(ses)"}}}
SMALL = "pupil,sex,item,answer\n1,f,A1,N\n1,f,A2,Y\n2,m,A1,Y\n2,m,A2,N\n3,f,A1,N\n3,f,A2,\n"
WORDS = LONG | {"recode": {"N": 0, "Y": 1}}


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 1000), st.booleans())
def test_long_data_in_any_order_are_the_same_as_wide(model_of, seed, keep_blanks):
    wide = simulate("gpcm", 1, clusters=6, answered=4, spread=0.5).table
    long = wide.melt(list(wide.columns[:5]), var_name="item", value_name="answer")
    long = (long if keep_blanks else long.dropna()).sample(frac=1, random_state=seed)
    # Persons and items are numbered in order of first appearance.
    wide = wide.set_index("pupil").loc[long["pupil"].unique()].reset_index()
    wide = wide[[*wide.columns[:5], *long["item"].unique()]]
    first = model_of(wide, item_model="gpcm", data={"id": "pupil"}, **SPEC)
    second = model_of(long, item_model="gpcm", data=LONG, **SPEC)
    assert list(second.dataset.ids) == list(first.dataset.ids)
    np.testing.assert_equal(second.evaluator.data, first.evaluator.data)


@pytest.mark.parametrize(
    ("table", "spec", "message"),
    [
        (SMALL + "1,f,A1,Y\n", {}, "line 8 has the same person, item as line 2"),
        (SMALL + "3,m,A3,Y\n1,f,A3,N\n", {"covariates": "sex"}, "line 8, column 'sex' holds 'm'"),
        (SMALL.replace("2,m,A2,N", "2,m,A2,?"), {}, "line 5, column 'answer' holds '?'"),
        (SMALL.replace("2,m,A2", "2,m,"), {}, "line 5, column 'item' is blank"),
        (SMALL, {"traits": {"a": {"items": ["A1", "B2"]}}}, "no item of data.csv matches 'B2'"),
        (SMALL.replace("2,m,A2", "2,m,a2"), {}, "line 5, column 'item' holds 'a2', which differs"),
        (SMALL, {"item_model": "facets"}, "needs the response column 'rater'"),
        (SMALL, {"data": {"long": LONG["long"]}}, "long data need `id`"),
        (
            SMALL,
            {"item_model": "lltm", "data": WORDS | {"columns": {"feature": "sex"}}},
            "line 2 has 'f' for the same item",
        ),
    ],
)
def test_bad_long_data_name_their_place(refusal_of, table, spec, message):
    assert message in refusal_of(table, **{"data": WORDS} | spec)


def test_one_essay_marked_by_several_raters_measures_a_trait(model_of, refusal_of):
    table = "pupil,item,rater,answer\n1,A,R2,0\n1,A,R10,1\n2,A,R2,2\n2,A,R10,1\n"
    model = model_of(table, item_model="facets", data=LONG)
    assert model.columns[0].levels == ["R2", "R10"]
    again = refusal_of(table + "2,A,R2,0\n", item_model="facets", data=LONG)
    assert "line 6 has the same person, item, rater as line 4" in again
