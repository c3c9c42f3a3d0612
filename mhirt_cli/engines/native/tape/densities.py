"""BUGS distributions as graph nodes."""

import operator
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.engines.native.tape.functions import (
    Nodes,
    absolute,
    beta_cdf,
    equal,
    exp,
    less,
    log,
    log_gamma,
    phi,
    power,
    sigmoid,
    sqrt,
)
from mhirt_cli.engines.native.tape.graph import Node
from mhirt_cli.engines.native.tape.ops import Op

_FAR = 1e3
"""Stands for the infinite cuts at the two ends of a scale."""


def _normal(x: Node, mean: Node, precision: Node) -> Node:
    return 0.5 * (log(precision) - precision * power(x - mean, 2))


def _gamma(x: Node, shape: Node, rate: Node) -> Node:
    return shape * log(rate) - log_gamma(shape) + (shape - 1) * log(x) - rate * x + _above(x, 0)


def _above(x: Node, bound: Node | float) -> Node:
    """0 if so, or else -inf."""
    return log(less(x.graph.wrap(bound), x))


_LOG_DENSITIES: dict[str, Callable[..., Node]] = {
    "dbeta": lambda x, a, b: (
        (a - 1) * log(x)
        + (b - 1) * log(1 - x)
        + (log_gamma(a + b) - log_gamma(a) - log_gamma(b))
        + _above(x * (1 - x), 0)
    ),
    "dchisqr": lambda x, df: _gamma(x, df / 2, x.graph.wrap(0.5)),
    "ddexp": lambda x, mean, rate: log(rate) - rate * absolute(x - mean),
    "dexp": lambda x, rate: _gamma(x, x.graph.one, rate),
    "dgamma": _gamma,
    "dlnorm": lambda x, mean, precision: _normal(log(x), mean, precision) - log(x),
    "dlogis": lambda x, mean, rate: log(
        rate * sigmoid((x - mean) * rate) * sigmoid((mean - x) * rate)
    ),
    "dnorm": _normal,
    "dt": lambda x, mean, precision, df: (
        (log_gamma((df + 1) / 2) - log_gamma(df / 2) + 0.5 * log(precision / df))
        - (df + 1) / 2 * log(1 + precision * power(x - mean, 2) / df)
    ),
    "dunif": lambda x, lower, upper: _above(x, lower) + _above(upper, x) - log(upper - lower),
    "dweib": lambda x, shape, rate: (
        log(shape * rate) + (shape - 1) * log(x) - rate * power(x, shape) + _above(x, 0)
    ),
}
"""Up to a constant."""

_CDFS: dict[str, Callable[..., Node]] = {
    "dbeta": beta_cdf,
    "dexp": lambda x, rate: 1 - exp(-rate * x),
    "dlnorm": lambda x, mean, precision: phi((log(x) - mean) * sqrt(precision)),
    "dlogis": lambda x, mean, rate: sigmoid((x - mean) * rate),
    "dnorm": lambda x, mean, precision: phi((x - mean) * sqrt(precision)),
}


def log_density(law: str, x: Node, arguments: list[Nodes], lower: Node, upper: Node) -> Node:
    if law not in _LOG_DENSITIES:
        raise Unsupported(f"it has no {law}")
    parameters = [argument.item() for argument in arguments]
    density = _LOG_DENSITIES[law](x, *parameters)
    open_below, open_above = lower.equals(-np.inf), upper.equals(np.inf)
    if open_below and open_above:
        return density
    density += (0.0 if open_below else _above(x, lower)) + (0.0 if open_above else _above(upper, x))
    if all(node.constant for node in (*parameters, lower, upper)):
        return density
    if law not in _CDFS:
        raise Unsupported(f"it cannot truncate a {law} that depends on other unknowns")
    if law == "dnorm" and open_above:
        # The upper tail as a lower one, which keeps its digits.
        return density - log(_CDFS[law](-lower, -parameters[0], parameters[1]))
    below = 0.0 if open_below else _CDFS[law](lower, *parameters)
    return density - log((x.graph.one if open_above else _CDFS[law](upper, *parameters)) - below)


