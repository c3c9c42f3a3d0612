import numpy as np
import pytest
from scipy import stats

from mhirt_cli.bugs.functions import FUNCTIONS
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.syntax import BugsError, Unsupported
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
    calls += [
        f"{f}(x[1])"
        for f in "arccos arcsin arctan cos sin sinh tan tanh cloglog logfact loggam".split()
    ]
    calls += ["sqrt(x[1])", "step(x[2])", "-x[1]", "ifelse(x[2] > 0, 1, 2)", "inprod(x, x)"]
    calls += ["round(-2.5)", "trunc(-2.7)", "plogis(x[1], 1, 2)", "pnorm(x[1], 1, 4)", "sd(x)"]
    calls += ["length(x)", "sum(c(x, 2))", "x %*% x", "sum(t(m[1:2, 1:2]) %*% x[1:2] * 1:2)"]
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
        "dchisqr(3)",
        "ddexp(1, 2)",
        "dlogis(1, 2)",
        "dweib(2, 3)",
        "dbern(0.3)",
        "dbin(0.3, 4)",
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
        ("a <- 1\nb <- exp(a, a)", "line 2: the number or the sizes of the arguments"),
        ("a[1:2] <- 1:2\nb[1] <- a", r"b\[1\] is 1 value.*gives 2"),
        ("for (i in 1:2) { a <- i }", "a is defined more than once"),
        ("a <- b\nb <- a", "depends on itself"),
        ("a[2] <- 1\nb <- a[1]", "never defined"),
        ("a[1] <- 1\nb <- a[0]", "out of range"),
        ("a <- c", "c is not defined"),
    ],
)
def test_what_cannot_be_evaluated_is_named(text, message):
    with pytest.raises(BugsError, match=message):
        program(text)


def test_an_unknown_function_blocks_only_what_needs_it():
    model = program("a <- 2\nb <- mexp(a)\nc <- b + 1\nd <- a + 1")
    assert model.evaluate({}, ["d"])["d"] == 3
    assert model.blocked() == {"b", "c"}
    with pytest.raises(Unsupported, match=r"line 2: mhirt cannot evaluate mexp"):
        model.evaluate({}, ["c"])


def test_whole_vectors_and_sizes_that_the_model_computes():
    text = """centred <- raw - mean(raw)
        last <- length(x) - 1
        for (k in 1:last) { raw[k] <- x[k + 1] }"""
    assert program(text, x=[9, 1, 5]).evaluate({}, ["centred"])["centred"].tolist() == [-2, 2]


def test_an_index_that_is_itself_random():
    text = """for (n in 1:3) {
        class[n] ~ dcat(1:2)
        picked[n, 1:2] <- b[class[n], 1:2]
        from_data[n] <- x[n, class[n]]
    }
    for (c in 1:2) { for (k in 1:2) { b[c, k] <- 10 * c + k } }"""
    model = program(text, x=[[1, 2], [3, 4], [5, 6]])
    values = model.evaluate({"class": np.array([2.0, 1, 2])}, ["picked", "from_data"])
    assert values["picked"].tolist() == [[21, 22], [11, 12], [21, 22]]
    assert values["from_data"].tolist() == [2, 3, 6]


@pytest.mark.parametrize("law", ["x[n, 1:2, 1:2] ~ dwish(m, 4)", "x[n, 1:2] ~ ddirch(m[2, ])"])
def test_matrix_and_simplex_draws_follow_jags(law):
    text, data = f"model {{ for (n in 1:2000) {{ {law} }} }}", {"m": np.array([[2.0, 1], [1, 3]])}
    theirs = JagsConsole(JagsJob(text, data, {}, 1)).trace(["x"], 1)["x"].reshape(2000, -1)
    ours = program(text, **data).evaluate({}, ["x"], np.random.default_rng(1))["x"]
    assert stats.ks_2samp(ours.reshape(2000, -1), theirs).pvalue.min() > 0.001


@pytest.mark.parametrize(
    ("law", "typical"),
    [
        ("dnorm(0, 1e-6)", 0),
        ("dnorm(5, 100)", 4.8),
        ("dgamma(0.001, 0.001)", 1),
        ("dunif(0, 100)", 1),
        ("dnorm(0, 1) T(0, )", 1),
        ("dbeta(1, 3)", 0.25),
    ],
)
def test_a_vague_prior_has_an_ordinary_typical_value(law, typical):
    value = program(f"x ~ {law}").choose({}, ["x"], lambda name, cells, law: law.typical())["x"]
    assert value == pytest.approx(typical)
