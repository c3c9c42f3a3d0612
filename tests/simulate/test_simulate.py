import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mhirt_cli.model.catalogue import built_in_text
from mhirt_cli.model.load import load_model
from mhirt_cli.simulate.draw import simulate
from mhirt_cli.spec.loader import load_spec
from tests.fitting import mhirt
from tests.simulation import BINARY, ORDERED, probabilities

ONE = {"a": {"items": "A1..A4"}}
THREE = {t: {"items": f"{t.upper()}1..{t.upper()}2"} for t in "abc"}
HIERARCHICAL = {
    "item_model": "mine.j2",
    "files": {"mine.j2": built_in_text("2pl").replace("^2)\n}", "^spread)\n}\nspread ~ dexp(1)")},
}


@pytest.fixture
def drawn(write_spec):
    def draw(plan, **spec):
        path = write_spec(**{"traits": ONE, "simulate": {"persons": 50} | plan} | spec)
        result = simulate(load_spec(path))
        truth = result.tables["parameters"].set_index("name")["value"]
        return result.data, truth, result.tables

    return draw


@pytest.mark.parametrize("name", BINARY + ORDERED)
def test_responses_follow_the_textbook_formula_at_the_true_values(drawn, name):
    data = {"categories": "0..1" if name in BINARY else "0..3", "reverse": ["A2"]}
    table, truth, tables = drawn(
        {"persons": 4000, "values": {"slope": 1.3}}, item_model=name, data=data
    )
    if name in BINARY:
        locations = truth["difficulty[A2]"]
    elif name == "rsm":
        locations = truth["difficulty[A2]"] + truth.filter(like="threshold").to_numpy()
    else:
        locations = truth.filter(like="step[A2").to_numpy()
    theta = tables["scores"]["a"].to_numpy()
    chances = probabilities(name, theta, 1.3, locations, truth.get("guessing[A2]", 0))
    score = chances.shape[1] - 1 - table["A2"].astype(int).to_numpy()
    # A randomised probability integral transform is uniform at every level of the trait.
    own = chances[np.arange(4000), score]
    uniform = chances.cumsum(axis=1)[np.arange(4000), score] - own * np.random.default_rng(
        1
    ).random(4000)
    assert (
        min(stats.kstest(uniform[side], "uniform").pvalue for side in (theta < 0, theta > 0)) > 1e-3
    )


def test_the_traits_have_the_structure_that_was_asked_for(drawn):
    values = {"loading": [0.9, 0.6, -0.5], "cov": {"variance": 0.5, "correlation": 0.4}}
    values |= {"effect": 0, "effect[b, age]": 0.05, "effect[*,private]": -1}
    columns = {"age": {"normal": {"mean": 100, "sd": 10}}, "private": [0, 1]}
    table, truth, tables = drawn(
        {"persons": 20_000, "clusters": 4000, "columns": columns, "values": values},
        traits=THREE | {"g": {"governs": list("abc")}},
        covariates="age",
        clusters={"school": {"id": "school", "covariates": "private"}},
    )
    assert truth[["effect[b,age]", "cov[school,a,c]", "icc[school,a]"]].tolist() == pytest.approx(
        [0.05, 0.2, 1 / 3]
    )
    u = tables["cluster_effects"].set_index("school")
    centred = table[["age", "private"]].astype(float).apply(lambda x: x - x.mean()).to_numpy()
    residual = tables["scores"][list("abc")].to_numpy() - u.loc[table["school"]].to_numpy()
    residual -= centred @ [[0, 0.05, 0], [-1, -1, -1]]
    # Four standard errors of a variance: sqrt(2 / 20,000), and 0.5 * sqrt(2 / 4,000).
    expected = [[1, 0.54, -0.45], [0.54, 1, -0.3], [-0.45, -0.3, 1]]
    np.testing.assert_allclose(residual.T @ residual / 20_000, expected, atol=0.04)
    np.testing.assert_allclose(u.cov(), 0.2 + 0.3 * np.eye(3), atol=0.045)


def test_correlated_traits(drawn):
    _, _, tables = drawn({"persons": 10_000, "values": {"cor": [0.7, -0.3, 0.1]}}, traits=THREE)
    found = tables["scores"][list("abc")].corr().to_numpy()[np.triu_indices(3, 1)]
    np.testing.assert_allclose(found, [0.7, -0.3, 0.1], atol=0.04)


def test_booklets_rotate_and_positions_follow_them(drawn):
    plan = {"persons": 4, "booklets": ["A1..A3", ["A4", "A3"]]}
    table, _, _ = drawn(plan)
    assert (table[["A1", "A2", "A3", "A4"]] != "").to_numpy().tolist() == [
        [True, True, True, False],
        [False, False, True, True],
    ] * 2
    long = {"id": "id", "long": {"item": "item", "response": "y"}}
    table, _, _ = drawn(plan | {"position": "place"}, data=long)
    assert table[table["id"] == "P2"][["item", "place"]].to_numpy().tolist() == [
        ["A4", "1"],
        ["A3", "2"],
    ]


def test_sorted_and_centred_values_are_the_truth(drawn):
    data = {"categories": "1..4"}
    _, truth, _ = drawn({"values": {"step": [1, -1, 0]}}, item_model="grm", data=data)
    assert truth.filter(like="step[A1").tolist() == [-1, 0, 1]
    _, truth, _ = drawn({"values": {"threshold": [0, 1, 5]}}, item_model="rsm", data=data)
    assert truth.filter(like="threshold").tolist() == [-2, -1, 3]
    priors = {"guessing": {"logit_normal": {"sd": 1}}}
    _, truth, _ = drawn({"values": {"guessing[A2]": 0.25}}, item_model="3pl", priors=priors)
    assert truth["guessing[A2]"] == 0.25


