import numpy as np
import pandas as pd
import pytest

from mhirt_cli.data.dataset import load_dataset
from mhirt_cli.errors import InputError
from mhirt_cli.spec.loader import load_spec
from tests.data.reading import scores

CLEAN = """id,school,x,A1,A2
007,s1,1.5,0,1
008,s1,2.5,1,
009,s2,4,1,0
010,s2,8,0,1
011,s3,4,1,1
"""
SPEC = {"covariates": ["x"], "clusters": {"school": {"id": "school"}}}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",0", ",0.0").replace(",\n", ",NA\n"),
        "\n" + CLEAN.replace("009", ",,,,\n\n009") + ",,,,\n",
        CLEAN.replace("\n", ",,\n"),
        "Maths test, spring\n\n" + CLEAN,
        "Maths test;;;;\n;;;;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("id,school,x", "ID,School,X"),
    ],
)
def test_files_as_people_save_them(dataset_of, text):
    dataset = dataset_of(text, data={"id": "id"}, **SPEC)
    assert list(dataset.ids) == ["007", "008", "009", "010", "011"]
    assert scores(dataset) == {"A1": [0, 1, 1, 0, 1], "A2": [1, -1, 0, 1, 1]}
    design = dataset.designs["W"]
    np.testing.assert_allclose(
        design.matrix[:, 0] * design.units[0], [-2.5, -1.5, 0, 4, 0], atol=1e-12
    )


def test_a_person_without_answers_keeps_a_row(dataset_of):
    assert scores(dataset_of("A1,A2\n0,1\n,\n1,0\n"))["A1"] == [0, -1, 1]


def test_keys_recodes_and_reversal(dataset_of, tmp_path):
    (tmp_path / "items.csv").write_text("item,key\nA1,b\nA2,\nA3,\n")
    rules = {"item_table": "items.csv", "missing": [96], "wrong": [99], "reverse": ["A3"]}
    rules["recode"] = {"10..19": 1, "20..29": 2, "70..79": 0}
    dataset = dataset_of("A1,A2,A3\nB,11,1\nc,70,3\n99,20,99\n96,99,2\n", data=rules)
    assert scores(dataset) == {"A1": [1, 0, 0, -1], "A2": [1, 0, 2, 0], "A3": [2, 0, 0, 1]}
    assert list(dataset.items[2].codes) == [3, 2, 1]


def test_an_unused_category_keeps_its_place(dataset_of):
    dataset = dataset_of("A1,A2\n1,1\n2,2\n4,3\n4,4\n")
    assert scores(dataset)["A1"] == [0, 1, 3, 3]


def test_selections(dataset_of, tmp_path):
    (tmp_path / "items.csv").write_text(
        "item,domain,type\nQ5,Data Display,MC\nQ6,data display,CR\nQ7,Typo,MC\n"
    )
    table = pd.DataFrame({f"Q{k}": [0, 1] for k in range(1, 7)})
    traits = {"x": {"items": ["Q1..Q3", "Q[4]"]}, "y": {"items": {"domain": "Data Display"}}}
    rules = [{"model": "2pl"}, {"items": {"type": "CR"}, "model": "gpcm"}]
    dataset = dataset_of(table, data={"item_table": "items.csv"}, traits=traits, item_model=rules)
    assert [item.trait for item in dataset.items] == [0, 0, 0, 0, 1, 1]
    assert dataset.unused_items == ["Q7"]
    assert [item.model for item in dataset.items] == ["2pl"] * 5 + ["gpcm"]


def test_cluster_means_skip_missing_codes_and_are_centred_over_persons(dataset_of):
    level = {"id": "school", "covariates": {"mean(x)": {"missing": [8]}}}
    design = dataset_of(CLEAN, clusters={"school": level}).designs["Z"]
    assert design.names == ["mean(x)"]
    np.testing.assert_allclose(design.matrix[:, 0] * design.units[0], np.array([2, 4, 4]) - 3.2)


def test_categories_become_contrasts(dataset_of):
    design = dataset_of(CLEAN, covariates={"school": {"reference": "S2"}}).designs["W"]
    assert design.names == ["school=s1", "school=s3"]
    np.testing.assert_allclose(design.matrix[:, 0], [0.6, 0.6, -0.4, -0.4, -0.4])


def test_an_accent_matches_however_it_was_typed(dataset_of):
    text = "e\u0301cole,A1,A2\nZ\u00fcrich,0,1\nZu\u0308rich,1,0\nBern,0,1\n"
    for column in ("\u00e9cole", "e\u0301cole"):
        assert len(dataset_of(text, clusters={"s": {"id": column}}).clusters) == 2


def test_compound_ids_keep_clusters_apart(dataset_of):
    text = "c,s,A1,A2\n1,1,0,1\n1,1,1,0\n2,1,0,1\n"
    assert dataset_of(text, clusters={"s": {"id": ["c", "s"]}}).clusters.labels == ["1/1", "2/1"]


