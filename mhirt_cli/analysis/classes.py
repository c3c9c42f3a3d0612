"""Likelihoods with a template's binary variables of persons summed out, such as the mastery of
attributes. Each pattern of them is a class."""

from itertools import product

import numpy as np
from scipy import sparse

from mhirt_cli.analysis.grid import Grid, Kinds, log_chances
from mhirt_cli.arrays import Floats, Ints, Values
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.run.fitted import Fitted

_MOST_VARIABLES = 12
_CERTAIN = 40
"""A normal score whose quantile is the lowest or the highest value."""


class Classes:
    def __init__(self, fitted: Fitted, kinds: Kinds, examples: Ints) -> None:
        if (count := fitted.own_count) > _MOST_VARIABLES:
            raise Unsupported(f"It sums over at most {_MOST_VARIABLES} binary variables a person.")
        if kinds.of_person.any():
            raise Unsupported(
                "Binary variables of persons are summed out only without DIF or data."
            )
        self._fitted, self._values = fitted, np.array([*product((0.0, 1.0), repeat=count)])
        self._grid = Grid(fitted, kinds, examples, len(self._values))
        draw = next(fitted.joint(1))
        low, high = (self._chances(draw, theta) for theta in (-0.5, 0.5))
        by_variable = low.reshape(len(low), *[2] * count, -1)
        self.depends = np.column_stack(
            [
                np.diff(by_variable, axis=k + 1).reshape(len(low), -1).any(axis=1)
                for k in range(count)
            ]
        )
        """Examples by variables."""
        if (low != high)[self.depends.any(axis=1)].any():
            raise Unsupported("A response depends on both a trait and a binary variable.")

    def along(self, theta: Floats) -> "ClassesAlong":
        return ClassesAlong(self._fitted, self._values, theta)

    def log_likelihood(self, draw: Values, answers: sparse.csr_array) -> Floats:
        """Patterns of answers by classes."""
        return answers @ log_chances(self._chances(draw, 0))

    def _chances(self, draw: Values, theta: float) -> Floats:
        traits = np.full((len(self._values), self._fitted.responses.shape[1]), float(theta))
        return self._grid.probabilities(draw, traits, _CERTAIN * (2 * self._values - 1))


class ClassesAlong:
    """The classes' chances at some values of the traits."""

    def __init__(self, fitted: Fitted, classes: Floats, theta: Floats) -> None:
        first, self._fitted = np.zeros(1, np.intp), fitted
        self._shape = len(classes), len(theta)
        self._evaluator = fitted.subset(first, first, first.repeat(len(classes) * len(theta)))
        self._values = fitted.as_own_variables(classes.repeat(len(theta), axis=0))
        traits = fitted.responses.shape[1]
        self._values["theta1"] = np.tile(theta[:, None], (len(classes), traits))

    def chances(self, draw: Values) -> Floats:
        """Classes by points."""
        total = np.zeros(self._shape)
        for name, shape in self._fitted.anatomy.own_of_persons.items():
            logs = np.zeros((own := self._values[name]).size)
            for cells, law in self._evaluator.program.laws(name, draw | self._values):
                with np.errstate(divide="ignore"):
                    logs[cells] = law.log_density(own.take(cells))
            by_person = np.moveaxis(logs.reshape(own.shape), shape.index(-1), 0)
            total += by_person.reshape(*self._shape, -1).sum(axis=2)
        return np.exp(total)
