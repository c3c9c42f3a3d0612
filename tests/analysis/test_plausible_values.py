import numpy as np
import pytest
from scipy.stats import zscore

from mhirt_cli import api
from tests.fitting import native_run, traits_of, write_spec_in
from tests.simulation import simulate

MADE = simulate(
    "2pl", 1, dict.fromkeys("abc", 0.8), items=5, clusters=60, variance=0.4, effects={"ses": 0.6}
)
SPEC = {"traits": traits_of("abc", parent=True), "covariates": ["ses"]}
SPEC |= {"clusters": {"school": {"id": "school"}}, "data": {"id": "pupil"}}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return native_run(tmp_path_factory.mktemp("values"), MADE.table, **SPEC)


def test_each_set_is_one_joint_draw_and_the_sets_span_the_chains(run):
    latent = run.posterior["latent"]["theta1"].to_numpy()
    standard = (latent - latent.mean(axis=2, keepdims=True)) / latent.std(axis=2, keepdims=True)
    found = set()
    for k in range(1, 11):
        one = run.plausible_values[[f"{trait}_pv{k}" for trait in "abc"]].to_numpy()
        ((chain, draw),) = np.argwhere((standard * zscore(one)).mean(axis=(2, 3)) > 0.9999)
        found.add((chain, draw))
    assert len(found) == 10
    assert {chain for chain, _ in found} == {0, 1}
    assert run.record["scores"]["conditioned_on"] == {"covariates": ["ses"], "clusters": ["school"]}


def test_they_have_the_traits_spread_where_scores_do_not(run):
    sets = np.array([run.plausible_values[f"a_pv{k}"] for k in range(1, 11)])
    slopes = [np.corrcoef(one, MADE.table["ses"])[0, 1] for one in sets]
    true = np.corrcoef(MADE.theta[:, 0], MADE.table["ses"])[0, 1]
    assert np.mean(slopes) == pytest.approx(true, abs=4 * np.std(slopes))
    assert np.corrcoef(run.scores["a"], MADE.table["ses"])[0, 1] > max(slopes)


@pytest.mark.slow
def test_a_reporting_scale_can_be_added_without_sampling_again(tmp_path):
    before = native_run(tmp_path, MADE.table, **SPEC)
    plain, estimates = before.scores, before.estimates
    sampling = {"chains": 2, "burn_in": 150, "iterations": 250}
    scores = {"plausible_values": 100, "scale": {"mean": 500, "sd": 100}}
    spec = write_spec_in(tmp_path, sampling=sampling, scores=scores, **SPEC)
    run = api.fit(spec, before.path, resume=True, quiet=True)
    assert run.estimates.equals(estimates)
    for trait in ("a", "overall"):
        sets = run.plausible_values.filter(regex=f"^{trait}_pv").to_numpy()
        assert sets.shape == (600, 100)
        assert (sets.mean(axis=0), sets.std(axis=0)) == (pytest.approx(500), pytest.approx(100))
        gaps = (sets.mean(axis=1) - run.scores[trait]) / run.scores[f"{trait}_sd"]
        assert gaps.std() < 1.5 / np.sqrt(100)
        unit = run.scores[f"{trait}_sd"] / plain[f"{trait}_sd"]
        assert (run.scores[trait] - 500).to_numpy() == pytest.approx(
            unit * (plain[trait] - plain[trait].mean())
        )
