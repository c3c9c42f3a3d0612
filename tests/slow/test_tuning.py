"""Every item model and every structure in both tuned forms, against model.bug."""

import pytest

from mhirt_cli.engines.jags.tuning import Tuning
from mhirt_cli.model.catalogue import built_in_text
from mhirt_cli.model.guess import make_guess
from tests.engines.agreement import LIMIT, largest_disagreement, tiny_model

pytestmark = pytest.mark.slow
MIXED = [{"items": "A01", "model": "3pl"}, {"items": "?02", "model": "pcm"}, {"model": "1pl"}]


@pytest.mark.parametrize(
    ("item_model", "structure", "form"),
    [
        ("1pl", "correlated_multilevel", "centred"),
        ("2pl", "higher_multilevel", "centred"),
        ("2pl", "higher_multilevel", "noncentred"),
        ("2pno", "correlated_multilevel", "noncentred"),
        ("3pl", "one_multilevel", "centred"),
        ("3pl", "higher_multilevel", "noncentred"),
        ("pcm", "pair", "centred"),
        ("gpcm", "one", "centred"),
        ("rsm", "one_multilevel", "centred"),
        ("grm", "pair", "noncentred"),
        ("grm", "one_multilevel", "centred"),
        ("grm_ogive", "pair", "noncentred"),
        ("grm_ogive", "correlated_multilevel", "noncentred"),
        (MIXED, "pair", "centred"),
        ("4pl", "one_multilevel", "centred"),
        ("lltm", "pair", "centred"),
        ("lltm_residual", "one_multilevel", "centred"),
        ("lltm_residual", "pair", "noncentred"),
        ("facets", "one_multilevel", "centred"),
        ("testlet", "one_multilevel", "centred"),
        ("testlet", "higher_multilevel", "noncentred"),
        ("bifactor", "pair", "centred"),
        ("speeded", "one_multilevel", "centred"),
        ("hcm", "one_multilevel", "centred"),
        ("nominal", "one_multilevel", "centred"),
    ],
)
def test_tuning_leaves_the_posterior_alone(model_of, item_model, structure, form):
    assert largest_disagreement(tiny_model(model_of, item_model, structure), form, 10000) < LIMIT


def test_under_the_papers_covariance_prior_and_a_gamma_slope(model_of):
    priors = {"paper": True, "slope": {"gamma": {"shape": 4, "rate": 3}}}
    model = tiny_model(model_of, "2pl", "higher_multilevel", priors=priors)
    assert largest_disagreement(model, "centred", 10000) < LIMIT


def test_intercepts_and_a_person_variable_that_depends_on_the_trait(model_of):
    template = (
        built_in_text("2pl")
        .replace("#: location", "#: intercept")
        .replace(
            "(theta[r] - difficulty[item[r]])", "theta[r] - difficulty[item[r]] + luck[person[r]]"
        )
    )
    template += "link ~ dnorm(0.3, 9)\nfor (n in 1:N) { luck[n] ~ dnorm(link * theta1[n, 1], 2) }"
    rules, files = [{"model": "mine.j2"}], {"mine.j2": template}
    model = tiny_model(model_of, rules, "one_multilevel", files=files)
    assert Tuning(model, make_guess(model), "centred").rescales
    assert largest_disagreement(model, "centred", 10000) < LIMIT


@pytest.mark.parametrize("form", ["centred", "noncentred"])
def test_priors_of_the_structure_that_a_folder_overrides(model_of, form):
    files = {
        "mine/structure/loadings.bugs.j2": "for (v in 1:V) { loading[v] ~ dbeta(6, 2) }",
        "mine/structure/effects.bugs.j2": """width ~ dunif(0.2, 1)
            for (v in 1:V) { effect_W[1, v] ~ dnorm(1, width^-2) }
            for (v in 1:V) { effect_Z[1, v] ~ dunif(-1, 0) }""",
    }
    spec = {"files": files, "templates": "mine", "priors": {"cov": {"half_t": {"df": 8}}}}
    model = tiny_model(model_of, "2pl", "higher_multilevel", **spec)
    assert largest_disagreement(model, form, 10000) < LIMIT
