"""BUGS functions over many loop passes at once.

Every argument and result has one leading axis for the passes; any further axes are the
vector or matrix that a single pass sees.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from mhirt_cli.arrays import Floats

type Function = Callable[..., Floats]


def as_rows(value: Floats) -> Floats:
    """One row of elements per pass; a scalar becomes a row of one."""
    return value.reshape(len(value), -1)


def _elementwise(operation: Callable[..., Any]) -> Function:
    def apply(*arguments: Floats) -> Floats:
        rank = max(argument.ndim for argument in arguments)
        padded = (a.reshape(a.shape + (1,) * (rank - a.ndim)) for a in arguments)
        return np.asarray(operation(*padded), dtype=np.float64)

    return apply


def _reduction(operation: np.ufunc) -> Function:
    return lambda *arguments: reduce(
        operation, (operation.reduce(as_rows(argument), axis=1) for argument in arguments)
    )


def _inverse(matrix: Floats) -> Floats:
    return np.linalg.inv(matrix) if matrix.ndim == 3 else 1 / matrix


_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": lambda first, second=None: -first if second is None else first - second,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&&": np.logical_and,
    "||": np.logical_or,
    "abs": np.abs,
    "cosh": np.cosh,
    "equals": np.equal,
    "exp": np.exp,
    "icloglog": lambda x: -np.expm1(-np.exp(x)),
    "ifelse": lambda condition, yes, no: np.where(condition != 0, yes, no),
    "ilogit": special.expit,
    "log": np.log,
    "logit": special.logit,
    "phi": special.ndtr,
    "pow": np.power,
    "probit": special.ndtri,
    "sqrt": np.sqrt,
    "step": lambda x: x >= 0,
}

FUNCTIONS: dict[str, Function] = {
    **{name: _elementwise(operation) for name, operation in _ELEMENTWISE.items()},
    "inprod": lambda first, second: np.einsum("nk,nk->n", as_rows(first), as_rows(second)),
    "inverse": _inverse,
    "max": _reduction(np.maximum),
    "mean": lambda vector: as_rows(vector).mean(axis=1),
    "min": _reduction(np.minimum),
    "prod": _reduction(np.multiply),
    "sort": lambda vector: np.sort(as_rows(vector), axis=1).reshape(vector.shape),
    "sum": _reduction(np.add),
}

INVERSE_LINKS = {"cloglog": "icloglog", "log": "exp", "logit": "ilogit", "probit": "phi"}
