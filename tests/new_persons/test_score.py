import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from mhirt_cli import api
from mhirt_cli.errors import InputError
from tests.fitting import BRIEF, CONFIGS, each, example, mhirt, native_run, traits_of
from tests.quadrature import GRID, by_item, likelihood
from tests.simulation import simulate

pytestmark = pytest.mark.usefixtures("no_figures")
MADE = simulate(
    "2pl", 1, items=10, clusters=32, variance=0.5, slope=1.5, effects={"ses": 0.4, "private": 0.6}
)
TABLE = MADE.table.assign(
    ses=MADE.table["ses"] * 10 + 50, sex=MADE.table["female"].map({0: "boy", 1: "girl"})
)
OLD, NEW = TABLE[:300], TABLE[300:]
SPEC = {
    "data": {"id": "pupil"},
    "covariates": {"ses": {}, "sex": {}},
    "clusters": {"school": {"id": "school", "covariates": ["private"]}},
}
ERROR = 1 / np.sqrt(500)
"""Of a mean or an SD, in posterior SDs: 2,000 steps are worth at least 500 independent draws."""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its spec and data are gone."""
    folder = tmp_path_factory.mktemp("score")
    moved = shutil.move(native_run(folder / "old", OLD, **SPEC).path, folder / "moved")
    shutil.rmtree(folder / "old")
    return api.load(moved)


@pytest.fixture
def score(tmp_path):
    def scored(run, table, **options):
        table.to_csv(tmp_path / "new.csv", index=False)
        return api.score(run, tmp_path / "new.csv", **options)

    return scored


def posteriors(run, table, cluster):
    """Means and SDs on a grid, for persons of one cluster: a known one by number, or a new one."""
    total, names = 0, ["ses", "female", "private"]
    covariates = ((table[names] - OLD[names].mean()) / [OLD["ses"].std(ddof=0), 1, 1]).to_numpy()
    for draw in run.fitted.joint():
        curves = likelihood(
            table, "a", "2pl", by_item(run, draw, "slope"), by_item(run, draw, "difficulty")
        )
        means = covariates @ [*draw["effect_W"][:, 0], *draw["effect_Z"][:, 0]]
        u = (
            draw["u"][cluster]
            if cluster is not None
            else GRID[15:-15] * np.sqrt(draw["Sigma"][0, 0])
        )
        density = curves * norm.pdf(GRID, (u[:, None] + means)[..., None])
        weights = density.sum(axis=2).prod(axis=1) * (
            norm.pdf(GRID[15:-15]) if cluster is None else 1
        )
        total += np.tensordot(
            weights / weights.sum(), density / density.sum(axis=2, keepdims=True), 1
        )
    total /= total.sum(axis=1, keepdims=True)
    return total @ GRID, np.sqrt(total @ GRID**2 - (total @ GRID) ** 2)


def test_scores_in_known_and_new_clusters_match_a_plain_grid(run, score):
    """The known school's own covariate is not even in the file."""
    known = NEW[:6].assign(school="S03", private=OLD["private"][20])
    fresh = NEW[10:].assign(A01=None)
    scores = score(run, pd.concat([known.assign(private=None), fresh])).scores
    means, sds = np.hstack([posteriors(run, known, 2), posteriors(run, fresh, None)])
    assert np.abs((scores["a"] - means) / sds).max() < 4 * ERROR
    assert np.abs(scores["a_sd"] / sds - 1).max() < 4 * ERROR
    assert scores["new_cluster"].tolist() == [0] * 6 + [1] * 10


def test_one_person_with_some_items_in_another_order_and_case(run, score):
    person = OLD[:1].drop(columns=["A09", "A10"])
    result = score(run, person.iloc[:, ::-1].rename(columns=str.lower))
    (mean,), (sd,) = posteriors(run, person.assign(A09=None, A10=None), 0)
    assert result.scores["a"].item() == pytest.approx(mean, abs=4 * ERROR * sd)
    assert "Not in the file, so taken as not given: A09, A10." in result.notes


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"A01": 9}, r"holds '9', outside the declared 0\.\.1"),
        ({"sex": "other"}, "but the fit knew only boy, girl"),
        ({"ses": 999}, "looks like a code for no answer"),
        ({"ses": 250}, "far outside the"),
        ({"private": 2}, "far outside the 0 to 1 of the fit"),
        ({"ses": None}, "is missing"),
        ({"pupil": "P1"}, "repeats 'P1'"),
    ],
)
def test_what_the_fit_would_refuse_is_refused(run, score, change, problem):
    with pytest.raises(InputError, match=problem):
        score(run, NEW.assign(**change))


def test_options_that_the_fit_never_saw_are_not_taken_for_wrong_answers(tmp_path):
    scored = OLD.filter(regex="^A")
    keys = {"items.csv": "item,key\n" + "".join(f"{name},B\n" for name in scored)}
    letters = scored.map({0: "A", 1: "B"}.get)
    run = native_run(tmp_path, letters, {"item_table": "items.csv"}, files=keys, sampling=BRIEF)
    assert api.score(run, letters[:1].map(lambda _: "a")).scores["a"].item() < -1
    with pytest.raises(InputError, match="knew only the options A, B") as caught:
        api.score(run, scored)
    assert "run/spec.yaml" in caught.value.__notes__[0]


