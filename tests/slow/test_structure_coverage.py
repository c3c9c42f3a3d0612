"""Whether the further structures' 95% intervals hold the values that the data were drawn with."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from mhirt_cli.model.parameters import reported_parameters
from tests.engines.agreement import native_worker, tuned_draws
from tests.structures import CASES, NATIVE, World

pytestmark = pytest.mark.slow
_ITEM_MODELS = {"factor": "gpcm", "levels": "grm", "predictor": "1pl", "dif_anchors": "2pno"}


def intervals(model, traces, truth):
    draws = {p.name: p.draws.ravel() for p in reported_parameters(model, traces)}
    rows = {name: np.quantile(draws[name], [0.025, 0.5, 0.975]) - truth[name] for name in truth}
    return pd.DataFrame(rows, ["lower", "median", "upper"]).T


def assert_nominal(replications):
    """Each parameter by a binomial test, and all together within three Monte Carlo errors."""
    table = pd.concat(replications, keys=range(count := len(replications)))
    covered = ((table["lower"] < 0) & (table["upper"] > 0)).unstack()
    errors = table["median"].unstack()
    summary = {"coverage": covered.mean(), "bias": errors.mean(), "sd": errors.std()}
    print(pd.DataFrame(summary).round(3).to_string(), f"\npooled {covered.mean(axis=None):.3f}")
    assert stats.binom.cdf(covered.sum().min(), count, 0.95) > 0.001
    error = max(covered.mean(axis=1).std() / count**0.5, (0.95 * 0.05 / covered.size) ** 0.5)
    assert covered.mean(axis=None) == pytest.approx(0.95, abs=3 * error)


@pytest.mark.parametrize("name", NATIVE)
def test_on_the_native_engine(model_of, name):
    case, item_model, found = CASES[name], _ITEM_MODELS.get(name, "2pl"), []
    for seed in range(100):
        if name == "dif_shrinkage":
            # Shrunken intervals cover on average over their prior: small values more often than
            # 95%, and middling ones less often.
            sizes = 0.1 * np.random.default_rng([seed, 1]).standard_t(2, 8)
            case = replace(case, dif={f"A{i:02}": size for i, size in enumerate(sizes, 1)})
        table, truth = case.simulate(seed, item_model, items=6 + 2 * bool(case.dif))
        model = model_of(table, item_model=item_model, **case.spec)
        found.append(intervals(model, native_traces(model, seed, 800), truth))
    assert_nominal(found)


def native_traces(model, seed, iterations):
    traces = native_worker(model, 100, seed).draws(0, iterations)
    return {name: own[None] for name, own in traces.items()}


def jags_traces(model, iterations):
    draws = tuned_draws(model, "centred", iterations, burn_in=250)
    traces = {name: np.moveaxis(own, -1, 0)[None] for name, own in draws.items()}
    derived = [
        *model.present("cor", "Sigma"),
        *(q.variable for q in model.quantities if q.random != q.variable),
    ]
    each = [
        model.program.evaluate({name: own[0, k] for name, own in traces.items()}, derived)
        for k in range(iterations)
    ]
    return traces | {name: np.array([[own[name] for own in each]]) for name in derived}


@pytest.mark.parametrize("name", ["varying", "products"])
def test_on_jags(model_of, name):
    case, found = CASES[name], []
    for seed in range(10):
        table, truth = case.simulate(seed, "1pl", schools=30, pupils=10, items=5, slope=2.5)
        model = model_of(table, item_model="1pl", **case.spec)
        found.append(intervals(model, jags_traces(model, 2500), truth))
    assert_nominal(found)


def test_dina(model_of):
    q = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1]] * 2 + [[1, 1, 0], [0, 1, 1], [1, 1, 1]])
    items, attributes, found = [f"A{i}" for i in range(len(q))], [*"xyz"], []
    text = pd.DataFrame(q, pd.Index(items, name="item"), attributes).to_csv()
    spec = {
        "item_model": "dina",
        "files": {"q.csv": text},
        "clusters": {"school": {"id": "school"}},
    }
    spec["data"] = {"item_table": "q.csv", "columns": {"attribute": attributes}}
    for seed in range(100):
        w, places = World(seed, 30, 10), np.array([-0.6, 0, 0.5])
        theta = w.plus_schools({"a": w.normal()}, 0.5)["a"]
        mastery = w.rng.random((w.count, 3)) < expit(1.8 * (theta[:, None] - places))
        guess, slip = w.rng.uniform(0.08, 0.25, (2, len(q)))
        right = w.rng.random((w.count, len(q))) < np.where(
            mastery @ q.T == q.sum(1), 1 - slip, guess
        )
        for family, labels, values in [
            ("guess", items, guess),
            ("slip", items, slip),
            ("attribute_slope", attributes, [1.8] * 3),
            ("attribute_difficulty", attributes, places),
        ]:
            w.truth |= {f"{family}[{label}]": x for label, x in zip(labels, values, strict=True)}
        model = model_of(w.table.join(pd.DataFrame(right * 1, columns=items)), **spec)
        found.append(intervals(model, native_traces(model, seed, 2500), w.truth))
    assert_nominal(found)