@pytest.mark.parametrize(
    ("text", "spec", "message"),
    [
        (CLEAN.replace("8,0,1", "8,9,1"), {}, "line 5, column 'A1' holds '9'"),
        (CLEAN.replace("8,0,1", "8,-9,1"), {}, "line 5, column 'A1' holds '-9'"),
        (CLEAN.replace("8,0,1", "8,yes,1"), {}, "'yes', which is not a whole number"),
        (CLEAN.replace("8,0,1", "8,0.5,1"), {}, "'0.5', which is not a whole number"),
        (CLEAN.replace("8,0,1", "8,0"), {}, "line 5 has 4 cells"),
        (CLEAN.replace(",s1", ',"'), {}, "line 2 opens a quote that takes in what look like rows"),
        (CLEAN.replace("id,", ""), {}, "R's row names"),
        (CLEAN.replace("007", "Id,School,X,First,Second\n007"), {}, "a second header"),
        (CLEAN.replace("010,s2", "010,#N/A"), SPEC, "line 5, column 'school' is #N/A"),
        (CLEAN.replace("010,s", "010,s2.0,").replace(",2,8", ",8"), SPEC, "letter case or a .0"),
        ("x\tz\tA1\tA2\n1.200\t0,5\t0\t1\n980\t1\t1\t0", {"covariates": "x"}, "or thousands"),
        (CLEAN.replace("010", "008"), {"data": {"id": "id"}}, "repeats '008' from line 3"),
        (CLEAN.replace("A2", "A1"), {}, "2 columns named 'A1'"),
        (CLEAN.replace("010,s2", "010,"), SPEC, "line 5, column 'school' is blank"),
        (CLEAN.replace(",8,", ",,"), SPEC, "line 5, column 'x' is missing"),
        (CLEAN.replace(",8,", ",8 yrs,"), SPEC, "'8 yrs' among numbers"),
        ("x;A1;A2\n1.200;0;1\n980;1;0\n", {"covariates": "x"}, "decimals or thousands"),
        (CLEAN, {"covariates": ["xx"]}, "no column 'xx'. Did you mean 'x'?"),
        (CLEAN, {"covariates": ["A1"]}, "also an id or a covariate"),
        (CLEAN, {"traits": {"a": {"items": "B*"}}}, "traits.a.items: no column"),
        (CLEAN, {"traits": {"a": {"items": "A2..A1"}}}, "Swap its ends"),
        (CLEAN, {"traits": {"a": {"items": {"domain": "x"}}}}, "needs `data.item_table`"),
        (CLEAN, {"item_model": [{"items": "A1", "model": "2pl"}]}, "no rule covers A2"),
        (CLEAN, {"data": {"file": "gone.csv"}}, "data.file: cannot read"),
        (CLEAN, {"clusters": {"s": {"id": "school", "covariates": "x"}}}, "differs from line 2"),
        (CLEAN, {"clusters": {"s": {"id": "id"}}}, "5 persons fall into 5"),
        ("A1,A2\n1,0\n1,1\n", {}, "A1 has the same code"),
        ("A1,A2\n,0\n,1\n", {}, "Nobody answered A1"),
        ("x,A1,A2\n3,0,0\n3,1,1\n", {"covariates": "x"}, "same in every row"),
        ("x,z,A1,A2\n1,2,0,0\n2,4,1,1\n4,8,1,0\n", {"covariates": ["x", "z"]}, "'z' follows"),
    ],
)
def test_bad_data_name_their_place(dataset_of, text, spec, message):
    with pytest.raises(InputError) as error:
        dataset_of(text, **spec)
    assert message in str(error.value)


def test_another_encoding_must_be_named(write_spec, tmp_path):
    (tmp_path / "data.csv").write_bytes("id,A1,A2\nJörg,0,1\nb,1,0\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"data\.encoding"):
        load_dataset(load_spec(write_spec()))
    spec = load_spec(write_spec(data={"id": "id", "encoding": "cp1252"}))
    assert load_dataset(spec).ids[0] == "Jörg"


def test_a_comment_may_have_commas_and_line_breaks(dataset_of):
    assert dataset_of(
        'id,note,A1,A2\na,"hard,\nand long",0,1\nb,,1,0\n', data={"id": "id"}
    ).ids == [*"ab"]


@pytest.mark.parametrize(
    ("columns", "spec", "message"),
    [
        ({"A3": np.arange(102) % 51}, {}, "51 categories; the limit is 50"),
        ({"x": [f"g{k}" for k in range(102)]}, {"covariates": "x"}, "2 to 100 categories"),
        ({f"A{k}": np.arange(102) % 2 for k in range(10_001)}, {}, "the limit is 10,000"),
    ],
    ids=range(3),
)
def test_limits(refusal_of, columns, spec, message):
    table = pd.DataFrame({"A1": np.arange(102) % 2, "A2": np.arange(102) // 51} | columns)
    assert message in refusal_of(table, **spec)
