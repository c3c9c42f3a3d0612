import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mhirt_cli.analysis.convergence import assess, mpsrf
from mhirt_cli.analysis.ppmc import booklets, correlation_distance, group_mean_sd, score_chi_squares
from mhirt_cli.analysis.scores import reliability
from mhirt_cli.model.parameters import Parameter
from mhirt_cli.run.draws import LatentRecord, RunningMoments
from mhirt_cli.spec.schema import Sampling


def test_mpsrf_by_hand():
    # W = 1, and the means 1 and 3 have variance 2: 2/3 + (3/2) * 2.
    assert mpsrf(np.array([[[0.0, 1, 2], [2, 3, 4]]])) == pytest.approx(11 / 3)


def test_mpsrf_follows_the_formula_and_ignores_redundant_parameters():
    draws = np.random.default_rng(1).normal(size=(3, 4, 50))
    within = np.mean([np.cov(draws[:, chain]) for chain in range(4)], axis=0)
    largest = np.linalg.eigvals(np.linalg.solve(within, np.cov(draws.mean(axis=2)))).real.max()
    padded = np.concatenate([draws, [draws[0] - draws[1], np.zeros((4, 50))]])
    assert mpsrf(padded) == pytest.approx(49 / 50 + 5 / 4 * largest)
    assert mpsrf(np.random.default_rng(1).normal(size=(30, 2, 10))) is None


def test_one_stray_chain_of_one_parameter_is_not_convergence():
    draws = np.random.default_rng(1).normal(size=(2, 4, 1000))
    good = [Parameter("b", (str(k),), draws[k], "item") for k in range(2)]
    fixed = Parameter("t", ("0",), np.zeros((4, 1000)), "item")
    assert assess([*good, fixed], Sampling()).converged
    draws[1, 0] += 0.5
    result = assess(good, Sampling())
    assert (result.converged, result.rhat_of) == (False, "b[1]")


def test_reliability_by_hand():
    assert reliability(np.array([-1.0, 0, 1]), np.array([0.2, 0.25, 0.3])) == pytest.approx(0.8)


def test_group_mean_sd_by_hand():
    # The means are 1, 3 and 5; nobody in cluster 2 took the trait.
    assert group_mean_sd(np.array([[0.0, 2, 3, 5]]), np.array([0, 0, 1, 3])) == pytest.approx([2])


def test_chi_square_counts_scores_within_booklets():
    raw, reference = np.array([[0, 0, 1, 1], [1, 0, 0, 0]]), np.array([[1, 1, 0, 0]])
    observed, replicated = score_chi_squares(raw, reference, np.array([0, 0, 1, 1]))
    assert observed == pytest.approx([4 * 2**2 / 2])
    assert replicated == pytest.approx([1 / 1 + 1 / 3])


def test_rare_sets_of_items_are_pooled_by_their_highest_score(model_of):
    rows = ["0,1,"] * 30 + [",0,1"] * 30 + ["1,,", ",,0", "1,,0"]
    groups = booklets(model_of("\n".join(["A1,A2,A3", *rows])).responses, 0)
    assert groups[60] == groups[61]
    assert len({groups[0], groups[30], groups[60], groups[62]}) == 4


def test_correlation_distance_by_hand():
    residuals = np.array([[1.0, 1, 1], [1, 1, -1], [-1, -1, 1], [-1, -1, -1]])
    gaps = np.array([1 - 0.72, 0.45, 0.4])
    distance = correlation_distance(residuals, np.outer([0.9, 0.8, 0.5], [0.9, 0.8, 0.5]))
    assert distance == pytest.approx(np.sqrt(np.mean(gaps**2)))


@given(st.lists(st.lists(st.floats(-100, 100), min_size=2), min_size=1))
def test_pooled_running_moments_are_those_of_all_the_draws(chains):
    parts = [RunningMoments() for _ in chains]
    for part, chain in zip(parts, chains, strict=True):
        for value in chain:
            part.add(np.array(value))
    pooled, values = RunningMoments.pooled(parts), np.concatenate(chains)
    assert (pooled.mean, pooled.variance) == pytest.approx(
        (values.mean(), values.var(ddof=1)), abs=1e-9
    )


@given(st.integers(20, 3000))
def test_thinned_draws_stay_few_and_even(length):
    record = LatentRecord(capacity=20, names=["theta1"])
    for draw in range(length):
        record.add({"theta1": np.array(float(draw))})
    assert 10 <= len(record.thinned) <= 20
    assert [v["theta1"] for v in record.thinned.values()] == list(range(0, length, record.spacing))