def test_each_set_of_plausible_values_comes_from_the_draw_of_the_fit_s_own(run):
    """Persons without answers scatter around their school's effect in that draw."""
    silent = OLD.loc[[0] * 400 + [10] * 400, :"private"].assign(ses=50, sex="boy")
    table = pd.concat([silent, OLD[:1]]).assign(pupil=range(801))
    values = api.score(run, table).plausible_values.filter(like="_pv").to_numpy()
    units = np.array(run.record["scores"]["sets"]["a"])[:, 1]
    gaps = (values[:400].mean(axis=0) - values[400:800].mean(axis=0)) / units
    private = OLD["private"][0] - OLD["private"][10]
    effects = [
        d["u"][0, 0] - d["u"][1, 0] + private * d["effect_Z"].item() for d in run.fitted.joint(10)
    ]
    assert np.abs(gaps - effects).max() < 4 * np.sqrt(2 / 400) < np.ptp(effects) / 2


def test_new_clusters_need_their_covariates(run, score, tmp_path):
    pupils = NEW.drop(columns="private")
    with pytest.raises(InputError, match="did not know the school S31, so it needs its private"):
        score(run, pupils)
    NEW[["school", "private"]].drop_duplicates().to_csv(tmp_path / "schools.csv", index=False)
    joined = score(run, pupils, clusters=tmp_path / "schools.csv").scores
    assert joined.equals(score(run, NEW).scores)


def test_the_command_writes_both_tables_and_overwrites_nothing(run, tmp_path):
    NEW[:2].to_csv(tmp_path / "new.csv", index=False)
    command = "score", run.path, tmp_path / "new.csv", "--out", tmp_path / "out"
    assert [mhirt(*command).exit_code for _ in range(2)] == [0, 2]
    values = pd.read_csv(tmp_path / "out/plausible_values.csv")
    assert list(values) == ["pupil", *(f"a_pv{k}" for k in range(1, 11)), "new_cluster"]


def assert_scored_as_in_the_fit(run, scored):
    for name in (column.removesuffix("_sd") for column in run.scores if column.endswith("_sd")):
        gaps = (scored[name] - run.scores[name]) / run.scores[f"{name}_sd"]
        # The fit's own 1,000 draws are worth 100 independent ones or more.
        assert np.sqrt((gaps**2).mean()) < np.hypot(0.1, ERROR), name
        # The speeded model's rate is lognormal, so a few rare draws decide its SD.
        if name != "rate":
            ratios = scored[f"{name}_sd"] / run.scores[f"{name}_sd"]
            assert ratios.mean() == pytest.approx(1, abs=0.03), name


@each("name", ["facets", "mixed_items", "speeded", "testlet"], quick=["facets"])
def test_the_fit_s_own_persons_get_their_scores_again(tmp_path, name):
    spec = example(name) | {"sampling": {"iterations": 500}}
    run = native_run(tmp_path, **spec)
    assert_scored_as_in_the_fit(run, api.score(run, CONFIGS / spec["data"]["file"]).scores)
    if "long" in spec["data"]:
        marks = pd.read_csv(spec["data"]["file"])
        with pytest.raises(InputError, match="has the same person, item"):
            api.score(run, pd.concat([marks, marks[:1]], ignore_index=True))


@pytest.mark.slow
def test_so_do_those_with_centred_missing_and_averaged_covariates_on_a_reporting_scale(
    tmp_path, score
):
    table = simulate(
        "gpcm", 2, dict.fromkeys("abc", 0.8), items=4, variance=0.4, effects={"ses": 0.7}
    ).table
    table.loc[::7, "female"], table.loc[3, "ses"], table["B02"] = None, None, 3 - table["B02"]
    covariates = {
        "ses": {"centre": "cluster", "if_missing": "drop"},
        "female": {"if_missing": "indicator"},
    }
    spec = {"traits": traits_of("abc", parent=True), "covariates": covariates, "item_model": "gpcm"}
    spec |= {"clusters": {"school": {"id": "school", "covariates": ["mean(ses)"]}}}
    spec |= {"scores": {"scale": {"mean": 500, "sd": 100}}, "sampling": {"iterations": 500}}
    run = native_run(tmp_path, table, {"id": "pupil", "reverse": "B02"}, **spec)
    scored = score(run, table[::2]).scores.set_index(table.index[::2]).reindex(table.index)
    assert_scored_as_in_the_fit(run, scored)
    assert score(run, table[2:5]).scores["dropped"].tolist() == [0, 1, 0]


def test_an_edited_structure_is_refused(fit_of, tmp_path):
    wide = {"mine/structure/persons.bugs.j2": "for (n in 1:N) { theta1[n, 1] ~ dt(0, 1, 4) }"}
    fit = fit_of(OLD, files=wide, templates="mine", sampling=BRIEF)
    with pytest.raises(InputError, match=r"cannot score new persons.*changes the structure"):
        api.score(fit.folder, tmp_path / "data.csv")