def support(law: str, arguments: list[Nodes], lower: Node, upper: Node) -> tuple[Any, Any]:
    """The bounds on an unknown, by lane, leaving out any that depend on other unknowns."""
    graph = lower.graph
    own = {"dbeta": [graph.zero, graph.one], "dunif": [part.item() for part in arguments]}
    low, high = own.get(law, (lower, upper))
    return (
        reduce(np.maximum, (node.value for node in (low, lower) if node.constant), -np.inf),
        reduce(np.minimum, (node.value for node in (high, upper) if node.constant), np.inf),
    )


def chance(law: str, y: Node, arguments: list[Nodes]) -> Node:
    """The probability of the observed category."""
    if law not in _CHANCES:
        raise Unsupported(f"it has no {law}")
    return _CHANCES[law](y, *arguments)


def _bernoulli(y: Node, chances: Nodes) -> Node:
    p, sign = chances.item(), 2 * y - 1
    if p.op in (Op.SIGMOID, Op.PHI):
        # 1 - p would round to 0 for a careless answer to a steep item.
        return p.graph.apply(p.op, sign * p.arguments[0])
    # If p is no probability, either chance is out of range, which the machine refuses.
    return sign * p + (1 - y)


def _binomial(y: Node, chances: Nodes, trials: Nodes) -> Node:
    p, n = chances.item(), trials.item()
    ways = exp(log_gamma(n + 1) - log_gamma(y + 1) - log_gamma(n - y + 1))
    return ways * exp(y * log(p) + (n - y) * log(1 - p))


def _categorical(y: Node, weights: Nodes) -> Node:
    nodes = list(weights.ravel())
    return _unless_negative(_picked(y, nodes), nodes) / reduce(operator.add, nodes)


def _ordered_logit(y: Node, locations: Nodes, cuts: Nodes) -> Node:
    """(1 - low / high) / ((1 + odds / high) * (1 + low / odds)), in which nothing cancels."""
    odds, zero = exp(locations.item()), y.graph.zero
    lows, inverse_highs = [zero, *map(exp, cuts.ravel())], [*(exp(-c) for c in cuts.ravel()), zero]
    gaps = [1 - low * inverse for low, inverse in zip(lows, inverse_highs, strict=True)]
    gap = _unless_negative(_picked(y, gaps), gaps)
    return gap / ((1 + odds * _picked(y, inverse_highs)) * (1 + _picked(y, lows) / odds))


def _ordered_probit(y: Node, locations: Nodes, cuts: Nodes) -> Node:
    edges = [y.graph.wrap(-_FAR), *cuts.ravel(), y.graph.wrap(_FAR)]
    low, high = (_picked(y, part) - locations.item() for part in (edges[:-1], edges[1:]))
    # Subtract the smaller tails, so that a rare category keeps its digits.
    sign = 2 * less(low + high, 0.0) - 1
    gaps = [above - below for below, above in pairwise(edges[1:-1])]
    return _unless_negative(sign * (phi(sign * high) - phi(sign * low)), gaps)


_CHANCES: dict[str, Callable[..., Node]] = {
    "dbern": _bernoulli,
    "dbin": _binomial,
    "dcat": _categorical,
    "dordered.logit": _ordered_logit,
    "dordered.probit": _ordered_probit,
}


def _picked(y: Node, options: list[Node]) -> Node:
    """The option that each response counts up to, from 1."""
    return reduce(operator.add, (equal(y, k) * option for k, option in enumerate(options, 1)))


def _unless_negative(value: Node, parts: list[Node]) -> Node:
    """As in JAGS, a response is impossible if any category's chance is negative."""
    valid = value.graph.one
    for part in parts:
        if not _never_negative(part):
            valid *= 1 - less(part, 0.0)
    return value * valid


def _never_negative(node: Node) -> bool:
    if node.constant:
        return bool(np.all(node.value >= 0))
    if node.op in (Op.AFFINE, Op.AXPY, Op.MULTIPLY, Op.DIVIDE, Op.RECIPROCAL, Op.FILL):
        return all(map(_never_negative, node.arguments))
    return node.op in (Op.EXP, Op.SIGMOID, Op.PHI, Op.SQRT, Op.LESS, Op.EQUAL)
