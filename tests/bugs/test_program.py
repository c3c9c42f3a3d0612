import numpy as np
import pytest
from scipy import stats

from mhirt_cli.bugs.functions import FUNCTIONS
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.syntax import BugsError
from mhirt_cli.engines.jags.console import JagsConsole
from mhirt_cli.engines.jags.job import JagsJob


def program(text, **data):
    return Program(parse(text), {name: np.asarray(v, dtype=float) for name, v in data.items()})


def test_ragged_recursive_loops_in_any_order():
    text = """for (i in 1:2) {
        last[i] <- max(total[i, 1:K[i]])
        for (k in 2:K[i]) { total[i, k] <- total[i, k - 1] + k }
        total[i, 1] <- i
    }"""
    values = program(text, K=[3, 1]).evaluate({}, ["last"])
    np.testing.assert_array_equal(values["total"], [[1, 3, 6], [2, np.nan, np.nan]])
    assert values["last"].tolist() == [6, 2]


def test_every_function_agrees_with_jags():
    calls = [
        f"{f}(x[1])"
        for f in ["abs", "cosh", "exp", "icloglog", "ilogit", "log", "logit", "phi", "probit"]
    ]
    calls += ["sqrt(x[1])", "step(x[2])", "-x[1]", "ifelse(x[2] > 0, 1, 2)", "inprod(x, x)"]
    calls += [f"{f}(x)" for f in ("max", "min", "mean", "prod", "sum")]
    calls += [f"{f}(x[1], x[2])" for f in ("equals", "pow")]
    calls += [
        f"x[1] {op} x[2]"
        for op in ["+", "-", "*", "/", "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||"]
    ]
    calls += ["inprod(sort(x), 1:3)", "sum(inverse(m))"]
    assert all(any(name in call for call in calls) for name in FUNCTIONS)
    lines = [f"z[{k}] <- {call}" for k, call in enumerate(calls, 1)]
    text = "model {\n" + "\n".join(lines) + "\n}"
    data = {"x": np.array([0.3, -2, 1.5]), "m": np.array([[2.0, 1], [1, 3]])}
    theirs = JagsConsole(JagsJob(text, data, {}, 1)).state(["z"])["z"]
    np.testing.assert_allclose(program(text, **data).evaluate({}, ["z"])["z"], theirs)


@pytest.mark.parametrize(
    "law",
    [
        "dnorm(1, 4)",
        "dnorm(1, 4) T(0.5, 1.2)",
        "dlnorm(0.5, 4)",
        "dbeta(5, 17)",
        "dgamma(2, 3)",
        "dexp(3)",
        "dt(1, 4, 3)",
        "dunif(-1, 3)",
        "dbern(0.3)",
        "dcat(1:3)",
        "dordered.logit(0.7, 0:1)",
        "dordered.probit(0.7, 0:1)",
    ],
)
def test_draws_follow_the_same_distribution_as_in_jags(law):
    text = f"model {{ for (n in 1:3000) {{ x[n] ~ {law} }} }}"
    theirs = JagsConsole(JagsJob(text, {}, {}, 1)).trace(["x"], 1)["x"].ravel()
    ours = program(text).evaluate({}, ["x"], np.random.default_rng(1))["x"]
    assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 0.001


def test_multivariate_normal_takes_a_precision():
    text = "for (n in 1:20000) { x[n, 1:2] ~ dmnorm(mu, precision) }"
    model = program(text, mu=[1, -1], precision=np.linalg.inv([[1, 0.6], [0.6, 2]]))
    x = model.evaluate({}, ["x"], np.random.default_rng(1))["x"]
    # Four standard errors of the noisiest entry, 2 * sqrt(2 / 20000).
    np.testing.assert_allclose(np.cov(x.T), [[1, 0.6], [0.6, 2]], atol=0.08)


def test_a_rare_ordered_category_keeps_its_digits():
    table = program("y[1] ~ dordered.probit(-10, 0:1)", y=[1]).probabilities("y", {})
    np.testing.assert_allclose(
        table[0, 1:], [stats.norm.sf(10) - stats.norm.sf(11), stats.norm.sf(11)]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a <- 1\nb <- mexp(a)", "line 2: the function mexp"),
        ("a <- b\nb <- a", "depends on itself"),
        ("a[2] <- 1\nb <- a[1]", "never defined"),
        ("a[1] <- 1\nb <- a[0]", "out of range"),
        ("a <- c", "c is not defined"),
    ],
)
def test_what_cannot_be_evaluated_is_named(text, message):
    with pytest.raises(BugsError, match=message):
        program(text)
