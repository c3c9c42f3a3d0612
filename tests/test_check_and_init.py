import pandas as pd
import pytest

from mhirt_cli import checking
from tests.fitting import BRIEF, CONFIGS, mhirt, run_fit
from tests.simulation import simulate

TEXT = "id,A1,A2,@A3\n007,1,5,2\n=1+1,2,,1\n010,3,4,9\n011,,,\n"
SPEC = {"item_model": "gpcm", "traits": {"a": {"items": "A1..@A3"}}}
SPEC["data"] = {"id": "id", "missing": [9], "reverse": ["A2"]}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_text_table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("list")


@pytest.mark.parametrize("most_to_build", [0, 100])
def test_responses_csv(write_spec, monkeypatch, most_to_build):
    monkeypatch.setattr(checking, "_MOST_RESPONSES_TO_BUILD", most_to_build)
    result = mhirt("check", write_spec(TEXT, **SPEC))
    assert (result.exit_code, "1 person(s) answered nothing" in result.stdout) == (0, True)
    assert read_text_table("runs/spec-check/responses.csv") == {
        "id": ["007", "'=1+1", "010", "011"],
        "A1": ["0", "1", "2", ""],
        "A2": ["0", "", "1", ""],
        "'@A3": ["1", "0", "", ""],
    }
    statistics = read_text_table("runs/spec-check/item_statistics.csv")
    assert (statistics["item"][2], statistics["counts"][1]) == ("'@A3", "5=1; 4=1")


def test_a_rating_scale_s_items_count_from_the_same_code(write_spec):
    mhirt("check", write_spec("A1,A2\n1,2\n2,3\n3,3\n", item_model="rsm"), "--out", "out")
    assert read_text_table("out/responses.csv")["A2"] == ["1", "2", "2"]


def test_each_rating_of_an_item_gets_a_row():
    assert mhirt("check", CONFIGS / "facets.yaml", "--out", "out").exit_code == 0
    ours, theirs = pd.read_csv("out/responses.csv"), pd.read_csv(CONFIGS / "data/essays.csv")
    assert ours.iloc[:, 1:].count().sum() == len(theirs)
    assert ours.iloc[:, 0].duplicated().any()


def test_a_check_replaces_only_a_check_and_a_fit_may_follow(write_spec, tmp_path):
    spec = write_spec(TEXT, sampling=BRIEF, files={"mine/responses.csv": "mine"}, **SPEC)
    assert [mhirt("check", spec, "--out", "out").exit_code for _ in range(2)] == [0, 0]
    assert "answered nothing" in (run_fit(spec, tmp_path / "out").folder / "report.md").read_text()
    assert mhirt("check", spec, "--out", "mine").exit_code == 2
    assert (tmp_path / "mine/responses.csv").read_text() == "mine"
    again = write_spec(item_model="gpcm", data={"file": "out/responses.csv"})
    assert "would overwrite your" in mhirt("check", again, "--out", "out").output


def test_labels_are_no_markup(write_spec, tmp_path):
    text = "A<b>,A[x](y)|\n0,1\n1,0\n"
    assert "A<b>" in mhirt("check", write_spec(text), "--out", "out").stdout
    assert r"| A[x]\(y)\| |" in (tmp_path / "out/check.md").read_text()
    assert "<b>" not in (tmp_path / "out/check.md").read_text()


WIDE = simulate("gpcm", 1, dict.fromkeys("ab", 0.8)).table


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (WIDE, ["200 persons, 12 items", "a: 6 x gpcm", "b: 6 x gpcm"]),
        (WIDE.filter(regex="^[AB]").gt(1) * 1, ["200 persons, 12 items", "a: 6 x 2pl"]),
        (WIDE.rename(columns=lambda name: name.replace("A0", '#"a": [')), ["a: 6 x gpcm"]),
        (WIDE.set_axis([*WIDE.columns[:5], *"cdefghijklmn"], axis=1), ["200 persons"]),
        (WIDE.melt("pupil", WIDE.columns[5:], "item", "score"), ["200 persons, 12 items"]),
    ],
    ids=range(5),
)
def test_a_first_spec_passes_its_check(tmp_path, table, said):
    table.to_csv(tmp_path / "my data.csv", index=False, sep=";", decimal=",")
    assert (
        "mhirt check 'specs/my data.yaml'" in mhirt("init", "my data.csv", "--out", "specs").stdout
    )
    result = mhirt("check", "specs/my data.yaml")
    assert all(words in result.stdout for words in said), result.output


def test_init_overwrites_nothing(tmp_path):
    WIDE.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "data.yaml").write_text("mine")
    assert mhirt("init", "data.csv").exit_code == 2
    assert (tmp_path / "data.yaml").read_text() == "mine"


def test_examples_bring_their_files_and_may_share_them():
    assert "quickstart" in mhirt("init").output
    assert "Did you mean 'mhirt_c'?" in mhirt("init", "--example", "mhirt-c").output
    for name in ("quickstart", "mhirt", "custom", "mixed_items"):
        assert mhirt("init", "--example", name, "--out", "here").exit_code == 0
        assert mhirt("check", f"here/{name}.yaml").exit_code == 0
