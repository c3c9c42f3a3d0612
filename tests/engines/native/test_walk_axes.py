import numpy as np
import pytest

from mhirt_cli.engines.native.walk_axes import information, place_walk
from tests.engines.agreement import native_worker
from tests.fitting import traits_of
from tests.simulation import simulate


def correlated(model_of, traits, **design):
    table = simulate("2pl", 1, dict.fromkeys(traits, 0.75), items=6, slope=2, **design).table
    return model_of(table, traits=traits_of(traits))


def test_the_information_about_one_correlation_is_the_textbook_s(model_of):
    state = native_worker(correlated(model_of, "ab", clusters=5, size=20), 0).chain.state
    state.machine.memory[state.within.addresses] = (0.6 + 1) / 2
    state.persons.usual_curvature[:] = [[2], [4]]
    before = state.machine.memory[state.within.addresses]
    variances = (1 + 1 / 2) * (1 + 1 / 4)
    square = 0.6**2 / variances
    of_correlation = 100 * (1 + square) / (1 - square) ** 2 / variances
    assert information(state).item() == pytest.approx(2**2 * of_correlation, rel=1e-5)
    assert state.machine.memory[state.within.addresses] == before


@pytest.mark.parametrize(("draws", "low", "high"), [(10, 0.15, 0.6), (10_000, -0.05, 0.05)])
def test_the_axes_follow_the_information_until_there_are_enough_draws(model_of, draws, low, high):
    """Estimates of two correlations with one trait rise and fall together. These draws do not."""
    chain = native_worker(correlated(model_of, "abcdef", clusters=10, size=20), 0).chain
    within = chain.state.within
    noise = np.random.default_rng(1).normal(size=(draws, within.addresses.max() + 1))
    place_walk(chain.state, noise)
    axes = within.axes / np.linalg.norm(within.axes, axis=1, keepdims=True)
    with_first = axes[[0, 1, 3, 6, 10]]
    assert low < (with_first @ with_first.T)[np.tril_indices(5, -1)].mean() < high
