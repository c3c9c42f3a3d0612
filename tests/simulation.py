"""Simulated data from textbook formulas, sharing no code with mhirt."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, softmax

BINARY = ["1pl", "2pl", "3pl", "2pno"]
ORDERED = ["pcm", "gpcm", "rsm", "grm", "grm_ogive"]


def probabilities(model, theta, slope, locations, guessing=0.0):
    """Persons by categories, for one item with one location per boundary."""
    z = slope * (theta[:, None] - np.atleast_1d(locations))
    if model in ("pcm", "gpcm", "rsm"):
        return softmax(np.column_stack([np.zeros(len(theta)), z.cumsum(axis=1)]), axis=1)
    above = guessing + (1 - guessing) * (ndtr(z) if model in ("2pno", "grm_ogive") else expit(z))
    return -np.diff(np.column_stack([np.ones(len(theta)), above, np.zeros(len(theta))]), axis=1)


@dataclass
class Simulated:
    table: pd.DataFrame
    truth: dict
    """By the names in estimates.csv, for traits named as the keys of `loadings`."""
    theta: np.ndarray


def simulate(
    model,
    seed,
    loadings=None,
    items=6,
    clusters=20,
    size=10,
    variance=0.0,
    correlation=0.6,
    categories=4,
    effects=None,
    answered=None,
    slope=1.0,
    spread=2.0,
    within=None,
):
    """Huang and Wang's (2014) design. Items are named after their trait's initial: A01, A02..."""
    rng = np.random.default_rng(seed)
    loadings = loadings or {"a": 0.0}
    traits, weights = list(loadings), np.array(list(loadings.values()))
    count, persons = len(traits), clusters * size
    school = np.repeat(np.arange(clusters), size)
    table = pd.DataFrame({"pupil": [f"P{n + 1:04}" for n in range(persons)]})
    table["school"] = [f"S{g + 1:02}" for g in school]
    table["female"] = rng.integers(0, 2, persons)
    table["ses"] = (rng.normal(0, 0.5, clusters)[school] + rng.normal(0, 1, persons)).round(2)
    table["private"] = rng.permutation(np.arange(clusters) % 2)[school]

    between = variance * (correlation + (1 - correlation) * np.eye(count))
    if within is None:
        within = np.outer(weights, weights) + np.diag(1 - weights**2)
    theta = rng.standard_normal((persons, count)) @ np.linalg.cholesky(within).T
    if variance:
        theta += (rng.standard_normal((clusters, count)) @ np.linalg.cholesky(between).T)[school]
    truth = {}
    for name, effect in (effects or {}).items():
        theta += effect * (table[name] - table[name].mean()).to_numpy()[:, None]
        truth |= {f"effect[{trait},{name}]": effect for trait in traits}
    for v, trait in enumerate(traits):
        truth[f"loading[{trait},overall]"] = weights[v]
        truth |= {f"cov[school,{trait},{traits[w]}]": between[v, w] for w in range(v, count)}
        scores = responses(model, trait, theta[:, v], truth, rng, items, slope, categories, spread)
        if answered:
            # Rotated booklets: each person meets a run of `answered` items.
            first = rng.integers(0, items // (answered // 2), persons) * (answered // 2)
            scores = scores.where((np.arange(items) - first[:, None]) % items < answered)
        table = table.join(scores.astype("Int64"))
    return Simulated(table, truth, theta)


def responses(model, trait, theta, truth, rng, items, slope, categories=3, spread=1.2, dif=None):
    """Adds the items' values to `truth`. `dif` says how much harder an item is for each person."""
    columns, typical_slope = {}, slope
    offsets = np.linspace(-1, 1, categories - 1)
    for i in range(items):
        name = f"{trait[0].upper()}{i + 1:02}"
        common = model in ("1pl", "pcm", "rsm")
        slope = typical_slope * (1 if common else max(rng.normal(1, 0.25), 0.3))
        guessing = rng.uniform(0, 0.3) if model == "3pl" else 0
        truth[f"slope[{trait if common else name}]"] = slope
        truth[f"guessing[{name}]"] = guessing
        if model in BINARY:
            locations = truth[f"difficulty[{name}]"] = rng.uniform(-spread, spread)
        else:
            if model in ("pcm", "gpcm"):
                locations = np.sort(rng.uniform(-1.25 * spread, 1.25 * spread, categories - 1))
            else:
                truth[f"difficulty[{name}]"] = rng.uniform(-0.75 * spread, 0.75 * spread)
                locations = truth[f"difficulty[{name}]"] + offsets
            truth |= {f"step[{name},{k + 1}]": step for k, step in enumerate(locations)}
            truth |= {f"threshold[{trait},{k + 1}]": offset for k, offset in enumerate(offsets)}
        own = theta - (dif or {}).get(name, 0)
        cumulative = probabilities(model, own, slope, locations, guessing).cumsum(axis=1)
        columns[name] = (cumulative[:, :-1] < rng.random((len(theta), 1))).sum(axis=1)
    return pd.DataFrame(columns)
