"""The likelihood of each person's answers at each draw, with the person's traits integrated out
(Merkle, Furr and Rabe-Hesketh, 2019). It is still conditional on the clusters' effects.

The grid and the number of points grow until the result no longer depends on them.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy import stats
from scipy.special import log_softmax

from mhirt_cli.analysis.interpolation import at_traits, integrate
from mhirt_cli.analysis.stand_in import StandIn, covering, fit_stand_in
from mhirt_cli.analysis.tabulation import Patterns, Table
from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.run.fitted import Fitted

_GRIDS = ((41, 17), (65, 25), (129, 41), (257, 61), (513, 81))
_POINTS = (16, 32, 64, 128, 256, 512, 1024, 2048, 4096)
_CHEAP = 200_000
"""So many points over all persons cost next to nothing."""
_SETS_OF_POINTS, _TAIL_DF = 64, 8
_TOLERANCE, _TOLERANCE_A_PERSON = 0.25, 5e-5
"""In the log-likelihood of all persons together."""
_DRAWS_COVERED = 16
"""A steep item can move a person's likelihood far from where one draw puts it."""
_MOST_THREADS = 8


def marginal_log_likelihood(fitted: Fitted) -> Floats:
    """Draws by persons. Raises `Unsupported` if the integral is out of reach."""
    fitted.require_applicable(structure=True)
    integral, draws = _Integral(fitted), list(fitted.joint())
    integral.refine(list(fitted.joint(4)))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        return np.array(list(threads.map(integral.at, draws, range(len(draws)))))


class _Integral:
    def __init__(self, fitted: Fitted) -> None:
        self._fitted, self._patterns = fitted, Patterns(fitted)
        self._table = Table(self._patterns, *_GRIDS[1])
        self._stand_in = self._fit_stand_in(list(fitted.joint(_DRAWS_COVERED)))
        self._points = _standard_points(fitted.responses.shape[1], _POINTS[0])

    def at(self, draw: Values, seed: int) -> Floats:
        precision = np.linalg.inv(self._fitted.within(draw))
        means = np.ascontiguousarray(self._fitted.evaluator.expected_traits(draw))
        sets = np.random.default_rng(seed).integers(_SETS_OF_POINTS, size=len(means))
        logs = integrate(
            self._table.at(draw),
            (means, precision, np.linalg.slogdet(precision)[1] / 2),
            tuple(self._stand_in),
            (*self._points, sets),
        )
        return logs * self._fitted.responses.answered.any(axis=1)

    def refine(self, draws: list[Values]) -> None:
        persons, traits = self._fitted.responses.shape
        tolerance = max(_TOLERANCE, _TOLERANCE_A_PERSON * persons)

        def trial(seed: int) -> Floats:
            return np.array([self.at(draw, seed) for draw in draws])

        for count in (n for n in _POINTS if n * persons * traits >= _CHEAP or n == _POINTS[-1]):
            self._points = _standard_points(traits, count)
            # Noise that is new at each draw does no harm but to add its variance to the penalty.
            if ((trial(0) - trial(1)) ** 2).sum(axis=1).mean() / 2 < tolerance:
                break
        else:
            raise Unsupported(f"The integral over {traits} trait(s) does not settle.")
        self._table = coarse = Table(self._patterns, *_GRIDS[0])
        before = trial(0).sum(axis=1)
        for size in _GRIDS[1:]:
            self._table = Table(self._patterns, *size)
            if np.abs((now := trial(0).sum(axis=1)) - before).max() < tolerance:
                self._table = coarse
                return
            coarse, before = self._table, now
        raise Unsupported("The items' curves are too steep or too rough to integrate over.")

    def _fit_stand_in(self, draws: list[Values]) -> StandIn:
        centre = np.mean([self._fitted.evaluator.expected_traits(draw) for draw in draws], axis=0)
        sd, tables = np.ones(centre.shape[1]), map(self._table.at, draws)
        return covering(
            [fit_stand_in(partial(at_traits, t), centre, sd) for t in tables], centre, sd
        )


def _standard_points(traits: int, count: int) -> tuple[Floats, Floats]:
    """Sets of mirrored Sobol points, with weights that make them a standard normal sample. Their
    tails are heavier, since a likelihood falls off more slowly than its Gaussian stand-in."""
    sets = [stats.qmc.Sobol(traits, seed=k).random(count // 2).T for k in range(_SETS_OF_POINTS)]
    half = stats.t.ppf(np.clip(sets, 1e-9, 1 - 1e-9), _TAIL_DF)
    points = np.ascontiguousarray(np.concatenate([half, -half], axis=2))
    ratios = (stats.norm.logpdf(points) - stats.t.logpdf(points, _TAIL_DF)).sum(axis=1)
    return points, log_softmax(ratios, axis=1)
