import arviz
import numpy as np
import pandas as pd
import pytest

from mhirt_cli.engines.jags.chain import JagsChain
from mhirt_cli.engines.jags.console import JagsConsole
from mhirt_cli.engines.jags.forms import choose_form
from mhirt_cli.engines.jags.job import JagsJob
from mhirt_cli.engines.jags.tuning import Tuning
from mhirt_cli.errors import SamplingError
from mhirt_cli.model.catalogue import built_in_text
from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.recording import Recording
from mhirt_cli.model.starts import make_start
from tests.engines.agreement import (
    FIRM_PRIORS,
    LIMIT,
    STRUCTURES,
    largest_disagreement,
    largest_z,
    native_draws,
    plain_draws,
    tiny_model,
    tuned_draws,
)
from tests.fitting import CONFIGS
from tests.simulation import simulate


def tuned_job(model, form):
    guess = make_guess(model)
    return Tuning(model, guess, form).job(make_start(model, guess, np.random.default_rng(1)), 1)


def test_the_two_engines_agree_on_the_paper_s_model(model_of):
    model = tiny_model(model_of, "2pl", "higher_multilevel")
    tuned = tuned_draws(model, "centred", 8000)
    assert largest_z(model, tuned, native_draws(model, 8000)) < LIMIT


@pytest.mark.slow
@pytest.mark.parametrize("name", ["higher_multilevel", "diagonal", "levels"])
def test_an_origin_carried_by_clusters_leaves_the_posterior_alone(model_of, name):
    model = tiny_model(model_of, "grm", name)
    assert Tuning(model, make_guess(model), "noncentred").shifts
    assert largest_disagreement(model, "noncentred", 8000) < LIMIT


@pytest.fixture
def all_faint(monkeypatch):
    monkeypatch.setattr("mhirt_cli.engines.jags.cluster_tuning._FAINT", 1)
    monkeypatch.setattr("mhirt_cli.engines.jags.cluster_tuning._FEW_CLUSTERS", 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["one_multilevel", "higher_multilevel", "diagonal", "levels"])
def test_stretching_faint_effects_leaves_the_posterior_alone(model_of, all_faint, name):
    priors = FIRM_PRIORS | {"cov": {"half_t": {"df": 8, "scale": 0.7}}}
    model = tiny_model(model_of, "2pl", name, priors=priors)
    plain = plain_draws(model, 8000)
    assert largest_z(model, plain, tuned_draws(model, "centred", 8000)) < LIMIT
    unadjusted = tuned_draws(model, "centred", 8000, lambda t: t.replace(" / stretch.s[v]^2", ""))
    assert largest_z(model, plain, unadjusted) > LIMIT


@pytest.mark.parametrize(
    ("clusters", "variance", "stretched"), [(20, 0, True), (20, 0.1, False), (5, 0, False)]
)
def test_only_many_clusters_that_barely_differ_are_stretched(
    model_of, clusters, variance, stretched
):
    table = simulate("2pl", 1, items=10, clusters=clusters, size=100, variance=variance).table
    model = model_of(table, traits={"a": {"items": "A*"}}, clusters={"school": {"id": "school"}})
    assert ("stretch" in tuned_job(model, "centred").text) == stretched


def test_a_varying_loading_is_not_stretched(model_of, all_faint):
    model = tiny_model(model_of, "2pl", "varying")
    assert tuned_job(model, "centred").data["faint.s"].tolist() == [1, 1, 1, 0]


def test_an_edited_prior_of_the_covariance_is_not_stretched(model_of, all_faint):
    usual = tiny_model(model_of, "2pl", "one_multilevel", priors={})
    assert "stretch" in tuned_job(usual, "centred").text
    files = {"mine.bug": usual.evaluator.text.replace("dgamma(0.5, 1)", "dgamma(0.5, 7)")}
    edited = tiny_model(model_of, "2pl", "one_multilevel", files=files, model="mine.bug", priors={})
    text = tuned_job(edited, "centred").text
    assert "dgamma(0.5, 7)" in text
    assert "stretch" not in text


def test_the_comparison_notices_a_prior_that_ignores_the_unit(model_of):
    model = tiny_model(model_of, "2pl", "one")

    def spoil(text):
        return text.replace(" - log(unit.s[trait[i]])", "")

    assert largest_disagreement(model, "centred", 8000, spoil) > LIMIT


GAP = "(theta[r] - difficulty[item[r]])"
EDITS = ["theta[r] - difficulty[item[r]]", "(theta[r] - difficulty[item[r]] + 0.5)"]


def with_formula(model_of, formula):
    files = {"mine.bugs.j2": built_in_text("2pl").replace(GAP, formula)}
    return tiny_model(model_of, "mine.bugs.j2", "one_multilevel", files=files)


