"""Scoring rules and blanks, by example and against a scorer that goes cell by cell."""

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.data.reading import scores

REUSING_FILES = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def table(**columns):
    return pd.DataFrame({name: list(values) for name, values in columns.items()}).replace(".", "")


def test_one_code_means_other_things_in_other_groups(dataset_of):
    rules = [{"items": "A1", "missing": [], "wrong": []}, {"items": "A2", "wrong": [8]}]
    data = {"missing": [8], "wrong": [9], "scoring": rules}
    data["categories"] = [{"items": "A1", "codes": "1..9"}]
    dataset = dataset_of(table(A1="1589", A2="0181", A3="0189"), data=data)
    assert scores(dataset) == {"A1": [0, 4, 7, 8], "A2": [0, 1, 0, 1], "A3": [0, 1, -1, 0]}


def test_two_digit_codes_beside_plain_ones(dataset_of):
    data = {"scoring": [{"items": "A1", "recode": {"11..13": 1, "21..23": 2}}]}
    dataset = dataset_of(table(A1=[0, 11, 23, 13], A2=[0, 1, 2, 2]), data=data)
    assert scores(dataset) == {"A1": [0, 1, 2, 1], "A2": [0, 1, 2, 2]}


def test_words_in_order(dataset_of):
    data = {"categories": ["no", "perhaps", "yes"], "reverse": "A2"}
    dataset = dataset_of(table(A1=["Yes", "no"], A2=["yes ", "perhaps"]), data=data)
    assert scores(dataset) == {"A1": [2, 0], "A2": [0, 1]}


def test_the_key_comes_before_any_recoding(dataset_of):
    data = {"item_table": "items.csv", "recode": {1: 0, 3: 1, 5: 2}}
    files = {"items.csv": "item,key\nA1,3\nA2,\n"}
    dataset = dataset_of(table(A1="135", A2="135"), data=data, files=files)
    assert scores(dataset) == {"A1": [0, 1, 0], "A2": [0, 1, 2]}


TENS = {"wrong": [7], "recode": {1: 1, 2: 2}}
KEYS = {"data": {"item_table": "items.csv"}, "files": {"items.csv": "item,key\nA1,B\nA2,A\n"}}


@pytest.mark.parametrize(
    ("columns", "spec", "message"),
    [
        ({"A1": "01" * 30 + "2", "A2": "0" + "01" * 30}, {}, "line 62, column 'A1' holds '2'"),
        ({"A1": [1, 2, 3, 4, 5, 99], "A2": "123455"}, {}, "line 7, column 'A1' holds '99'"),
        ({"A1": [10, 20, 70, 99], "A2": [10, 70, 70, 96]}, {}, "For two-digit codes, try"),
        ({"A1": "1230", "A2": "1234"}, {"data": {"categories": "1..5"}}, "outside the declared"),
        ({"A1": "ABC9", "A2": "ABCA"}, KEYS, "line 5, column 'A1' holds '9', which stands apart"),
        ({"A1": "1234", "A2": "ABCA"}, KEYS, "the key of 'A1' is 'B', but its answers are 1, 2"),
        ({"A1": "01", "A2": "10"}, {"traits": {"a": {"items": ["A*", "A2"]}}}, "A2 listed more"),
        ({"A1": "01", "A2": "10", "A3": "11"}, {}, "add `exclude: [A3]`"),
        ({"A1": "712", "A2": "127"}, {"data": TENS}, "could be 0 or 1"),
        ({"A1": "01..", "A2": "..10"}, {"data": {"omitted": "wrong"}}, "not everyone was given"),
    ],
)
def test_what_stops_the_run(refusal_of, columns, spec, message):
    assert message in refusal_of(table(**columns), **spec)


def test_an_excluded_item(dataset_of):
    dataset = dataset_of(table(A1="01", A2="10", A3="11"), data={"exclude": "A3"})
    assert list(scores(dataset)) == ["A1", "A2"]


BOOKLETS = {"id": "book", "items": {1: ["A1", "A2", "A3"], 2: ["A4", "A3", "A1"]}}


@pytest.mark.parametrize(
    ("data", "row", "message"),
    [
        ({}, "1.11.", "set `data.omitted` to wrong or to missing"),
        ({"omitted": "wrong"}, "11...", "set `data.not_reached`"),
        ({}, "11111", "column 'A4' has an answer, but data.booklets does not give"),
        ({}, "3111.", "holds '3', which must be exactly one of the booklets"),
    ],
)
def test_booklets_that_leave_a_question(refusal_of, data, row, message):
    rows = ["book,A1,A2,A3,A4", *map(",".join, ["1000.", "1111.", "20.00", "21.11", row])]
    assert message in refusal_of(
        "\n".join(rows).replace(".", ""), data=data | {"booklets": BOOKLETS}
    )


