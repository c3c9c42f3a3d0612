"""Functions in plain arithmetic, right to about 12 digits. libm's take one lane at a time."""

import math
from functools import reduce
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from mhirt_cli.engines.native.tape.lanes import Lanes

_LOG_2 = math.log(2)
_TINY = 1e-300
_CERTAIN = 1 + 1e-9
"""The highest chance that rounding can explain."""
_ROUNDER = 1.5 * 2**52 + 1023
"""Adding this rounds a number, and leaves it in the lowest bits with an exponent's bias."""
_FRACTION, _ONE = (1 << 52) - 1, 1023 << 52


def _interpolant(function: Any, degree: int, low: float, high: float) -> list[float]:
    series = Chebyshev.interpolate(function, degree, (low, high))
    return series.convert(kind=Polynomial).coef.tolist()


_ATANH_RATIO = _interpolant(lambda x: np.arctanh(x**0.5) / x**0.5, 5, 0, 0.03)
# erfc(z) * exp(z^2) * (2 + z) is smooth in x = (2 - z) / (2 + z), for all z from 0 up.
_SCALED_ERFC = _interpolant(lambda x: erfcx(2 * (1 - x) / (1 + x)) * 4 / (1 + x), 22, -1, 1)


def _polynomial(coefficients: list[float], x: Lanes) -> Lanes:
    """Its even and odd terms are summed side by side, so that neither waits for the other."""
    square, terms = x * x, [x.like(coefficient) for coefficient in coefficients]
    even, odd = (
        reduce(lambda total, term: total * square + term, terms[first::2][::-1]) for first in (0, 1)
    )
    return odd * x + even


def _power_of_two(twos: Lanes) -> tuple[Lanes, Lanes]:
    """By the (4, 4) Pade approximant, as numerator and denominator. Kept within a float's range."""
    twos = (twos < -1021.5).choose(-1021.5, twos)
    twos = (twos > 1023.0).choose(1023.0, twos)
    rounded = twos + _ROUNDER
    rest = twos - (rounded - _ROUNDER)
    square = rest * rest
    even = (square * (_LOG_2**4 / 1680) + 3 * _LOG_2**2 / 28) * square + 1
    odd = square * (_LOG_2**3 / 84) + _LOG_2 / 2
    return (even + odd * rest) * (rounded.bits() << 52).floats(), even - odd * rest


def exp(x: Lanes) -> Lanes:
    above, below = _power_of_two(x * (1 / _LOG_2))
    return (x < -708.0).choose(0.0, (x > 709.0).choose(np.inf, above / below))


def sigmoid(x: Lanes) -> Lanes:
    above, below = _power_of_two(x * (-1 / _LOG_2))
    return below / (below + above)


def _mantissa(x: Lanes) -> Lanes:
    """In [1, 2), for a positive normal number."""
    return ((x.bits() & _FRACTION) | _ONE).floats()


def _exponent(x: Lanes) -> Lanes:
    return ((x.bits() >> 52) | (1075 << 52)).floats() - (2.0**52 + 1023)


def log(x: Lanes) -> Lanes:
    centred = x * 2**0.5
    fraction = _mantissa(centred) * 2**-0.5
    s = (fraction - 1) / (fraction + 1)
    value = 2 * s * _polynomial(_ATANH_RATIO, s * s) + _exponent(centred) * _LOG_2
    extreme = (x > 1).choose(x, (x >= 0).choose(-np.inf, np.nan))
    return ((x > _TINY) & (x < 1e308)).choose(value, extreme)


def phi(x: Lanes) -> Lanes:
    """The normal distribution function, with full relative precision in the lower tail."""
    t = 1 / (2 + x.intrinsic("fabs") * 2**-0.5)
    tail = 0.5 * t * exp(-0.5 * x * x) * _polynomial(_SCALED_ERFC, 4 * t - 1)
    return (x < 0).choose(tail, 1 - tail)


def multiplied(product: Lanes, logarithm: Lanes, chance: Lanes) -> tuple[Lanes, Lanes]:
    """Powers of two move to the logarithm, so no length of test can underflow."""
    product *= chance
    valid = (chance > _TINY) & (chance <= _CERTAIN)
    return _mantissa(product), valid.choose(logarithm + _LOG_2 * _exponent(product), -np.inf)


def log_gamma(x: float) -> float:
    return math.lgamma(x)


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
