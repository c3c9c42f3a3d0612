"""Every format, stacked files and a file of clusters."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tests.data.reading import covariates, scores

TABLE = pd.DataFrame(
    {
        "id": [3600001, 3600002, 3600003, 3600004, 3600005, 3600006],
        "school": [1, 1, 2, 2, 3, 3],
        "x": [1.5, 2.5, 4, 8, 4, 4],
        "A1": [0, 1, 1, 0, 1, 0],
        "A2": [1, np.nan, 0, 1, 1, 0],
    }
)
SCORES = {"A1": [0, 1, 1, 0, 1, 0], "A2": [1, -1, 0, 1, 1, 0]}
SCHOOL = {"school": {"id": "school"}}


def workbook(table, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["these data"]}).to_excel(book, sheet_name="Notes", index=False)
        table.to_excel(book, sheet_name="Pupils", index=False, startrow=2)
        book.sheets["Pupils"]["A1"] = "Spring test"


WRITERS = {
    "tsv": lambda table, path: table.to_csv(path, sep="\t", index=False),
    "xlsx": workbook,
    "SAV": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "parquet": lambda table, path: table.set_index("id").to_parquet(path),
}


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_reads_as_the_csv_does(dataset_of, tmp_path, ending):
    WRITERS[ending](TABLE, tmp_path / f"data.{ending}")
    data = {"file": f"data.{ending}", "id": "id"}
    dataset = dataset_of(data=data, covariates="x", clusters=SCHOOL)
    assert dataset.ids == [f"360000{k}" for k in range(1, 7)]
    assert dataset.clusters.labels == ["1", "2", "3"]
    assert scores(dataset) == SCORES
    assert covariates(dataset) == {"x": [-2.5, -1.5, 0, 4, 0, 0]}


@pytest.mark.parametrize("ending", ["xlsx", "sav", "dta", "parquet"])
def test_a_file_that_is_not_what_it_is_called(refusal_of, ending):
    refusal = refusal_of(data={"file": f"d.{ending}"}, files={f"d.{ending}": "A1,A2\n0,1\n"})
    assert f"d.{ending} cannot be read as a .{ending} file" in refusal


def test_two_likely_sheets_need_a_name(dataset_of, refusal_of, tmp_path):
    with pd.ExcelWriter(tmp_path / "d.xlsx") as book:
        TABLE[::-1].to_excel(book, sheet_name="Autumn", index=False)
        TABLE.to_excel(book, sheet_name="Spring", index=False)
    assert "Name one, as in d.xlsx#Autumn" in refusal_of(data={"file": "d.xlsx"})
    assert scores(dataset_of(data={"file": "d.xlsx#Spring"})) == SCORES


@pytest.fixture
def spss(tmp_path):
    options = {1: "A", 2: "B*", 3: "C", 6: "Not reached", 9: "Omitted"}
    table = pd.DataFrame({"A1": [2, 1, 9, 6, 3], "A2": [2, 2, 1, 9, 3], "sex": [1, 2, 2, 1, 9]})
    labels = {"A1": options, "A2": options, "sex": {1: "Girl", 2: "Boy", 9: "Omitted"}}

    def write(**missing_ranges):
        pyreadstat.write_sav(
            table, tmp_path / "d.sav", variable_value_labels=labels, missing_ranges=missing_ranges
        )
        return {"file": "d.sav"}

    return write


def test_spss_keys_labels_and_user_missing_codes(model_of, spss):
    data = spss(A1=[6, 9], A2=[{"lo": 6, "hi": 9}], sex=[9]) | {"if_missing": "drop"}
    model = model_of(data=data | {"wrong": ["Omitted"]}, covariates={"sex": {"reference": "girl"}})
    assert scores(model.dataset) == {"A1": [1, 0, 0, -1], "A2": [1, 1, 0, 0]}
    assert covariates(model.dataset) == {"sex=Boy": [-0.5, 0.5, 0.5, -0.5]}
    assert model.findings.notes[2:] == [
        "Answer keys: 2 from starred value labels.",
        "Counted as missing, because the file declares them so: 1 x '6' (Not reached).",
        "Counted as wrong: 2 x '9' (Omitted).",
    ]


def test_a_code_labelled_as_no_answer_is_never_scored_unasked(refusal_of, spss):
    assert "row 3, column 'A1' holds '9' (Omitted), which is no answer" in refusal_of(data=spss())


def test_stacked_files_with_other_columns_and_formats(model_of, tmp_path):
    pyreadstat.write_sav(TABLE[["A1", "id"]].rename(columns=str.lower), tmp_path / "b.sav")
    data = {"file": ["data.csv", "b.sav"], "id": ["file", "id"]}
    model = model_of(TABLE, data=data, covariates="file")
    assert scores(model.dataset) == {"A1": SCORES["A1"] * 2, "A2": SCORES["A2"] + [-1] * 6}
    assert model.dataset.ids[5:7] == ["data.csv/3600006", "b.sav/3600001"]
    assert "b.sav lacks A2" in model.findings.notes[1]


def test_two_countries_that_count_their_schools_afresh(dataset_of, refusal_of):
    files = {f"{c}.csv": TABLE.assign(country=c).to_csv(index=False) for c in ("aut", "tur")}
    spec = {"data": {"file": list(files)}, "files": files}
    assert "If each file counts afresh" in refusal_of(clusters=SCHOOL, **spec)
    clusters = dataset_of(clusters={"s": {"id": ["country", "school"]}}, **spec).clusters
    assert clusters.labels == ["aut/1", "aut/2", "aut/3", "tur/1", "tur/2", "tur/3"]


def with_schools(text, **options):
    level = {"id": "school", "file": "schools.csv", "covariates": {"z": options}}
    return {"clusters": {"school": level}, "files": {"schools.csv": text}}


def test_a_school_file_is_joined_by_key_and_not_by_order(dataset_of):
    dataset = dataset_of(TABLE, **with_schools("Z;SCHOOL\n30;3\n5;7\n10;1\n20;2\n"))
    assert covariates(dataset) == {"z": [-10, -10, 0, 0, 10, 10]}
    assert "1 row(s) of" in dataset.notes[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("school,z\n1,1\n2,2\n", "schools.csv has no row for school 3"),
        ("school,z\n1,1\n2,2\n3,3\n2,4\n", "line 5, column 'school' repeats '2' from line 3"),
        ("school,z\n1,1\n2,2\n03,3\n", "'3' where schools.csv has '03'"),
        ("school,z\n1,1\n2,\n3,3\n", "schools.csv, line 3, column 'z' is missing (for 2 of 6"),
        ("school,z\n1,1\n2,2\n3,9\n", "'9', which looks like a code for no answer"),
    ],
)
def test_a_school_file_that_does_not_fit(refusal_of, text, message):
    assert message in refusal_of(TABLE, **with_schools(text))


def test_ids_that_a_program_has_rounded(refusal_of):
    text = TABLE.to_csv(index=False).replace("3600003", "3.6e+06")
    assert "line 4, column 'id' holds '3.6e+06'" in refusal_of(text, data={"id": "id"})


def test_a_formula_s_error_is_no_blank(refusal_of, tmp_path):
    TABLE.astype(object).replace({"A1": {0: "#REF!"}}).to_excel(tmp_path / "d.xlsx", index=False)
    assert "row 2, column 'A1' holds '#REF!'" in refusal_of(data={"file": "d.xlsx"})


def test_a_stacked_file_s_absent_items_are_not_omitted(dataset_of):
    files = {"a.csv": "A1,A2,A3\n1,0,1\n0,1,0\n1,,1\n", "b.csv": "A1,A3\n1,1\n"}
    dataset = dataset_of(data={"file": list(files), "omitted": "wrong"}, files=files)
    assert scores(dataset)["A2"] == [0, 1, 0, -1]


def test_value_labels_that_repeat_or_disagree(dataset_of, refusal_of, tmp_path):
    for name, labels in {"a": ("North", "Other", "Other"), "b": ("Other", "North", "East")}.items():
        own = {"school": dict(enumerate(labels, 1))}
        pyreadstat.write_sav(TABLE, tmp_path / f"{name}.sav", variable_value_labels=own)
    wanted = {"school": {"reference": "North"}}
    dataset = dataset_of(data={"file": "a.sav"}, covariates=wanted)
    assert dataset.covariate_names == ["school=2", "school=3"]
    refusal = refusal_of(data={"file": ["a.sav", "b.sav"]}, covariates=wanted)
    assert "'other' is 2 in a.sav but 1 in b.sav" in refusal


def test_stata_s_lettered_missing_values(dataset_of, tmp_path):
    table = pd.DataFrame({"A1": [1, 0, "a", "b"], "A2": [0, 1, 1, 0]})
    pyreadstat.write_dta(table, tmp_path / "d.dta", missing_user_values={"A1": ["a", "b"]})
    assert scores(dataset_of(data={"file": "d.dta", "wrong": [".a"]}))["A1"] == [1, 0, 0, -1]


LONG = {"id": "id", "long": {"item": "item", "response": "r"}}


def test_stacked_long_files(dataset_of, refusal_of):
    first = "id,x,item,r\n1,5,A1,0\n2,6,A1,1\n"
    files = {"a.csv": first, "b.csv": "id,x,item,r\n1,5.0,A2,1\n2,6.0,A2,0\n"}
    data = LONG | {"file": list(files)}
    assert covariates(dataset_of(data=data, files=files, covariates="x")) == {"x": [-0.5, 0.5]}
    files["b.csv"] = files["b.csv"].replace(",r", ",score")
    assert "b.csv has no column 'r'" in refusal_of(data=data, files=files)


def test_a_range_in_long_data_passes_over_no_item(refusal_of):
    text = "id,item,r\n1,A1,1\n1,A3,0\n2,A1,0\n2,A2,1\n2,A3,1\n3,A2,0\n"
    assert "would leave out A2" in refusal_of(text, data=LONG, traits={"a": {"items": "A1..A3"}})
