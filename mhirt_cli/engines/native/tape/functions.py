"""BUGS functions of graph nodes. A BUGS vector or matrix is an array of nodes."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mhirt_cli.engines.native.tape.graph import Node, Operand
from mhirt_cli.engines.native.tape.ops import Op

type Nodes = NDArray[np.object_]

_LARGEST_MULTIPLIED_POWER = 32


def as_nodes(*nodes: Node) -> Nodes:
    array = np.empty(len(nodes), dtype=object)
    array[:] = nodes
    return array


def _applying(op: Op) -> Callable[..., Node]:
    return lambda first, *rest: first.graph.apply(op, first, *rest)


exp, log, sqrt, sigmoid, phi = map(_applying, (Op.EXP, Op.LOG, Op.SQRT, Op.SIGMOID, Op.PHI))
log_gamma, beta_cdf, less, equal = map(_applying, (Op.LOG_GAMMA, Op.BETA_CDF, Op.LESS, Op.EQUAL))
maximum, where = map(_applying, (Op.MAXIMUM, Op.WHERE))


def minimum(first: Node, second: Node) -> Node:
    return -maximum(-first, -second)


def absolute(node: Node) -> Node:
    return maximum(node, -node)


def power(base: Node, exponent: Operand) -> Node:
    exponent = base.graph.wrap(exponent)
    whole = exponent.constant and not exponent.run and exponent.value.is_integer()
    if not whole or abs(exponent.value) > _LARGEST_MULTIPLIED_POWER:
        return exp(exponent * log(base))
    if exponent.value < 0:
        return 1 / power(base, -exponent.value)
    return reduce(operator.mul, [base] * int(exponent.value), base.graph.one)


def _true(node: Node) -> Node:
    return 1 - equal(node, 0.0)


def _sorted(values: Nodes) -> Nodes:
    """By a fixed network of comparisons, through which derivatives can pass."""
    nodes = list(values.ravel())
    for end in range(1, len(nodes)):
        for k in range(end, 0, -1):
            low, high = nodes[k - 1], nodes[k]
            swap = less(high, low)
            nodes[k - 1], nodes[k] = where(swap, high, low), where(swap, low, high)
    return as_nodes(*nodes).reshape(values.shape)


def _over_all(operation: Callable[[Node, Node], Node]) -> Callable[..., Any]:
    return lambda *arrays: reduce(operation, (node for array in arrays for node in array.ravel()))


_sum = _over_all(operator.add)


def _sd(values: Nodes) -> Node:
    mean = _sum(values) / values.size
    return sqrt(sum(power(node - mean, 2) for node in values.ravel()) / (values.size - 1))


def _elementwise(operation: Callable[..., Node]) -> Callable[..., Any]:
    return lambda *arrays: np.frompyfunc(operation, len(arrays), 1)(*arrays)


_ELEMENTWISE: dict[str, Callable[..., Node]] = {
    "+": operator.add,
    "-": lambda first, second=None: -first if second is None else first - second,
    "*": operator.mul,
    "/": operator.truediv,
    "^": power,
    "<": less,
    "<=": lambda a, b: 1 - less(b, a),
    ">": lambda a, b: less(b, a),
    ">=": lambda a, b: 1 - less(a, b),
    "==": equal,
    "!=": lambda a, b: 1 - equal(a, b),
    "&&": lambda a, b: _true(a) * _true(b),
    "||": lambda a, b: maximum(_true(a), _true(b)),
    "abs": absolute,
    "cloglog": lambda p: log(-log(1 - p)),
    "cosh": lambda x: 0.5 * (exp(x) + 1 / exp(x)),
    "equals": equal,
    "exp": exp,
    "icloglog": lambda x: 1 - exp(-exp(x)),
    "ifelse": where,
    "ilogit": sigmoid,
    "log": log,
    "logfact": lambda n: log_gamma(n + 1),
    "loggam": log_gamma,
    "logit": lambda p: log(p / (1 - p)),
    "phi": phi,
    "plogis": lambda x, mean, rate: sigmoid((x - mean) * rate),
    "pnorm": lambda x, mean, precision: phi((x - mean) * sqrt(precision)),
    "pow": power,
    "sinh": lambda x: 0.5 * (exp(x) - 1 / exp(x)),
    "sqrt": sqrt,
    "step": lambda x: 1 - less(x, 0.0),
    "tanh": lambda x: 2 * sigmoid(2 * x) - 1,
}

_OF_ARRAYS: dict[str, Callable[..., Any]] = {
    "%*%": np.matmul,
    "c": lambda *arrays: np.concatenate([array.ravel() for array in arrays]),
    "inprod": lambda first, second: _sum(first.ravel() * second.ravel()),
    "length": lambda values: values.flat[0].graph.wrap(values.size),
    "max": _over_all(maximum),
    "mean": lambda values: _sum(values) / values.size,
    "min": _over_all(minimum),
    "prod": _over_all(operator.mul),
    "sd": _sd,
    "sort": _sorted,
    "sum": _sum,
    "t": np.transpose,
}

FUNCTIONS = _OF_ARRAYS | {name: _elementwise(function) for name, function in _ELEMENTWISE.items()}


def normal_density(node: Node) -> Node:
    return exp(-0.5 * node * node) / math.sqrt(2 * math.pi)
