import shutil

import pandas as pd
import pytest

import mhirt_cli
from mhirt_cli.comparison import content
from mhirt_cli.errors import InputError
from mhirt_cli.spec.loader import load_spec
from tests.fitting import BRIEF, mhirt, native_run, traits_of, write_spec_in
from tests.simulation import simulate

pytestmark = pytest.mark.usefixtures("no_figures")
TABLE = simulate(
    "2pl", 1, dict.fromkeys("ab", 0.6), items=8, clusters=30, variance=0.5, slope=1.6
).table
LOOSE = {"engine": "native", "chains": 2, "rhat": 1.05, "ess": 100}
SPEC = {
    "data": {"id": "pupil"},
    "traits": traits_of("ab"),
    "clusters": {"school": {"id": "school"}},
}
VARIANTS = {
    "true": {},
    "again": {"sampling": {"seed": 2}},
    "one-trait": {"traits": {"all": {"items": ["A*", "B*"]}}},
    "flat": {"clusters": {"school": {"covariance": "none"}}},
}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("variants")
    spec = write_spec_in(folder, TABLE, sampling=LOOSE, variants=VARIANTS, **SPEC)
    return folder, mhirt("fit", spec, "--out", folder / "all")


def test_one_command_fits_the_variants_and_tells_wins_from_ties(fitted):
    folder, result = fitted
    assert result.exit_code == 0
    assert "predicts best, but not clearly" in result.stdout
    for criterion in ("dic", "waic", "loo"):
        words = pd.read_csv(folder / f"all/tables/{criterion}.csv", index_col="model", dtype=str)[
            "result"
        ]
        assert sorted(words[["true", "again"]]) == ["smallest", "tied"]
        assert words["one-trait"] == words["flat"] == "worse"
    clusters = pd.read_csv(folder / "all/tables/clusters.csv", dtype=str)
    assert set(clusters.query("result == 'MISFIT'")["model"]) == {"flat"}
    assert mhirt("compare", folder / "all").stdout in result.stdout


def test_a_run_does_not_beat_its_own_copy(fitted):
    comparison = mhirt_cli.compare(dict.fromkeys("ab", fitted[0] / "all/true"))
    assert content.verdict(comparison).headline == "a predicts best, but not clearly."


def test_the_order_of_persons_and_items_does_not_count(fitted, tmp_path):
    turned = native_run(tmp_path, TABLE.iloc[::-1, ::-1], **SPEC)
    table = mhirt_cli.compare({"turned": turned}, fitted[0] / "all/true").table
    # Were the persons not matched, this would be near 100.
    assert table["loo_gap_se"].max() < 5
    assert table["loo_gap"].max() < 4 * table["loo_gap_mcse"].max()


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        (TABLE[1:], r"only true has the person\(s\) P0001"),
        (TABLE.drop(columns="A03"), r"only true has the item\(s\) A03"),
        (
            TABLE.assign(B02=[1 - TABLE["B02"][0], *TABLE["B02"][1:]]),
            "score B02 differently for person P0001",
        ),
    ],
)
def test_runs_on_different_responses_are_refused(fitted, tmp_path, table, problem):
    other = native_run(tmp_path, table, sampling=BRIEF, **SPEC)
    with pytest.raises(InputError, match=problem):
        mhirt_cli.compare(fitted[0] / "all/true", other)


def test_a_short_run_gets_no_verdict_and_no_made_up_number(fitted, tmp_path):
    short = native_run(tmp_path, TABLE, sampling=BRIEF, **SPEC)
    comparison = mhirt_cli.compare(fitted[0] / "all/true", short)
    assert content.verdict(comparison).headline == "No verdict: run did not converge."
    assert comparison.table["loo"].isna().tolist() == [False, True]
    assert "need 50 draws" in comparison.unavailable["run"]


@pytest.mark.slow
def test_resuming_fits_only_the_variants_that_are_left(fitted, tmp_path):
    shutil.copytree(fitted[0], tmp_path, dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "all/flat")
    before = (tmp_path / "all/comparison.csv").read_text()
    result = mhirt("fit", tmp_path / "spec.yaml", "--out", tmp_path / "all", "--resume")
    assert result.stderr.count("Resuming") == 3
    assert (tmp_path / "all/comparison.csv").read_text() == before


def test_a_variant_adds_to_some_sections_and_replaces_others(write_spec):
    variants = {
        "x": {"clusters": {"school": {"covariates": ["private"]}}, "traits": traits_of("a")},
        "y": {"clusters": {}, "data": {"reverse": "A01"}},
    }
    path = write_spec(TABLE, variants=variants, **SPEC)
    x, y = (load_spec(path, variant=name) for name in "xy")
    school = x.clusters["school"]
    assert (school.id, [*school.covariates], [*x.traits]) == (["school"], ["private"], ["a"])
    assert (y.clusters, y.data.id, y.data.reverse) == ({}, ["pupil"], ["A01"])


@pytest.mark.parametrize(
    ("variants", "problem"),
    [
        ({"x": {}, "y": {"itemmodel": "1pl"}}, "variant y: unknown key 'itemmodel'"),
        ({"x": {}, "y": {"covariates": ["age"]}}, "In the variant y: covariates"),
        ({"x": {}, "y": {"data": {"exclude": "A01"}}}, "only x has the item(s) A01"),
        ({"../x": {}}, "this names a folder"),
    ],
)
def test_bad_variants_are_refused_before_any_is_sampled(refusal_of, tmp_path, variants, problem):
    assert problem in refusal_of(TABLE, command="fit", variants=variants, **SPEC)
    assert not (tmp_path / "run").exists()