def test_a_parameter_that_had_no_part_in_the_data_has_no_true_value(drawn):
    assert "spread" in drawn({}, **HIERARCHICAL)[1]
    _, truth, _ = drawn({"values": {"difficulty[A*]": 2, "difficulty": 0}}, **HIERARCHICAL)
    assert "spread" not in truth
    assert set(truth.filter(like="difficulty")) == {2}


def test_a_column_that_the_model_explains_is_drawn_from_it(drawn):
    template = built_in_text("2pl") + (
        "#: person column: grade (number)\n"
        "for (n in 1:N) { grade[n] ~ dnorm(5 + theta1[n, 1], 1e6) }"
    )
    table, _, tables = drawn(
        {"columns": {"grade": [0, 1]}}, item_model="mine.j2", files={"mine.j2": template}
    )
    np.testing.assert_allclose(table["grade"].astype(float), 5 + tables["scores"]["a"], atol=0.005)


def test_the_same_spec_reads_the_file_back_and_a_seed_repeats(write_spec, tmp_path):
    data = {
        "id": "id",
        "item_table": "items.csv",
        "missing": [96],
        "recode": {"70..79": 0, "10..19": 1},
    }
    plan = {"persons": 200, "missing": 0.1, "values": {"slope": 1, "difficulty": [-30, 30, 0, 0]}}
    files = {"items.csv": "item,key\nA1,C\nA2,B\nA3,\nA4,\n"}
    spec = write_spec(data=data | {"categories": "0..1"}, files=files, simulate=plan)
    for folder, seed in (("again", 1), ("other", 2)):
        assert mhirt("simulate", spec, "--out", tmp_path / folder, "--seed", seed).exit_code == 0
    assert "Wrote" in mhirt("simulate", spec).stdout
    text = (tmp_path / "data.csv").read_text()
    assert (
        (tmp_path / "again/data.csv").read_text()
        == text
        != (tmp_path / "other/data.csv").read_text()
    )
    table = pd.read_csv(tmp_path / "data.csv", dtype=str)
    assert [set(table[item]) for item in ("A1", "A2", "A3")] == [
        {"C", "96"},
        {"C", "96"},
        {"10", "70", "96"},
    ]

    refused = mhirt("simulate", spec, "--seed", 2)
    assert (refused.exit_code, "never overwrites" in refused.output) == (2, True)
    assert (tmp_path / "data.csv").read_text() == text
    model = load_model(write_spec(data=data, traits={"a": {"items": ["A1", "A3"]}}))
    assert len(model.responses) == (table[["A1", "A3"]] != "96").sum(axis=None)


@pytest.mark.parametrize(
    ("plan", "spec", "message"),
    [
        ({"values": {"slopes": 1}}, {}, "Did you mean 'slope'?"),
        ({"values": {"slope": [1, 2, 3]}}, {}, "3 values do not go evenly into the 4"),
        ({"values": {"guessing": 1.5}}, {"item_model": "3pl"}, "gives 1.5, which this rules out"),
        ({"values": {"guessing": 0.6, "ceiling": 0.3}}, {"item_model": "4pl"}, "gives 0.3, which"),
        ({"values": {"difficulty": 1, "spread": 2}}, HIERARCHICAL, "spread would have no effect"),
        ({"values": {"cor": [0.9, 0.9, -0.9]}}, {"traits": THREE}, "positive definite"),
        (
            {"values": {"loading": 1.2}},
            {"traits": THREE | {"g": {"governs": list("abc")}}},
            "theta1 is not a number",
        ),
        ({}, {"traits": {"a": {"items": "A*"}}}, "'A*' does not say which items exist"),
        ({}, {"item_model": "gpcm"}, "Declare them under `data.categories`"),
        ({}, {"covariates": "ses"}, "say how to draw ses"),
        ({"clusters": 5}, {}, "have both or neither"),
        ({"booklets": ["A1..A3"]}, {}, "Nobody answered A4"),
        ({"raters": {"count": 3}}, {}, "need long data"),
    ],
)
def test_refusals(refusal_of, tmp_path, plan, spec, message):
    spec = {"traits": ONE, "simulate": {"persons": 50} | plan} | spec
    assert message in refusal_of(command="simulate", **spec)
    assert not (tmp_path / "data.csv").exists()


def test_blanks_stay_blank_whatever_they_count_as(write_spec, tmp_path):
    booklets = {"id": "book", "items": {1: "A1..A3", 2: "A2..A4"}}
    data = {"id": ["country", "pupil"], "omitted": "wrong", "not_reached": "wrong", "exclude": "A2"}
    plan = {"persons": 200, "clusters": 10, "missing": 0.2}
    clusters = {"school": {"id": ["country", "school"]}}
    spec = write_spec(
        data=data | {"booklets": booklets}, traits=ONE, clusters=clusters, simulate=plan
    )
    assert mhirt("simulate", spec).exit_code == 0
    blank = pd.read_csv(tmp_path / "data.csv").isna().mean()
    assert list(blank[["A1", "A2", "A3"]]) == pytest.approx([0.6, 1, 0.2], abs=0.1)
    assert mhirt("check", spec, "--out", tmp_path / "check").exit_code == 0
