"""Tuned JAGS and the native engine, against model.bug itself in JAGS."""

from dataclasses import replace

import numpy as np
from arviz_stats.base import array_stats
from scipy.stats import rankdata

from mhirt_cli.bugs.syntax import Draw
from mhirt_cli.engines.driver import empty_latent_record
from mhirt_cli.engines.jags.console import JagsConsole
from mhirt_cli.engines.jags.tuning import Tuning, plain_job
from mhirt_cli.engines.native.chain import NativeChain
from mhirt_cli.engines.native.plan import Plan
from mhirt_cli.engines.native.reference import by_reference
from mhirt_cli.engines.worker import Task, Worker
from mhirt_cli.model.catalogue import item_models
from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.starts import make_start
from mhirt_cli.run.checkpoints import ChainRecord
from mhirt_cli.run.draws import LatentRecord
from tests.simulation import BINARY, ORDERED, simulate
from tests.structures import CASES

# With up to 200 comparisons, a z of 4.5 has a chance of about 1 in 700.
LIMIT = 4.5

ON_TRAITS = [name for name in item_models() if name != "dina"]
"""The item models whose responses depend on the traits directly."""

_TRAITS = {t: {"items": f"{t.upper()}*"} for t in "abc"}
_SCHOOL = {"id": "school", "covariates": ["private"]}
_LEVELS = {"covariates": ["ses"], "clusters": {"school": _SCHOOL}}
_ITEMS = {
    "items.csv": "item,feature,testlet,rater,position\n"
    + "".join(f"{t}0{i},{i * i},{t},{i % 2},{i}\n" for t in "ABCDE" for i in (1, 2, 3))
}
FIRM_PRIORS = {
    "effect": {"normal": {"mean": 0.5, "sd": 0.5}},
    "cov": {"half_t": {"df": 8}},
    "slope": {"lognormal": {"mean": 0.2, "sd": 0.5}},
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
    if isinstance(structure, str):
        structure = STRUCTURES.get(structure) or CASES[structure].spec
    loadings = dict.fromkeys(sorted({*"abc", *structure["traits"]} & {*"abcde"}), 0.8)
    design = {"items": 3, "clusters": 6, "size": 4, "variance": 0.5, "categories": 3, "spread": 1}
    table = simulate(simulated, 1, loadings, slope=1.5, **design).table
    table["class"] = np.arange(len(table)) // 2
    priors = dict(FIRM_PRIORS)
    if item_model == "nominal":
        del priors["slope"]
    spec |= {"data": {"item_table": "items.csv"}, "files": _ITEMS | spec.get("files", {})}
    return model_of(table, item_model=item_model, **{"priors": priors} | structure | spec)


def steered_table(item_model):
    """Just enough responses for the native engine to steer by histograms."""
    return simulate(item_model, 1, items=8, clusters=30, size=20, categories=3).table


def largest_disagreement(model, form, iterations, spoil=lambda text: text):
    """A tuned form against model.bug, both in JAGS."""
    tuned = tuned_draws(model, form, iterations, spoil)
    return largest_z(model, plain_draws(model, iterations), tuned)


def tuned_draws(model, form, iterations, spoil=lambda text: text, burn_in=1000):
    guess = make_guess(model)
    start = make_start(model, guess, np.random.default_rng(1))
    tuning = Tuning(model, guess, form)
    tuning.source = replace(tuning.source, text=spoil(tuning.source.text))
    return _jags_draws(model, tuning.job(start, 2), iterations, burn_in)


def plain_draws(model, iterations):
    start = make_start(model, make_guess(model), np.random.default_rng(1))
    # model.bug drifts so slowly that a run of the same length understates its own error.
    draws = _jags_draws(model, plain_job(model, start, 1), 4 * iterations)
    return {name: values[..., ::4] for name, values in draws.items()}


def prior_draws(model, form, iterations):
    """Without the responses, from model.bug if `form` is None."""
    guess = make_guess(model)
    start = make_start(model, guess, np.random.default_rng(1))
    job = Tuning(model, guess, form).job(start, 2) if form else plain_job(model, start, 1)
    data = {name: own for name, own in job.data.items() if name not in model.evaluator.outcomes}
    return _jags_draws(model, replace(job, data=data), iterations, 100)


def native_worker(model, burn_in, seed=2, spoil=lambda state: state):
    guess, rng = make_guess(model), np.random.default_rng(seed)
    record = ChainRecord(empty_latent_record(model))
    chain = NativeChain(Plan(model, guess), make_start(model, guess, rng), rng, record, burn_in)
    chain.state = by_reference(spoil(chain.state._replace()))
    return Worker(Task(lambda: chain, record, burn_in, lambda _: None), lambda _: None)


def native_steps(worker, iterations):
    """Yields the chain and the traces after each single draw."""
    worker.warm_up()
    latent = LatentRecord(1, [])
    return ((worker.chain, worker.chain.sample(1, latent)) for _ in range(iterations))


def native_draws(model, iterations, spoil=lambda state: state):
    worker = native_worker(model, 300, spoil=spoil)
    assert worker.warm_up()["deviance_error"] < 1e-10
    draws = [chain.values(model.program.unknowns) for chain, _ in native_steps(worker, iterations)]
    return {name: np.stack([draw[name] for draw in draws], axis=-1) for name in draws[0]}


def largest_z(model, *samples):
    """In Monte Carlo errors, over the means and spreads of all unknowns but most persons."""
    return largest_z_of_rows(*(_rows(model, sample) for sample in samples))


def largest_z_of_rows(first, second):
    iterations = first.shape[1]
    # Ranks among both samples have no heavy tails, so their Monte Carlo errors can be trusted.
    ranks = rankdata(np.hstack([first, second]), axis=1) / (2 * iterations) - 0.5
    statistics = np.vstack([ranks, np.abs(ranks)]).reshape(-1, 2, 1, iterations)
    means, errors = statistics.mean(axis=(2, 3)), array_stats.mcse(statistics)
    largest = np.max(np.abs(means[:, 0] - means[:, 1]) / np.hypot(*errors.T))
    print(f"largest z {largest:.1f} of {len(means)}")
    return largest


def _jags_draws(model, job, iterations, burn_in=1000):
    console = JagsConsole(job)
    console.update(burn_in)
    console.stop_adapting()
    return console.trace(model.program.unknowns, iterations)


def _rows(model, sample):
    rows = []
    for name, values in sorted(sample.items()):
        # Sorted steps stand in for their raw values, whose order is arbitrary.
        values = np.sort(values, axis=1) if f"sort({name}" in model.evaluator.text else values
        random = model.program.defined_cells(name, Draw).ravel()
        rows.append(values.reshape(-1, values.shape[-1])[random][:12])
    return np.vstack(rows)
