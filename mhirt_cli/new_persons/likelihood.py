"""The new persons' log-likelihood at one of the fit's draws."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from mhirt_cli.analysis.grid import LEAST_LOG
from mhirt_cli.analysis.interpolation import at_traits
from mhirt_cli.analysis.tabulation import Patterns, Table
from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.model.evaluator import Evaluator
from mhirt_cli.model.structure.terms import family
from mhirt_cli.run.fitted import Fitted

_TABLE_POINTS = (65, 129, 257, 513)
_TABLE_ERROR = 0.002
"""In any person's log-likelihood."""

type ByTrait = Callable[[Floats, Floats], Floats]
"""Persons by traits, given their traits and the normal scores of a template's own variables."""


@dataclass(frozen=True)
class Likelihood:
    fitted: Fitted
    evaluator: Evaluator
    table: Table | None = None

    def at(self, draw: Values) -> ByTrait:
        if not self.table:
            return partial(self._evaluated, draw)
        tabulated = self.table.at(draw)
        return lambda theta, _: at_traits(tabulated, np.ascontiguousarray(theta))

    def tabulated(self, draw: Values, middle: Floats, sd: Floats) -> Self:
        """A far faster one for traits in about that range, if a table can match the formulas."""
        if self.fitted.own_count:
            return self
        trial = middle + sd * np.random.default_rng(0).normal(size=middle.shape)
        exact = self._evaluated(draw, trial, none := np.zeros((len(trial), 0)))
        with suppress(Unsupported):
            patterns = Patterns(
                self.fitted.applied_to(self.evaluator, np.array([middle, 1.5 * sd]))
            )
            for points in _TABLE_POINTS:
                faster = replace(self, table=Table(patterns, points, 1))
                if np.abs(faster.at(draw)(trial, none) - exact).max() < _TABLE_ERROR:
                    return faster
        return self

    @property
    def reads_cluster_effects(self) -> bool:
        return "u" in map(family, self.evaluator.read_by_items)

    def _evaluated(self, draw: Values, theta: Floats, normals: Floats) -> Floats:
        values = self.fitted.with_persons(self.evaluator, draw, theta, normals)
        each = np.fmax(self.evaluator.log_likelihood(values), LEAST_LOG)
        return self.evaluator.responses.totals(each)
