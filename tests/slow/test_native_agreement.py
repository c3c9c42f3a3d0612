"""The native engine against model.bug in JAGS, for every item model and every structure."""

import pytest

from tests.engines.agreement import (
    LIMIT,
    ON_TRAITS,
    STRUCTURES,
    largest_z,
    native_draws,
    plain_draws,
    steered_table,
    tiny_model,
)

pytestmark = pytest.mark.slow
MIXED = [{"items": "A01", "model": "3pl"}, {"items": "?02", "model": "pcm"}, {"model": "1pl"}]
_IN_TURN = list(STRUCTURES) * 4


def disagreement(model):
    return largest_z(model, plain_draws(model, 10000), native_draws(model, 10000))


@pytest.mark.parametrize(
    ("item_model", "structure"),
    list(zip(ON_TRAITS, _IN_TURN, strict=False)),
)
def test_each_item_model(model_of, item_model, structure):
    assert disagreement(tiny_model(model_of, item_model, structure)) < LIMIT


@pytest.mark.parametrize("structure", STRUCTURES)
def test_each_structure_with_mixed_items(model_of, structure):
    assert disagreement(tiny_model(model_of, MIXED, structure)) < LIMIT


@pytest.mark.parametrize("item_model", ["3pl", "gpcm"])
def test_items_that_are_steered_by_histograms(model_of, item_model):
    model = model_of(steered_table(item_model), item_model=item_model)
    assert largest_z(model, plain_draws(model, 3000), native_draws(model, 3000)) < LIMIT


def test_the_paper_s_model(model_of):
    assert disagreement(tiny_model(model_of, "2pl", "higher_multilevel")) < LIMIT


def test_under_the_papers_covariance_prior_and_a_gamma_slope(model_of):
    priors = {"paper": True, "slope": {"gamma": {"shape": 4, "rate": 3}}}
    assert disagreement(tiny_model(model_of, "2pl", "higher_multilevel", priors=priors)) < LIMIT
