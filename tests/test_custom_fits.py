"""Short real fits of models that mhirt has never seen."""

import arviz
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mhirt_cli.model.catalogue import built_in_text
from tests.fitting import BRIEF, CONFIGS
from tests.simulation import simulate

TABLE = simulate("2pl", 1, items=6, clusters=10, variance=0.3, spread=1).table
TWO_PL = built_in_text("2pl")


def own(template, **spec):
    files = {"mine.bugs.j2": template}
    basics = {"item_model": "mine.bugs.j2", "data": {"id": "pupil"}, "sampling": BRIEF}
    return basics | {"files": files} | spec


def edited(*pairs):
    text = TWO_PL
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def test_a_person_variable_beside_built_in_items_gets_every_result(fit_of):
    rules = [{"items": "A04..A06", "model": "mine.bugs.j2"}, {"model": "2pl"}]
    template = (CONFIGS / "lapse.bugs.j2").read_text()
    fit = fit_of(TABLE, **own(template, item_model=rules, clusters={"school": {"id": "school"}}))
    scores = pd.read_csv(fit.folder / "scores.csv")
    assert list(scores) == ["pupil", "a", "a_sd", "lapse", "lapse_sd"]
    assert list(fit.record["reliability"]) == ["a", "lapse"]
    assert [check["statistic"] for check in fit.record["ppmc"]] == [
        *("group_mean_sd", "chi_square", "item_fit", "odds_ratio_max", "odds_ratio_spread")
    ]
    assert "lapse_median" in fit.stdout
    assert arviz.from_netcdf(fit.folder / "posterior.nc")["posterior"]["lapse_sd"].shape == (2, 20)

    slope, difficulty = (
        fit.estimates["mean"].filter(like=n + "[") for n in ("slope", "difficulty")
    )
    p = expit(slope.to_numpy() * (scores[["a"]].to_numpy() - difficulty.to_numpy()))
    p[:, 3:] *= 1 - scores[["lapse"]].to_numpy()
    at_means = -2 * np.log(np.where(TABLE.filter(regex="^A").to_numpy(int), p, 1 - p)).sum()
    assert fit.record["dic"]["dbar"] - fit.record["dic"]["pd"] == pytest.approx(at_means, abs=0.01)


def test_bugs_that_only_jags_knows_is_fitted_and_what_it_blocks_is_named(fit_of, refusal_of):
    template = edited("logit(p[r]) <- ", "p[r] <- pt(", "]])\n  y", "]]), 0, 1, 8)\n  y")
    fit = fit_of(TABLE, **own(template + "#: report: tail\ntail <- pt(slope[1], 0, 1, 1)"))
    assert (fit.record["dic"], fit.record["ppmc"]) == (None, [])
    for reason in (*fit.record["unavailable"].values(), fit.stdout):
        assert "mine.bugs.j2, line 10: mhirt cannot evaluate pt()" in reason
    assert 0.3 < fit.record["reliability"]["a"] < 1
    posterior = arviz.from_netcdf(fit.folder / "posterior.nc")["posterior"]
    cauchy = 0.5 + np.arctan(posterior["slope"][..., 0]) / np.pi
    np.testing.assert_allclose(posterior["tail"], cauchy)
    spec = own(template, traits={"a": {"items": "A1..A4"}}, simulate={"persons": 9})
    assert "line 10: mhirt cannot evaluate pt()" in refusal_of(command="simulate", **spec)


def test_a_prior_that_only_jags_knows_blocks_nothing(fit_of):
    fit = fit_of(TABLE, **own(edited("dlnorm(0, 1)", "dgen.gamma(2, 1, 1)")))
    assert fit.record["unavailable"] == {}
    assert fit.record["engine"]["deviance_error"] < 1e-9


def test_a_latent_class_gets_checks_but_no_plug_in_dic(fit_of):
    template = (
        edited("(theta[r] - ", "(theta[r] + gain[class[person[r]]] - ")
        + """
    gain[1] <- 0
    gain[2] ~ dnorm(0, 1) T(0, )
    share[1:2] ~ ddirch(c(2, 2))
    for (n in 1:N) { class[n] ~ dcat(share) }"""
    )
    fit = fit_of(TABLE, **own(template))
    assert list(fit.record["unavailable"]) == ["dic"]
    assert "line 17: class is discrete" in fit.record["unavailable"]["dic"]
    assert len(fit.p("chi_square")) == 1
    assert pd.read_csv(fit.folder / "scores.csv")["class"].between(1, 2).all()


def test_item_parameters_with_a_joint_prior(fit_of):
    template = """
    for (i in 1:I) { pair[i, 1:2] ~ dmnorm(centre, tau) }
    centre[1:2] ~ dmnorm(c(0, 0), unit)
    tau[1:2, 1:2] ~ dwish(unit, 4)
    for (j in 1:2) { for (k in 1:2) { unit[j, k] <- equals(j, k) } }
    for (r in 1:R) { y[r] ~ dbern(ilogit(exp(pair[item[r], 1]) * theta[r] - pair[item[r], 2])) }"""
    fit = fit_of(TABLE, **own(template))
    assert {"pair[A06,2]", "centre[1]", "tau[1,2]"} < set(fit.estimates.index)
    assert fit.record["engine"]["deviance_error"] < 1e-9


def test_other_data_in_the_model_stay_out_of_the_deviance(fit_of):
    template = (
        TWO_PL
        + """#: person column: ses (number)
    link ~ dnorm(0, 1)
    for (n in 1:N) { ses[n] ~ dnorm(link * theta1[n, 1], 1) T(-9, ) }"""
    )
    fit, usual = fit_of(TABLE, **own(template)), fit_of(TABLE, sampling=BRIEF)
    assert fit.record["engine"]["deviance_error"] < 1e-9
    # The 100 values of ses would add about 300.
    assert fit.record["dic"]["dbar"] == pytest.approx(usual.record["dic"]["dbar"], abs=40)


@pytest.mark.parametrize(
    ("template", "parts"),
    [
        (
            edited("logit(p[r]) <- ", "p[r] <- expit(", "]])\n  y", "]]))\n  y"),
            ["line 10", "expit"],
        ),
        (edited("dlnorm(0, 1)", "dlognorm(0, 1)"), ["line 6", "Unknown distribution: dlognorm"]),
        (edited("dlnorm(0, 1)", "dgen.gamma(2, 1)"), ["line 6", "Incorrect number of parameters"]),
        (
            edited("logit(p[r])", "p[r]"),
            ["line 11", "person 'P0001', item 'A0", "data.csv, line 2"],
        ),
        (
            edited("dbern(p[r])", "dbern(p[r] * (person[r] != 7))"),
            ["line 11", "person 'P0007', item 'A0", "is impossible at the start"],
        ),
        (
            edited("dbern(p[r])", "dbern(pt(p[r], 0, 1, 3) + (person[r] == 7 && item[r] == 3))"),
            ["line 11: JAGS stopped", "y of person 'P0007', item 'A03' (data.csv, line 8)"],
        ),
        (
            TWO_PL + "for (i in 1:I) { odd[i] ~ dgen.gamma(4.5 - i, 1, 1) }  #: report: odd",
            ["line 13: JAGS stopped", "odd of item 'A05'", "outside the range"],
        ),
    ],
    ids=range(7),
)
def test_a_failure_names_the_users_line_person_and_item(refusal_of, template, parts):
    message = refusal_of(TABLE, command="fit", **own(template))
    assert message.startswith("mine.bugs.j2, line")
    assert all(part in message for part in parts), message
