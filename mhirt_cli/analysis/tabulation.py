"""Each person's log-likelihood along each trait, as a sum of rows of one small table.

A row is one answer to one item; or a pattern of answers to items that share a template's variable,
such as a testlet's effect, with that variable integrated out. The binary variables of a trait's
items are summed out together.
"""

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, logsumexp

from mhirt_cli.analysis.classes import Classes
from mhirt_cli.analysis.grid import LEAST_LOG, Grid, Kinds, log_chances, require_one_trait_each
from mhirt_cli.analysis.interpolation import Likelihood
from mhirt_cli.arrays import Bools, Ints, Values, group_sums
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.run.fitted import Fitted

_MOST_NUMBERS = 40_000_000
_SPANS_TRAITS = "A person's variable in the item template spans several traits."


class Patterns:
    def __init__(self, fitted: Fitted) -> None:
        self.fitted, responses = fitted, fitted.responses
        self.kinds = kinds = Kinds.of(fitted)
        self.examples = kinds.examples
        require_one_trait_each(fitted, kinds, self.examples)
        self.classes = Classes(fitted, kinds, self.examples) if fitted.anatomy.binary else None
        if self.classes and len(fitted.anatomy.binary) < len(fitted.anatomy.own_of_persons):
            raise Unsupported("The template gives persons both binary and continuous variables.")
        variable, count = self._own_variables()[kinds.of_response], len(responses)
        shared = count + responses.person * fitted.own_count + variable
        key = np.where(variable < 0, np.arange(count), shared)
        _, first, group = np.unique(key, return_index=True, return_inverse=True)
        if (responses.trait[first][group] != responses.trait).any():
            raise Unsupported(_SPANS_TRAITS)

        width = int(responses.categories_of_item.max())
        answer, size = kinds.of_response * width + responses.score, len(self.examples) * width
        # Groups with the same answers have the same sum of these random numbers, and no others do.
        marks = np.zeros(len(first), dtype=np.uint64)
        np.add.at(
            marks,
            group,
            np.random.default_rng(0).integers(2**64, size=size, dtype=np.uint64)[answer],
        )
        _, example, pattern = np.unique(marks, return_index=True, return_inverse=True)
        self.answers = sparse.csr_array((np.ones(count), (group, answer)), (len(first), size))[
            example
        ]
        self.with_variables = variable[first][example] >= 0
        order = responses.cell[first].argsort(kind="stable")
        self.rows = pattern[order]
        self.starts = responses.cell[first][order].searchsorted(np.arange(fitted.theta[0].size + 1))

    def _own_variables(self) -> Ints:
        """For each kind of response, the one that it depends on, or -1."""
        fitted, count = self.fitted, self.fitted.own_count
        if self.classes:
            return self._first_of_traits(self.classes.depends)
        depends = np.zeros((len(self.examples), count + 1), dtype=bool)
        if count:
            grid, draw = Grid(fitted, self.kinds, self.examples, count + 1), next(fitted.joint(1))
            theta = np.tile(fitted.theta[0].mean(axis=0), (count + 1, 1))
            for base in (-2, -0.5, 1):
                table = grid.probabilities(draw, theta, base + np.eye(count + 1, count, -1))
                depends |= (table != table[:, :1]).any(axis=2)
        if depends.sum(axis=1).max() > 1:
            raise Unsupported("A response depends on two or more of a template's person variables.")
        return depends.argmax(axis=1) - 1

    def _first_of_traits(self, depends: Bools) -> Ints:
        """The first variable that any item of a trait reads stands for them all."""
        trait = self.fitted.responses.trait[self.examples]
        of_traits = group_sums(depends.astype(float), trait, int(trait.max()) + 1) > 0
        if of_traits.sum(axis=0).max() > 1:
            raise Unsupported(_SPANS_TRAITS)
        return np.where(depends.any(axis=1), of_traits.argmax(axis=1)[trait], -1)


class Table:
    def __init__(self, patterns: Patterns, points: int, nodes: int) -> None:
        """`nodes` are those of the integral over a template's variable."""
        fitted, self._patterns = patterns.fitted, patterns
        mean, sd = fitted.theta
        self.theta = np.linspace((mean - 5 * sd).min(), (mean + 5 * sd).max(), points)
        normals = (
            np.linspace(-5, 5, nodes) if fitted.own_count and not patterns.classes else np.zeros(1)
        )
        if max(patterns.answers.shape) * points * len(normals) > _MOST_NUMBERS:
            raise Unsupported("Too many responses have a formula, or a pattern, of their own.")
        self._grid = Grid(fitted, patterns.kinds, patterns.examples, points * len(normals))
        self._along = patterns.classes and patterns.classes.along(self.theta)
        self._weights = log_softmax(-(normals**2) / 2)
        self._persons = (
            np.tile(self.theta.repeat(len(normals))[:, None], mean.shape[1]),
            np.tile(normals[:, None], (points, fitted.own_count)),
        )

    def at(self, draw: Values) -> Likelihood:
        patterns, logs = self._patterns, log_chances(self._grid.probabilities(draw, *self._persons))
        rows = (patterns.answers @ logs).reshape(-1, len(self.theta), len(self._weights))
        table = logsumexp(rows + self._weights, axis=2) if rows.shape[2] > 1 else rows[..., 0]
        if patterns.classes and self._along:
            own = patterns.with_variables
            by_class = patterns.classes.log_likelihood(draw, patterns.answers[own])
            best = by_class.max(axis=1, keepdims=True)
            sums = np.exp(by_class - best) @ self._along.chances(draw)
            table[own] = best + np.log(np.maximum(sums, np.exp(LEAST_LOG)))
        return np.ascontiguousarray(table), self.theta, self._patterns.rows, self._patterns.starts
