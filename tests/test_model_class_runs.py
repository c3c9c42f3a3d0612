"""What fits of the further structures report."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mhirt_cli import api
from mhirt_cli.comparison.marginal import marginal_log_likelihood
from mhirt_cli.errors import InputError
from mhirt_cli.model.catalogue import built_in_text
from tests.engines.agreement import (
    LIMIT,
    ON_TRAITS,
    largest_z,
    native_draws,
    plain_draws,
    tiny_model,
)
from tests.fitting import each, native_run
from tests.structures import CASES, COMBINED, measured

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(61)
WEIGHTS /= WEIGHTS.sum()
OTHER = {"origin": "items", "unit": "first_slope"}


@pytest.mark.slow
def test_the_native_posterior_of_a_combination_is_that_of_jags(model_of):
    model = tiny_model(model_of, "2pl", COMBINED["levels_slopes_on_parent"])
    assert largest_z(model, plain_draws(model, 4000), native_draws(model, 4000)) < LIMIT


@pytest.mark.slow
def test_items_far_from_the_persons_do_not_inflate_the_icc(tmp_path):
    rng, school = np.random.default_rng(1), np.repeat(range(20), 10)
    theta = rng.normal(size=20)[school] + rng.normal(size=200)
    right = rng.random((200, 80)) < expit(theta[:, None] - rng.normal(1.5, 0.5, 80))
    table, iccs = pd.DataFrame(right * 1).add_prefix("A").assign(school=school), {}
    for name, sd in {"default": None, "fixed": 2}.items():
        priors = {"difficulty": {"normal": {"sd": sd}}} if sd else {}
        run = native_run(tmp_path / name, table, clusters={"s": {"id": "school"}}, priors=priors)
        iccs[name] = run.estimates.loc["icc[s,a]"]
    # The analysis of variance of the true traits.
    within = theta.reshape(20, 10).var(axis=1, ddof=1).mean()
    between = theta.reshape(20, 10).mean(axis=1).var(ddof=1) - within / 10
    z = {name: (x["mean"] - between / (between + within)) / x["sd"] for name, x in iccs.items()}
    assert abs(z["default"]) < 1 and z["fixed"] > 3


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    table = CASES["slopes"].simulate(1, schools=30)[0].rename_axis("id").reset_index()
    spec = CASES["slopes"].spec | {"data": {"id": "id"}, "dif": {"by": "ses"}}
    spec["clusters"] = spec["clusters"] | {"class": {"id": "class", "covariates": "mean(female)"}}
    return native_run(tmp_path_factory.mktemp("nested"), table, **spec), table


def test_each_level_is_in_the_tables_the_checks_and_the_report(nested):
    run, _ = nested
    assert run.cluster_effects["level"].value_counts().to_dict() == {"class": 60, "school": 30}
    assert [*run.effects_of("school")] == ["level", "school", "a", "a_sd", "a:ses", "a:ses_sd"]
    assert [*run.checks.query("statistic == 'group_mean_sd'")["of"]] == [
        "a by class",
        "a by school",
    ]
    assert (run.path / "figures/cluster_effects_2.svg").exists()
    slopes, saved = run.effects_of("school")["a:ses"], run.posterior["latent"]["u_2"]
    assert (
        np.corrcoef(slopes, own := saved.sel(u_2_of="a:ses").mean(["chain", "draw"]))[0, 1] > 0.97
    )
    assert float(own.std()) == pytest.approx(slopes.std(), rel=0.1)
    with pytest.raises(InputError, match="one level of random intercepts"):
        api.hlm(run)


@pytest.mark.slow
def test_the_fit_s_own_persons_score_alike_in_known_and_in_new_clusters(nested):
    run, table = nested
    renamed = table.assign(**{column: table[column] + 1000 for column in ("school", "class")})
    for persons in (table, renamed):
        scores = api.score(run, persons).scores
        assert ((scores["a"] - run.scores["a"]) / run.scores["a_sd"]).pow(2).mean() < 0.25**2
        assert scores["a_sd"].mean() == pytest.approx(run.scores["a_sd"].mean(), rel=0.05)
    with pytest.raises(InputError, match="class 0 is in more than one school"):
        api.score(run, table.assign(school=table["school"] + 1000))


@pytest.mark.slow
def test_persons_are_scored_when_covariates_act_on_the_parent(tmp_path):
    table = CASES["on_parent"].simulate(1, schools=12, items=4)[0]
    run = native_run(tmp_path, table, **CASES["on_parent"].spec)
    gaps = (api.score(run, table).scores["g"] - run.scores["g"]) / run.scores["g_sd"]
    assert gaps.pow(2).mean() < 0.25**2


@pytest.mark.slow
def test_the_marginal_likelihood_has_the_slopes_and_the_dif(nested):
    run, table = nested
    fitted, ses = run.fitted, (table["ses"] - table["ses"].mean()) / table["ses"].std(ddof=0)
    draw, ses = next(fitted.joint()), ses.to_numpy()
    private, share = table["private"], table.groupby("class")["female"].transform("mean")
    private, share = private - 0.5, (share - share.mean()) / share.std(ddof=0)
    school, room = draw["u_2"][table["school"]], draw["u"][table["class"], 0]
    slope = draw["effect_W"].item() + draw["effect_X"].item() * private + school[:, 1]
    mean = slope * ses + school[:, 0] + room + draw["effect_Z_2"].item() * private
    theta = (mean + draw["effect_Z"].item() * share).to_numpy()[:, None, None] + NODES[:, None]
    p = expit(draw["slope"] * (theta - draw["difficulty"] - ses[:, None, None] * draw["dif"][:, 0]))
    right = table.filter(regex="^A").to_numpy()[:, None]
    expected = np.log(np.where(right, p, 1 - p).prod(axis=2) @ WEIGHTS)
    np.testing.assert_allclose(marginal_log_likelihood(fitted)[0], expected, atol=0.02)


@each("item_model", ["2pl", "grm"], quick=["2pl"])
def test_another_identification_is_the_same_fit_on_another_scale(tmp_path, item_model):
    case = CASES["predictor"]
    table, spec = case.simulate(1, item_model, schools=20, items=4)[0], case.spec
    usual, other = (
        native_run(tmp_path / name, table, item_model=item_model, identification=own, **spec)
        for name, own in (("usual", {}), ("other", OTHER))
    )
    places = [n for n in usual.estimates.index if n.startswith(("difficulty[B", "step[B"))]
    unit, origin = usual.draws("slope[B01]"), np.mean([usual.draws(n) for n in places], axis=0)
    expected = {
        "sd[b]": unit,
        "mean[b]": -unit * origin,
        "slope[B03]": usual.draws("slope[B03]") / unit,
        places[2]: unit * (usual.draws(places[2]) - origin),
        "effect[b,ses]": unit * usual.draws("effect[b,ses]"),
        "cov[school,a,b]": unit * usual.draws("slope[A01]") * usual.draws("cov[school,a,b]"),
    }
    expected |= {name: usual.draws(name) for name in ("icc[school,b]", "path[b,a]")}
    for name, draws in expected.items():
        np.testing.assert_allclose(other.draws(name), draws, atol=1e-9, err_msg=name)
    assert other.items.set_index("item")["slope"]["B01"] == pytest.approx(1)
    rescaled = unit.mean() * usual.scores["b"] + expected["mean[b]"].mean()
    assert (other.scores["b"] - rescaled).abs().max() < 0.1 * other.scores["b_sd"].min() + 0.1


@each("item_model", ON_TRAITS, quick=["2pl", "grm", "nominal", "testlet"])
def test_every_item_model_takes_dif_and_another_scale_or_says_why_not(model_of, item_model):
    spec = {"traits": measured("ab"), "covariates": "female", "dif": {"by": "female"}}
    assert "dif" in tiny_model(model_of, item_model, spec).program.unknowns
    for key, value in OTHER.items():
        if item_model == "nominal" or (item_model, key) == ("testlet", "unit"):
            with pytest.raises(InputError, match="identification"):
                tiny_model(model_of, item_model, spec | {"identification": {key: value}})
        else:
            model = tiny_model(model_of, item_model, spec | {"identification": {key: value}})
            assert model.has_link("trait_mean")


def test_a_wrong_role_cannot_give_a_wrong_scale(refusal_of):
    template = built_in_text("2pl").replace(
        "(theta[r] - difficulty[item[r]])", "theta[r] - difficulty[item[r]]"
    )
    spec = {"item_model": "mine.j2", "files": {"mine.j2": template}, "identification": OTHER}
    assert "cannot put" in refusal_of("A1,A2\n0,1\n1,0\n", **spec)


@each("name", ["dif_anchors", "dif_shrinkage"], quick=["dif_anchors"])
def test_the_items_with_dif_are_flagged(tmp_path, name):
    table, truth = CASES[name].simulate(1, schools=100, pupils=30)
    run = native_run(tmp_path, table, **CASES[name].spec)
    assert [*run.dif.query("flagged")["item"]] == ["A02", "A03"]
    assert len(run.dif) == (5 if name == "dif_anchors" else 8)
    for parameter in ("dif[A02,female]", "effect[a,female]"):
        estimate = run.estimates.loc[parameter]
        assert estimate["mean"] == pytest.approx(truth[parameter], abs=4 * estimate["sd"])
    assert "| A02 | female | DIF |" in (run.path / "report.md").read_text()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"covariates": []}, "Add it to `covariates`"),
        ({"covariates": {"female": {"traits": "a"}}}, "female has no effect on b"),
        ({"dif": {"by": "female", "anchors": "A01"}}, "has no item of b"),
        ({"dif": {"by": "female", "anchors": ["A*", "B*"]}}, "none is left to test"),
    ],
)
def test_dif_that_is_not_identified_is_refused(refusal_of, spec, message):
    usual = {"traits": measured("ab"), "covariates": "female", "dif": {"by": "female"}}
    assert message in refusal_of(CASES["predictor"].simulate(1, schools=6)[0], **usual | spec)
