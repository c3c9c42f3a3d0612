"""The structures beyond random intercepts: a spec of each, and data drawn from its equations as a
textbook writes them, sharing no code with mhirt."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tests.simulation import responses


class World:
    """Pupils in classes in schools. `size` multiplies the terms that a structure adds."""

    def __init__(self, seed, schools, pupils, size=1):
        self.rng, self.size, self.truth = np.random.default_rng(seed), size, {}
        self.count = count = schools * pupils
        self.school, self.room = np.arange(count) // pupils, np.arange(count) // (pupils // 2)
        self.table = pd.DataFrame({"school": self.school, "class": self.room})
        self.table["ses"] = self.rng.normal(3, 2, count).round(2)
        self.table["female"] = self.rng.permutation(np.arange(count) % 2)
        self.table["private"] = self.rng.permutation(np.arange(schools) % 2)[self.school]
        self.ses, self.female, self.private = (
            (self.table[name] - self.table[name].mean()).to_numpy()
            for name in ("ses", "female", "private")
        )

    def normal(self):
        return self.rng.standard_normal(self.count)

    def under(self, parent, name, **loadings):
        self.truth |= {f"loading[{child},{name}]": own for child, own in loadings.items()}
        return {
            c: own * parent + np.sqrt(1 - own**2) * self.normal() for c, own in loadings.items()
        }

    def by_cluster(self, level, labels, covariance, reported=lambda q, r: True):
        covariance, of_person = np.atleast_2d(covariance), self.table[level].to_numpy()
        for q, r in zip(*np.triu_indices(len(labels)), strict=True):
            if reported(q, r):
                self.truth[f"cov[{level},{labels[q]},{labels[r]}]"] = covariance[q, r]
        effects = self.rng.multivariate_normal(
            np.zeros(len(labels)), covariance, of_person.max() + 1
        )
        return effects[of_person].T

    def plus_schools(self, traits, variance=0.3):
        effects = self.by_cluster("school", list(traits), _alike(len(traits), variance))
        return {name: traits[name] + own for name, own in zip(traits, effects, strict=True)}


def _alike(count, variance):
    return variance * (0.5 + 0.5 * np.eye(count))


def _three(w):
    return w.under(w.normal(), "g", a=0.85, b=0.8, c=0.7)


def _slopes(w):
    covariance = np.array([[0.3, 0.03 * w.size], [0.03 * w.size, 0.03 * w.size]])
    intercept, slope = w.by_cluster("school", ["a", "a:ses"], covariance)
    w.truth |= {"effect[a,ses]": 0.2, "effect[a,private]": 0.4}
    w.truth["effect[a,ses:private]"] = crossed = -0.15 * w.size
    slope += 0.2 + crossed * w.private
    return {"a": intercept + 0.4 * w.private + slope * w.ses + w.normal()}


def _factor(w):
    loadings, xi = {"a": 0.7, "b": 0.5, "c": -0.4}, w.rng.normal(size=w.count)[w.school]
    w.truth |= {f"cluster_loading[school,{t}]": w.size * own for t, own in loadings.items()}
    return {t: own + w.size * loadings[t] * xi for t, own in _three(w).items()}


def _diagonal(w):
    traits, variances = _three(w), w.size * np.diag([0.4, 0.2])
    first, second = w.by_cluster("school", ["a", "b"], variances, lambda q, r: q == r)
    return traits | {"a": traits["a"] + first, "b": traits["b"] + second}


def _on_parent(w):
    traits, (school,) = _three(w), w.by_cluster("school", ["g"], 0.4)
    effects = w.size * np.array([0.25, 0.5, -0.4])
    names = ["effect[g,ses]", "effect[g,private]", "effect[c,female]"]
    w.truth |= dict(zip(names, effects, strict=True))
    shift = effects[0] * w.ses + effects[1] * w.private + school
    traits = {t: own + w.truth[f"loading[{t},g]"] * shift for t, own in traits.items()}
    return traits | {"c": traits["c"] + effects[2] * w.female}


def _levels(w):
    (room,), (school,) = w.by_cluster("class", "a", 0.3 * w.size), w.by_cluster("school", "a", 0.4)
    total = 1.4 + 0.3 * w.size
    w.truth |= {"icc[class,a]": 0.3 * w.size / total, "icc[school,a]": 0.4 / total}
    return {"a": room + school + w.normal()}


def _orders(w):
    upper = np.sqrt(0.6 if w.size else 1 - 1e-9)
    middle = w.under(w.normal(), "g", m=upper, n=upper)
    lower = w.under(middle["m"], "m", a=0.85, b=0.75) | w.under(middle["n"], "n", c=0.8, d=0.7)
    return w.plus_schools(lower)


def _two_parents(w):
    m = w.normal()
    w.truth["cor[m,n]"] = 0.4
    n = 0.4 * m + np.sqrt(1 - 0.4**2) * w.normal()
    return m, n, w.under(m, "m", a=0.85, b=0.8) | w.under(n, "n", c=0.85, d=0.8)


def _parents(w):
    (m, n, traits), second = _two_parents(w), 0.35 * w.size
    w.truth |= {"loading[e,m]": 0.55, "loading[e,n]": second}
    residual = 1 - 0.55**2 - second**2 - 2 * 0.4 * 0.55 * second
    return traits | {"e": 0.55 * m + second * n + np.sqrt(residual) * w.normal()}


def _predictor(w):
    path, (of_a, of_b) = -0.5 * w.size, w.by_cluster("school", "ab", _alike(2, 0.3))
    w.truth |= {"path[b,a]": path, "effect[a,ses]": 0.2, "effect[b,ses]": 0.1}
    a = of_a + 0.2 * w.ses + w.normal()
    return {"a": a, "b": path * a + of_b + 0.1 * w.ses + np.sqrt(1 - path**2) * w.normal()}


def _varying(w):
    g, covariance = w.normal(), np.diag([0.3, 0.3, 0.3, 0.15 * w.size])
    *intercepts, loading = w.by_cluster("school", [*"abc", "a:g"], covariance, lambda q, r: q == r)
    traits = w.under(g, "g", a=0.7, b=0.85, c=0.8)
    traits["a"] += loading * g
    return {t: traits[t] + own for t, own in zip(traits, intercepts, strict=True)}


def _products(w):
    (m, n, traits), square, product = _two_parents(w), 0.25 * w.size, -0.3 * w.size
    w.truth |= {"path[e,m]": 0.5, "path[e,m^2]": square, "path[e,m*n]": product}
    curved = square * (m**2 - 1) + product * (m * n - 0.4)
    variance = 2 * square**2 + (1 + 0.4**2) * product**2 + 4 * 0.4 * square * product
    return traits | {"e": 0.5 * m + curved + np.sqrt(1 - 0.5**2 - variance) * w.normal()}


def _groups(w):
    w.truth["effect[a,female]"] = 0.4
    return w.plus_schools({"a": 0.4 * w.female + w.normal()})


def measured(names, **more):
    return {t: {"items": f"{t.upper()}*"} | more.pop(t, {}) for t in names} | more


def parent(children):
    return {"governs": list(children), "anchor": children[0]}


@dataclass
class Case:
    draw: Callable
    spec: dict
    simpler: dict
    """What to change in the spec for the model without the new terms."""
    dif: dict = field(default_factory=dict)
    native: bool = True

    @property
    def without(self):
        return {key: value for key, value in (self.spec | self.simpler).items() if value}

    def simulate(self, seed, item_model="2pl", schools=60, pupils=12, size=1, **design):
        """The table, and the true values of the structure."""
        w, design = World(seed, schools, pupils, size), {"items": 8, "slope": 1.6} | design
        tables, self.items = [w.table], {}
        for name, theta in self.draw(w).items():
            dif = {item: size * own * w.female for item, own in self.dif.items()}
            tables.append(responses(item_model, name, theta, self.items, w.rng, dif=dif, **design))
        w.truth |= {f"dif[{item},female]": size * own for item, own in self.dif.items()}
        return pd.concat(tables, axis=1), w.truth


def _schools(**options):
    return {"clusters": {"school": {"id": "school"} | options}}


_ONE, _THREE = {"traits": measured("a")}, {"traits": measured("abc", g=parent("abc"))}
_APART = {"m": parent("ab"), "n": parent("cd")}
_SLOPE = {"covariates": "private", "random_slopes": {"ses": {"covariates": "private"}}}
_GROUPS = _ONE | _schools() | {"covariates": "female"}
_DIF = {"A01": 0, "A02": 0.7, "A03": -0.5}
CASES = {
    "slopes": Case(
        _slopes, _ONE | {"covariates": "ses"} | _schools(**_SLOPE), _schools(covariates="private")
    ),
    "factor": Case(_factor, _THREE | _schools(covariance="factor"), _schools(covariance="none")),
    "diagonal": Case(
        _diagonal,
        _THREE | _schools(covariance="diagonal", traits=["a", "b"]),
        _schools(covariance="none"),
    ),
    "on_parent": Case(
        _on_parent,
        _THREE
        | {"covariates": {"ses": {"traits": "g"}, "female": {"traits": "c"}}}
        | _schools(traits="g", covariates={"private": {"traits": "g"}}),
        {"covariates": []} | _schools(traits="g"),
    ),
    "levels": Case(
        _levels,
        _ONE | {"clusters": {"school": {"id": "school"}, "class": {"id": "class"}}},
        _schools(),
    ),
    "orders": Case(
        _orders,
        {"traits": measured("abcd", **_APART, g=parent("mn"))} | _schools(),
        {"traits": measured("abcd", g=parent("abcd"))},
    ),
    "parents": Case(
        _parents,
        {"traits": measured("abcde", m=parent("abe"), n=parent("cde"))},
        {"traits": measured("abcde", m=parent("abe"), n=parent("cd"))},
    ),
    "predictor": Case(
        _predictor,
        {"traits": measured("ab", b={"predictors": "a"}), "covariates": "ses"} | _schools(),
        {"traits": measured("ab")},
    ),
    "dif_anchors": Case(
        _groups, _GROUPS | {"dif": {"by": "female", "anchors": "A0[4-6]"}}, {"dif": None}, _DIF
    ),
    "dif_shrinkage": Case(_groups, _GROUPS | {"dif": {"by": "female"}}, {"dif": None}, _DIF),
    "varying": Case(
        _varying,
        _THREE | _schools(covariance="diagonal", random_slopes={"g": {"traits": "a"}}),
        _schools(covariance="diagonal"),
        native=False,
    ),
    "products": Case(
        _products,
        {"traits": measured("abcde", e={"predictors": ["m", "m^2", "m*n"]}, **_APART)},
        {"traits": measured("abcde", e={"predictors": "m"}, **_APART)},
        native=False,
    ),
}
NATIVE = [name for name, case in CASES.items() if case.native]

_SLOPES_ON_ALL = {"covariates": ["ses", "female"]}
COMBINED = {
    "factor_slopes_predictor": _SLOPES_ON_ALL
    | {"traits": measured("abc", c={"predictors": ["a", "b"]})}
    | _schools(covariance="factor", **_SLOPE),
    "levels_slopes_on_parent": _THREE
    | {"covariates": {"ses": {"traits": ["g", "a"]}}}
    | {
        "clusters": {
            "school": {"id": "school", "covariates": "private", "random_slopes": "ses"},
            "class": {"id": "class", "traits": ["b", "g"], "covariance": "diagonal"},
        }
    },
    "levels_factor_orders_dif": {"traits": measured("abcd", **_APART, g=parent("mn"))}
    | {"covariates": {"female": {"traits": ["m", "n"]}}, "dif": {"by": "female"}}
    | {
        "clusters": {
            "school": {"id": "school", "covariance": "factor"},
            "class": {"id": "class", "traits": ["m", "c"]},
        }
    },
    "parents_predictor_diagonal": {
        "traits": measured("abcde", m=parent("abe"), n=parent("cde") | {"predictors": "m"}),
        "covariates": {"ses": {"traits": ["m", "d"]}},
    }
    | _schools(covariance="diagonal", traits=["a", "e", "n"], random_slopes="ses"),
}
"""Every pair of the native engine's mechanisms meets in one of these."""
COMBINED_ON_JAGS = {
    "products_varying_levels": {
        "traits": measured("abcd", d={"predictors": ["g", "g^3"]}, g=parent("abc")),
        "covariates": {"ses": {"traits": "g"}, "female": {}},
        "dif": {"by": "female"},
        "clusters": {
            "school": {"id": "school", "covariance": "factor", "random_slopes": "g"},
            "class": {"id": "class", "traits": "a", "random_slopes": {"female": {"traits": "b"}}},
        },
    },
    "varying_upper": {"traits": measured("abcd", **_APART, g=parent("mn"))}
    | _schools(covariance="diagonal", traits="a", random_slopes={"g": {"traits": "m"}}),
    "all_varying": _THREE | _schools(covariance="diagonal", random_slopes="g"),
}
