"""The tuned form of a model against model.bug itself, both in JAGS."""

from dataclasses import replace

import numpy as np
from arviz_stats.base import array_stats

from mhirt_cli.engines.jags.console import JagsConsole
from mhirt_cli.engines.jags.tuning import Tuning, plain_job
from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.starts import make_start
from tests.simulation import BINARY, ORDERED, simulate

# With up to 200 comparisons, a z of 4.5 has a chance of about 1 in 700.
LIMIT = 4.5

_TRAITS = {t: {"items": f"{t.upper()}*"} for t in "abc"}
_SCHOOL = {"id": "school", "covariates": ["private"]}
_LEVELS = {"covariates": ["ses"], "clusters": {"school": _SCHOOL}}
_ITEMS = {
    "items.csv": "item,feature,testlet,rater,position\n"
    + "".join(f"{t}0{i},{i * i},{t},{i % 2},{i}\n" for t in "ABC" for i in (1, 2, 3))
}
STRUCTURES = {
    "one": {"traits": {"a": _TRAITS["a"]}},
    "one_multilevel": {"traits": {"a": _TRAITS["a"]}} | _LEVELS,
    "correlated_multilevel": {"traits": _TRAITS} | _LEVELS,
    "higher_multilevel": {"traits": _TRAITS | {"g": {"governs": list("abc")}}} | _LEVELS,
    "pair": {
        "traits": {"a": _TRAITS["a"], "b": _TRAITS["b"], "g": {"governs": ["a", "b"]}},
        "clusters": {"school": _SCHOOL | {"covariance": "none"}},
    },
}


def tiny_model(model_of, item_model, structure, **spec):
    """So few responses that the priors matter, and with them any Jacobian."""
    simulated = item_model if item_model in BINARY + ORDERED else "2pl"
    if item_model in ("facets", "hcm", "nominal"):
        simulated = "gpcm"
    loadings = dict.fromkeys("abc", 0.8)
    design = {"items": 3, "clusters": 6, "size": 4, "variance": 0.5, "categories": 3, "spread": 1}
    table = simulate(simulated, 1, loadings, slope=1.5, **design).table
    priors = {"effect": {"normal": {"mean": 0.5, "sd": 0.5}}, "cov": {"half_t": {"df": 8}}}
    if item_model != "nominal":
        priors["slope"] = {"lognormal": {"mean": 0.2, "sd": 0.5}}
    spec |= {"data": {"item_table": "items.csv"}, "files": _ITEMS | spec.get("files", {})}
    return model_of(
        table, item_model=item_model, **{"priors": priors} | STRUCTURES[structure] | spec
    )


def largest_disagreement(model, form, iterations, spoil=lambda text: text):
    """In Monte Carlo errors, over the means and spreads of all unknowns but most persons."""
    guess = make_guess(model)
    start = make_start(model, guess, np.random.default_rng(1))
    plain = plain_job(model, start, 1)
    tuning = Tuning(model, guess, form)
    tuning.source = replace(tuning.source, text=spoil(tuning.source.text))
    # model.bug drifts so slowly that a run of the same length understates its own error.
    first = _draws(model, plain, 4 * iterations)[:, ::4]
    second = _draws(model, tuning.job(start, 2), iterations)
    # Ranks among both samples have no heavy tails, so their Monte Carlo errors can be trusted.
    ranks = np.hstack([first, second]).argsort(axis=1).argsort(axis=1) / (2 * iterations) - 0.5
    statistics = np.vstack([ranks, np.abs(ranks)]).reshape(-1, 2, 1, iterations)
    means, errors = statistics.mean(axis=(2, 3)), array_stats.mcse(statistics)
    largest = np.max(np.abs(means[:, 0] - means[:, 1]) / np.hypot(*errors.T))
    print(f"largest z {largest:.1f} of {len(means)}")
    return largest


def _draws(model, job, iterations):
    console = JagsConsole(job)
    console.update(1000)
    console.stop_adapting()
    # Sorted steps stand in for their raw values, whose order is arbitrary.
    names = model.program.unknowns
    traces = console.trace(names, iterations)
    traces |= {n: np.sort(traces[n], axis=1) for n in names if f"sort({n}" in model.evaluator.text}
    rows = np.vstack([traces[name].reshape(-1, iterations)[:12] for name in names])
    return rows[~np.isnan(rows[:, 0])]
