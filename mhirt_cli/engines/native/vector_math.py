"""Functions in plain arithmetic, which LLVM vectorises where it cannot vectorise libm's."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native.compiling import inlined, kernel, reduction

LOG_2 = math.log(2)
TINY = 1e-300
_LOG_2_HIGH = 0.693145751953125
_LOG_2_LOW = 1.42860682030941723212e-6
_FRACTION, _ONE = (1 << 52) - 1, 1023 << 52


def _fitted(function: Any, degree: int, low: float, high: float) -> tuple[float, ...]:
    """Coefficients, highest first, of the Chebyshev interpolant."""
    series = Chebyshev.interpolate(function, degree, (low, high)).convert(kind=Polynomial)
    return tuple(series.coef[::-1].tolist())


_EXP = tuple(1 / math.factorial(k) for k in range(11, -1, -1))
_LOG = tuple(2 / k for k in range(19, 0, -2))
# erfc(z) * exp(z^2) * (2 + z) is smooth in x = (2 - z) / (2 + z), for all z from 0 up.
_ERFC = _fitted(lambda x: erfcx(2 * (1 - x) / (1 + x)) * 4 / (1 + x), 24, -1, 1)


def _reinterpreted(source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return intrinsic(lambda context, value: (target(source), generate))


_bits = _reinterpreted(types.float64, types.int64)
_float = _reinterpreted(types.int64, types.float64)


@inlined
def _horner(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for k in range(len(coefficients)):
        total = total * x + coefficients[k]
    return total


@inlined
def exp(x: float) -> float:
    inside = x if x > -708.0 else -708.0
    inside = inside if inside < 709.0 else 709.0
    twos = np.floor(inside * (1 / LOG_2) + 0.5)
    rest = inside - twos * _LOG_2_HIGH - twos * _LOG_2_LOW
    value = _horner(_EXP, rest) * _float((np.int64(np.int32(twos)) + 1023) << 52)
    return value if x == inside else (0.0 if x < 0 else x * np.inf)


@inlined
def mantissa(x: float) -> float:
    """In [1, 2), for a positive normal number."""
    return _float((_bits(x) & _FRACTION) | _ONE)


@inlined
def exponent(x: float) -> float:
    return _float((_bits(x) >> 52) | (1075 << 52)) - (2.0**52 + 1023)


@inlined
def log(x: float) -> float:
    twos = exponent(x * 2**0.5)
    fraction = mantissa(x * 2**0.5) * 2**-0.5
    s = (fraction - 1) / (fraction + 1)
    value = s * _horner(_LOG, s * s) + twos * LOG_2
    return value if TINY < x < 1e308 else (x if x > 1 else (-np.inf if x >= 0 else np.nan))


@inlined
def phi(x: float) -> float:
    """The normal distribution function, with full relative precision in the lower tail."""
    z = abs(x) * 2**-0.5
    t = 1 / (2 + z)
    tail = 0.5 * t * exp(-z * z) * _horner(_ERFC, 4 * t - 1)
    return tail if x < 0 else 1 - tail


@kernel
def beta_cdf(x: float, a: float, b: float) -> float:
    """By the hypergeometric series, from whichever end converges faster."""
    if not 0 < x < 1:
        return 0.0 if x <= 0 else 1.0
    flipped = x > (a + 1) / (a + b + 2)
    if flipped:
        x, a, b = 1 - x, b, a
    term, total, k = 1.0, 1.0, 0
    while term > 1e-16 * total:
        term *= x * (a + b + k) / (a + 1 + k)
        total += term
        k += 1
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    share = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) * total / a
    return 1 - share if flipped else share


@reduction
def total(values: Floats, count: int) -> float:
    result = 0.0
    for n in range(count):
        result += values[n]
    return result


@reduction
def dot(first: Floats, second: Floats, count: int) -> float:
    result = 0.0
    for n in range(count):
        result += first[n] * second[n]
    return result


@kernel
def add_scaled(target: Floats, factor: float, source: Floats, count: int) -> None:
    for n in range(count):
        target[n] += factor * source[n]


@kernel
def add_product(target: Floats, factor: float, first: Floats, second: Floats, count: int) -> None:
    for n in range(count):
        target[n] += factor * first[n] * second[n]


@kernel
def multiply(target: Floats, first: Floats, second: Floats, count: int) -> None:
    for n in range(count):
        target[n] = first[n] * second[n]


@kernel
def fill(target: Floats, value: float, count: int) -> None:
    for n in range(count):
        target[n] = value


@kernel
def copy(target: Floats, source: Floats, count: int) -> None:
    for n in range(count):
        target[n] = source[n]


@reduction
def log_product(values: Floats, count: int, ceiling: float) -> float:
    """With one logarithm for many values. -inf unless all are positive and within the ceiling."""
    result = 0.0
    for start in range(0, count, 512):
        part, product, twos = values[start:], 1.0, 0.0
        for n in range(min(512, count - start)):
            product *= mantissa(part[n])
            twos += exponent(part[n]) if (part[n] > TINY) & (part[n] <= ceiling) else -np.inf
        result += math.log(product) + LOG_2 * twos
    return result
