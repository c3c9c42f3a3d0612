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
        if isinstance(operation, np.ufunc) and len(arguments) != operation.nin:
            # NumPy would take one more as the place for its result.
            raise TypeError
        rank = max(argument.ndim for argument in arguments)
        padded = (a.reshape(a.shape + (1,) * (rank - a.ndim)) for a in arguments)
        return np.asarray(operation(*padded), dtype=np.float64)

    return apply


def _reduction(operation: np.ufunc) -> Function:
    return lambda *arguments: reduce(
        operation, (operation.reduce(as_rows(argument), axis=1) for argument in arguments)
    )


def _inverse(matrix: Floats) -> Floats:
    try:
        return np.linalg.inv(matrix) if matrix.ndim == 3 else 1 / matrix
    except np.linalg.LinAlgError:
        return matrix * np.nan


def _joined(*parts: Floats) -> Floats:
    return np.hstack([as_rows(part) for part in parts])


def _matrix_product(left: Floats, right: Floats) -> Floats:
    """A vector is a row on the left and a column on the right."""
    rows, columns = left.shape[1:-1], right.shape[2:]
    product = left.reshape(len(left), -1, left.shape[-1]) @ np.atleast_3d(right)
    return product.reshape(len(left), *rows, *columns)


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
    **{name: getattr(np, name) for name in "abs arccos arcsin arctan cos cosh sin sinh".split()},
    **{name: getattr(np, name) for name in "tan tanh trunc".split()},
    "cloglog": lambda p: np.log(-np.log1p(-p)),
    "equals": np.equal,
    "exp": np.exp,
    "icloglog": lambda x: -np.expm1(-np.exp(x)),
    "ifelse": lambda condition, yes, no: np.where(condition != 0, yes, no),
    "ilogit": special.expit,
    "log": np.log,
    "logfact": lambda n: special.gammaln(n + 1),
    "loggam": special.gammaln,
    "logit": special.logit,
    "phi": special.ndtr,
    "plogis": lambda x, mean, rate: special.expit((x - mean) * rate),
    "pnorm": lambda x, mean, precision: special.ndtr((x - mean) * np.sqrt(precision)),
    "pow": np.power,
    "probit": special.ndtri,
    "round": lambda x: np.floor(x + 0.5),
    "sqrt": np.sqrt,
    "step": lambda x: x >= 0,
}

_OF_ARRAYS: dict[str, Function] = {
    "%*%": _matrix_product,
    "c": _joined,
    "inprod": lambda first, second: np.einsum("nk,nk->n", as_rows(first), as_rows(second)),
    "inverse": _inverse,
    "length": lambda vector: np.full(len(vector), float(vector[0].size)),
    "max": _reduction(np.maximum),
    "mean": lambda vector: as_rows(vector).mean(axis=1),
    "min": _reduction(np.minimum),
    "prod": _reduction(np.multiply),
    "sd": lambda vector: as_rows(vector).std(axis=1, ddof=1),
    "sort": lambda vector: np.sort(as_rows(vector), axis=1).reshape(vector.shape),
    "sum": _reduction(np.add),
    "t": lambda matrix: matrix.swapaxes(1, -1),
}
FUNCTIONS: dict[str, Function] = _OF_ARRAYS | {
    name: _elementwise(operation) for name, operation in _ELEMENTWISE.items()
}

INVERSE_LINKS = {"cloglog": "icloglog", "log": "exp", "logit": "ilogit", "probit": "phi"}
