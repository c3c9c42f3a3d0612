"""Every item model and every structure in both tuned forms, against model.bug."""

import pytest

from tests.engines.agreement import LIMIT, largest_disagreement, tiny_model

pytestmark = pytest.mark.slow
MIXED = [{"items": "A01", "model": "3pl"}, {"items": "?02", "model": "pcm"}, {"model": "1pl"}]


@pytest.mark.parametrize(
    ("item_model", "structure", "form"),
    [
        ("1pl", "correlated_multilevel", "centred"),
        ("2pno", "correlated_multilevel", "noncentred"),
        ("3pl", "one_multilevel", "centred"),
        ("3pl", "higher_multilevel", "noncentred"),
        ("pcm", "pair", "centred"),
        ("gpcm", "one", "centred"),
        ("grm", "pair", "noncentred"),
        ("grm", "one_multilevel", "centred"),
        ("grm_ogive", "pair", "noncentred"),
        (MIXED, "pair", "centred"),
    ],
)
def test_tuning_leaves_the_posterior_alone(model_of, item_model, structure, form):
    assert largest_disagreement(tiny_model(model_of, item_model, structure), form, 10000) < LIMIT


def test_under_the_papers_covariance_prior_and_a_gamma_slope(model_of):
    priors = {"paper": True, "slope": {"gamma": {"shape": 4, "rate": 3}}}
    model = tiny_model(model_of, "2pl", "higher_multilevel", priors=priors)
    assert largest_disagreement(model, "centred", 10000) < LIMIT
