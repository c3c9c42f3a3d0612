"""Functions in plain arithmetic, which LLVM vectorises where it cannot vectorise libm's."""

import math
from functools import reduce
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
_ROUNDER = 1.5 * 2**52 + 1023
"""Adding this rounds a number, and leaves it in the lowest bits with an exponent's bias."""
_FUSE = ("contract",)
_FRACTION, _ONE = (1 << 52) - 1, 1023 << 52


def _polynomial(function: Any, degree: int, low: float, high: float) -> Any:
    """The Chebyshev interpolant, unrolled, with its even and odd terms summed side by side."""
    series = Chebyshev.interpolate(function, degree, (low, high)).convert(kind=Polynomial)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def fused(first: Any, second: Any, third: Any) -> Any:
            return builder.fadd(builder.fmul(first, second, flags=_FUSE), third, flags=_FUSE)

        terms = [context.get_constant(types.float64, c) for c in series.coef.tolist()]
        square = builder.fmul(arguments[0], arguments[0])
        even, odd = (
            reduce(lambda total, term: fused(total, square, term), terms[first::2][::-1])
            for first in (0, 1)
        )
        return fused(odd, arguments[0], even)

    return intrinsic(lambda context, value: (types.float64(types.float64), generate))


# Both are right to about 12 digits.
_atanh_ratio = _polynomial(lambda x: np.arctanh(x**0.5) / x**0.5, 5, 0, 0.03)
# erfc(z) * exp(z^2) * (2 + z) is smooth in x = (2 - z) / (2 + z), for all z from 0 up.
_scaled_erfc = _polynomial(lambda x: erfcx(2 * (1 - x) / (1 + x)) * 4 / (1 + x), 22, -1, 1)


def _reinterpreted(source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return intrinsic(lambda context, value: (target(source), generate))


_bits = _reinterpreted(types.float64, types.int64)
_float = _reinterpreted(types.int64, types.float64)


@inlined
def _bounded_exp(x: float) -> tuple[float, float]:
    """A power of two times the (4, 4) Pade approximant, as numerator and denominator."""
    twos = x * (1 / LOG_2)
    twos = -1021.5 if twos < -1021.5 else twos
    twos = 1023.0 if twos > 1023.0 else twos
    rounded = twos + _ROUNDER
    rest = twos - (rounded - _ROUNDER)
    square = rest * rest
    even = (square * (LOG_2**4 / 1680) + 3 * LOG_2**2 / 28) * square + 1
    odd = square * (LOG_2**3 / 84) + LOG_2 / 2
    return (even + odd * rest) * _float(_bits(rounded) << 52), even - odd * rest


@inlined
def exp(x: float) -> float:
    above, below = _bounded_exp(x)
    value = above / below
    return 0.0 if x < -708.0 else (np.inf if x > 709.0 else value)


@inlined
def sigmoid(x: float) -> float:
    above, below = _bounded_exp(-x)
    return below / (below + above)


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
    value = 2 * s * _atanh_ratio(s * s) + twos * LOG_2
    return value if TINY < x < 1e308 else (x if x > 1 else (-np.inf if x >= 0 else np.nan))


@inlined
def phi(x: float) -> float:
    """The normal distribution function, with full relative precision in the lower tail."""
    z = abs(x) * 2**-0.5
    t = 1 / (2 + z)
    tail = 0.5 * t * exp(-z * z) * _scaled_erfc(4 * t - 1)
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
