"""A higher-order model with clusters in NumPyro: mhirt's posterior, written by hand for NUTS.

It has what makes NUTS fast here: single precision, dense booklets, non-centred persons with the
second-order trait integrated out, cluster effects split into their mean and a zero-sum rest, and
items in slope-intercept form, measured from that mean.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import log_sigmoid, logsumexp, sigmoid
from jax.scipy.linalg import solve_triangular
from scipy.linalg import helmert

from mhirt_cli.arrays import Values
from mhirt_cli.model.build import Model

type Arrays = dict[str, Any]


class Posterior:
    def __init__(self, model: Model, centred_clusters: bool) -> None:
        (block,), responses, clusters = model.blocks, model.responses, model.dataset.clusters
        assert clusters
        self.kind, self.centred, self.priors = (
            block.model,
            centred_clusters,
            model.structure.spec.priors,
        )
        self.anchor, self.trait = model.sketch.anchors[0], responses.trait_of_item
        self.steps = int(responses.categories_of_item.max()) - 1
        self.persons, self.traits = responses.shape
        self.basis = jnp.asarray(helmert(len(clusters)).T)
        scores = np.full((self.persons, len(self.trait)), -1)
        scores[responses.person, responses.item] = responses.score
        order, self.booklets = _booklets(scores)
        self.cluster = clusters.of_person[order]
        self.covariates = jnp.asarray(model.dataset.covariates_per_person()[order])

    def start(self, rng: np.random.Generator) -> Arrays:
        items, traits = len(self.trait), self.traits
        shapes = {
            "persons": (traits, self.persons),
            "clusters": (self.basis.shape[1], traits),
            "mean": (traits,),
            "root": (traits * (traits + 1) // 2,),
            "effect": (self.covariates.shape[1], traits),
            "loading": (traits,),
            "mean_location": (traits * (not self.priors.paper),),
            "log_spread": (traits * (not self.priors.paper),),
            "log_slope": (items,),
            "intercept": (items, self.steps),
            "guessing": (items * (self.kind == "3pl"),),
        }
        values = {name: 0.1 * rng.standard_normal(shape) for name, shape in shapes.items()}
        values["loading"] += 1.5
        values["guessing"] -= 1.5
        return {name: jnp.asarray(value, jnp.float32) for name, value in values.items()}

    def parameters(self, free: Arrays) -> Arrays:
        """Under the names of model.bug, with what the density needs besides."""
        lower = jnp.where(jnp.arange(self.traits) == self.anchor, 0, -1)
        root = jnp.zeros((self.traits,) * 2).at[np.tril_indices(self.traits)].set(free["root"])
        log_diagonal = root.diagonal()
        root = jnp.tril(root, -1) + jnp.diag(jnp.exp(log_diagonal))
        slope, cuts = jnp.exp(free["log_slope"]), free["intercept"]
        if self.kind == "grm":
            cuts = jnp.cumsum(cuts.at[:, 1:].set(jnp.exp(cuts[:, 1:])), axis=1)
        locations = cuts / slope[:, None] + free["mean"][self.trait, None]
        return {
            "mean_location": 0 if self.priors.paper else free["mean_location"] + free["mean"],
            "sd_location": 2 if self.priors.paper else jnp.exp(free["log_spread"]),
            "loading": lower + (1 - lower) * sigmoid(free["loading"]),
            "Sigma": root @ root.T,
            "slope": slope,
            "step": locations,
            "difficulty": locations[:, 0],
            "guessing": sigmoid(free["guessing"]),
            "effect": free["effect"],
            "root": root,
            "log_diagonal": log_diagonal,
            "cuts": cuts,
        }

    def potential(self, free: Arrays) -> Any:
        p = self.parameters(free)
        rest = free["clusters"] if self.centred else free["clusters"] @ p["root"].T
        within = jnp.outer(p["loading"], p["loading"]) + jnp.diag(1 - p["loading"] ** 2)
        theta = jnp.linalg.cholesky(within) @ free["persons"]
        theta += ((self.basis @ rest)[self.cluster] + self.covariates @ p["effect"]).T
        density = self._log_prior(free, p)
        for persons, items, scores in self.booklets:
            eta = p["slope"][items, None] * theta[:, persons][self.trait[items]]
            guessing = p["guessing"][items, None] if self.kind == "3pl" else None
            each = _LOG_CHANCES[self.kind](eta, p["cuts"][items], guessing, np.maximum(scores, 0))
            density += jnp.where(scores >= 0, each, 0).sum() if scores.min() < 0 else each.sum()
        return -density

    def _log_prior(self, free: Arrays, p: Arrays) -> Any:
        size, groups, half_log = self.traits, self.basis.shape[0], p["log_diagonal"].sum()
        inverse_root = solve_triangular(p["root"], jnp.eye(size), lower=True)
        precision = (inverse_root**2).sum(axis=0)
        rest = free["clusters"] @ inverse_root.T if self.centred else free["clusters"]
        density = -0.5 * ((free["persons"] ** 2).sum() + (rest**2).sum())
        density -= 0.5 * groups * ((inverse_root @ free["mean"]) ** 2).sum()
        density -= half_log * (groups if self.centred else 1)
        density += (np.arange(size + 1, 1, -1) * p["log_diagonal"]).sum()
        if half_t := self.priors.cov.half_t:
            density -= (half_t.df + 2 * size) * half_log
            density -= (
                (half_t.df + size) / 2 * jnp.log(half_t.df * precision + half_t.scale**-2).sum()
            )
        else:
            density -= (2 * size + 1) * half_log + 0.5 * 0.1 * precision.sum()

        density += (_logit_jacobian(free["loading"]) - 0.05 * (p["loading"] - 0.5) ** 2).sum()
        centre, spread = (p[name] + jnp.zeros(size) for name in ("mean_location", "sd_location"))
        standard = (p["step"] - centre[self.trait, None]) / spread[self.trait, None]
        density -= (0.5 * standard**2 + jnp.log(spread)[self.trait, None]).sum()
        density -= 2 * (jnp.log1p(centre**2 / 12) + jnp.log(spread) + spread**-2).sum()
        density -= (p["effect"] ** 2).sum() / 8
        slope_precision = 0.25 if self.priors.paper else 4 if self.kind == "3pl" else 1
        log_slope = free["log_slope"]
        density -= (0.5 * slope_precision * log_slope**2 + self.steps * log_slope).sum()
        a, b = (1, 1) if self.priors.paper else (5, 17)
        density += (a * log_sigmoid(free["guessing"]) + b * log_sigmoid(-free["guessing"])).sum()
        return density + (free["intercept"][:, 1:].sum() if self.kind == "grm" else 0)


def sampler(
    model: Model, centred_clusters: bool, warm_up: int, rng: np.random.Generator
) -> Callable[[int], Values]:
    """Compiled and warmed up."""
    from numpyro.infer.hmc import hmc

    posterior = Posterior(model, centred_clusters)
    initialise, step = hmc(posterior.potential, algo="NUTS")
    key = jax.random.PRNGKey(int(rng.integers(2**31)))
    state = initialise(posterior.start(rng), num_warmup=warm_up, rng_key=key)
    step, report = jax.jit(step), jax.jit(posterior.parameters)
    on_persons = model.program.shapes.get("effect_W", (0,))[0]

    def sample(count: int) -> Values:
        nonlocal state
        draws = []
        for _ in range(count):
            state = step(state)
            draws.append(report(state.z))
        traces = {name: np.array([draw[name] for draw in draws], float) for name in draws[0]}
        effects = traces["effect"]
        return traces | {"effect_W": effects[:, :on_persons], "effect_Z": effects[:, on_persons:]}

    sample(warm_up)
    return sample


def _booklets(scores: Any) -> tuple[Any, list[tuple[slice, Any, Any]]]:
    """An order of the persons, and dense blocks of items by persons, with -1 in any gap."""
    answered, left, booklets = scores >= 0, np.arange(len(scores)), []
    order: list[int] = []
    while len(left):
        fullest = answered[left[answered[left].sum(axis=1).argmax()]]
        inside = ~(answered[left] & ~fullest).any(axis=1)
        persons, items = slice(len(order), len(order) + inside.sum()), np.flatnonzero(fullest)
        booklets.append((persons, items, scores[np.ix_(left[inside], items)].T))
        order, left = [*order, *left[inside]], left[~inside]
    return np.array(order), booklets


def _logit_jacobian(x: Any) -> Any:
    return log_sigmoid(x) + log_sigmoid(-x)


def _two_pl(eta: Any, cuts: Any, _: Any, y: Any) -> Any:
    return log_sigmoid((2.0 * y - 1) * (eta - cuts))


def _three_pl(eta: Any, cuts: Any, guessing: Any, y: Any) -> Any:
    return jnp.log(y * guessing + (1 - guessing) * sigmoid((2.0 * y - 1) * (eta - cuts)))


def _partial_credit(eta: Any, cuts: Any, _: Any, y: Any) -> Any:
    sums = jnp.pad(jnp.cumsum(cuts, axis=1), ((0, 0), (1, 0))).T[..., None]
    scores = np.arange(len(sums))[:, None, None]
    counts = (y == scores).sum(axis=2, keepdims=True)
    chosen = y * eta - (counts * sums).sum(axis=0) / y.shape[1]
    return chosen - logsumexp(scores * eta - sums, axis=0)


def _graded(eta: Any, cuts: Any, _: Any, y: Any) -> Any:
    edges = jnp.pad(cuts, ((0, 0), (1, 1)), constant_values=(-40, 40))
    marks = (y[..., None] == np.arange(edges.shape[1] - 1)).astype(np.float32)
    gaps = jnp.log1p(-jnp.exp(edges[:, :-1] - edges[:, 1:]))
    low, high, gap = (
        jnp.einsum("ink,ik->in", marks, x) for x in (edges[:, :-1], edges[:, 1:], gaps)
    )
    return log_sigmoid(eta - low) + log_sigmoid(high - eta) + gap


_LOG_CHANCES = {"2pl": _two_pl, "3pl": _three_pl, "gpcm": _partial_credit, "grm": _graded}