@REUSING_FILES
@given(
    st.lists(st.tuples(st.sampled_from([1, 2]), st.text("01..", min_size=3, max_size=3))),
    st.sampled_from(["wrong", "missing"]),
    st.sampled_from(["wrong", "missing"]),
)
def test_blanks_follow_each_booklet_s_own_order(dataset_of, persons, omitted, not_reached):
    rows, wanted = [], []
    for book, answers in [(1, "010"), (1, "101"), (2, "010"), (2, "101"), *persons]:
        given_items, reached = BOOKLETS["items"][book], len(answers.rstrip("."))
        rows.append({"book": book} | dict(zip(given_items, answers, strict=True)))
        own = dict.fromkeys(["A1", "A2", "A3", "A4"], -1)
        for place, (item, answer) in enumerate(zip(given_items, answers, strict=True)):
            if answer != ".":
                own[item] = int(answer)
            elif reached and (omitted if place < reached else not_reached) == "wrong":
                own[item] = 0
        wanted.append(own)
    data = {"booklets": BOOKLETS, "omitted": omitted, "not_reached": not_reached}
    dataset = dataset_of(pd.DataFrame(rows).replace(".", ""), data=data)
    assert scores(dataset) == pd.DataFrame(wanted).to_dict("list")


CELLS = {"A1": "ABCD69.", "A2": "1234569.", "A3": ["10", "12", "20", "70", "79", "6", "9", "."]}


def by_hand(item, cell, reverse):
    if cell in "6.":
        return -1
    if cell == "9":
        return 0
    if item == "A1":
        return int(cell == "C")
    if item == "A2":
        return 5 - int(cell) if reverse else int(cell) - 1
    return {"1": 1, "2": 2, "7": 0}[cell[0]]


@REUSING_FILES
@given(
    st.lists(st.tuples(*map(st.sampled_from, CELLS.values()))),
    st.booleans(),
    st.sampled_from(",;\t"),
    st.sampled_from([str, str.lower, " {} ".format, '"{}"'.format]),
    st.permutations(list(CELLS)),
    st.booleans(),
)
def test_scores_depend_on_the_rules_and_not_on_the_saving(
    dataset_of, rows, reverse, delimiter, spelt, order, long
):
    rows = [("C", "1", "20"), ("A", "5", "70"), ("B", "2", "10"), *rows]
    frame = pd.DataFrame(rows, columns=list(CELLS))
    wanted = {item: [by_hand(item, cell, reverse) for cell in frame[item]] for item in CELLS}
    frame = frame[order].replace(".", "").map(spelt).reset_index(names="id")
    data = {"id": "id", "item_table": "items.csv", "missing": [6], "wrong": [9]}
    data |= {"options": list("ABCD"), "reverse": ["A2"] * reverse}
    data |= {"recode": {"10..19": 1, "20..29": 2, "70..79": 0}}
    data["categories"] = [{"items": "A2", "codes": "1..5"}, {"items": "A3", "codes": "0..2"}]
    if long:
        frame, data["long"] = frame.melt("id"), {"item": "variable", "response": "value"}
    text = "\n".join(delimiter.join(map(str, row)) for row in [frame.columns, *frame.to_numpy()])
    assert scores(dataset_of(text, data=data, files={"items.csv": "item,key\nA1,c\n"})) == wanted


def test_a_missing_code_does_not_show_that_an_item_was_reached(dataset_of):
    data = {"missing": [6], "wrong": [9], "omitted": "wrong", "not_reached": "missing"}
    dataset = dataset_of(table(A1="101.1", A2="01...", A3="10669"), data=data)
    assert scores(dataset)["A2"] == [0, 1, -1, -1, 0]


def test_a_key_with_a_decimal_comma(dataset_of):
    files = {"items.csv": "item;key\nA1;0,5\nA2;2\n"}
    data = {"item_table": "items.csv", "options": "0..2"}
    dataset = dataset_of("A1;A2\n0,5;1\n1,5;2\n", data=data, files=files)
    assert scores(dataset) == {"A1": [1, 0], "A2": [0, 1]}