def test_a_formula_is_tuned_only_in_the_ways_that_it_allows(model_of):
    models = (with_formula(model_of, formula) for formula in (GAP, *EDITS))
    tunings = [Tuning(model, make_guess(model), "centred") for model in models]
    assert [tuning.shifts for tuning in tunings] == [True, False, True]
    assert [tuning.rescales for tuning in tunings] == [True, False, False]


@pytest.mark.slow
@pytest.mark.parametrize("formula", EDITS)
def test_an_edited_formula_is_not_tuned_into_another_model(model_of, formula):
    assert largest_disagreement(with_formula(model_of, formula), "centred", 8000) < LIMIT


@pytest.mark.slow
def test_mirroring_persons_leaves_the_posterior_alone(model_of, monkeypatch):
    model = tiny_model(model_of, "2pl", "pair")
    valleys = np.where(np.arange(48).reshape(24, 2) % 3, 0.4, np.nan)
    monkeypatch.setattr("mhirt_cli.engines.jags.tuning.find_valleys", lambda *_: valleys)
    assert "j in 1:32" in Tuning(model, make_guess(model), "centred").source.text
    assert largest_disagreement(model, "centred", 8000) < LIMIT


@pytest.mark.slow
def test_one_who_disagrees_with_everything_is_sampled_at_both_ends(fit_of):
    table = pd.read_csv(CONFIGS / "data/attitudes.csv")[:150]
    table.iloc[0, 2:] = 1
    sampling = {"chains": 2, "burn_in": 50, "iterations": 150}
    fit = fit_of(table, item_model="hcm", traits={"a": {"items": "Q*"}}, sampling=sampling)
    theta = arviz.from_netcdf(fit.folder / "posterior.nc")["latent"]["theta1"][:, :, 0, 0]
    assert (theta.min("draw") < -2).all() and (theta.max("draw") > 2).all()
    assert "fit two distant values" in fit.stdout


@pytest.mark.parametrize(
    ("item_model", "loading", "form"),
    [
        ("2pl", 0.7, "centred"),
        ("2pl", 0.98, "noncentred"),
        ("grm", 0.98, "noncentred"),
        ("3pl", 0.98, "centred"),
    ],
)
def test_the_form_follows_the_data(model_of, item_model, loading, form):
    table = simulate(
        item_model, 1, dict.fromkeys("abc", loading), items=10, clusters=25, variance=0.2
    ).table
    model = model_of(table, item_model=item_model, **STRUCTURES["higher_multilevel"])
    assert choose_form(model, make_guess(model)) == form


@pytest.mark.parametrize(
    ("item_model", "form"),
    [("2pl", "centred"), ("2pl", "noncentred"), ("grm", "noncentred"), ("3pl", "centred")],
)
def test_each_form_gets_the_samplers_that_it_is_written_for(model_of, item_model, form):
    model = tiny_model(model_of, item_model, "higher_multilevel")
    chain = JagsChain(tuned_job(model, form), model.evaluator, Recording.of(model))
    samplers = chain.end_warm_up()["samplers"]
    assert "bugs::ConjugateWishart" in samplers
    assert ("glm::Generic" if form == "noncentred" else "bugs::ConjugateMNormal") in samplers


@pytest.mark.parametrize(
    ("link", "form"), [("ilogit(", "noncentred"), ("0.99 * ilogit(", "centred")]
)
def test_the_form_follows_what_a_link_is_and_not_how_it_is_spelt(model_of, link, form):
    text = built_in_text("2pl").replace("logit(p[r]) <- ", f"p[r] <- {link}").replace("]])", "]]))")
    table = simulate(
        "2pl", 1, dict.fromkeys("abc", 0.98), items=10, clusters=25, variance=0.2
    ).table
    own = {"item_model": "mine.bugs.j2", "files": {"mine.bugs.j2": text}}
    model = model_of(table, **own, **STRUCTURES["higher_multilevel"])
    assert choose_form(model, make_guess(model)) == form


def test_the_glm_samplers_that_can_go_wrong_are_never_used():
    text = """model {
        tau ~ dgamma(1, 1)
        for (j in 1:2) { m[j, 1:2] ~ dmnorm(zero, identity); b[j] ~ dnorm(0, tau) }
        for (j in 1:2) { for (k in 1:2) { y[j, k] ~ dbern(ilogit(m[j, k] + b[k])) } }
    }"""
    data = {"y": np.eye(2), "zero": np.zeros(2), "identity": np.eye(2)}
    samplers = JagsConsole(JagsJob(text, data, {}, 1, glm=True)).samplers
    assert samplers
    assert not any(name.startswith("glm") for name in samplers)


def test_a_deviance_that_differs_from_jags_stops_the_fit(model_of):
    model = tiny_model(model_of, "2pl", "one")
    job = tuned_job(model, "centred")
    other = tiny_model(model_of, "2pno", "one")
    with pytest.raises(SamplingError, match="deviance"):
        JagsChain(job, other.evaluator, Recording.of(other)).end_warm_up()
