"""Each person's log-likelihood along each trait, as a sum of rows of one small table.

A row is one answer to one item; or a pattern of answers to items that share a template's variable,
such as a testlet's effect, with that variable integrated out.
"""

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, logsumexp

from mhirt_cli.analysis.grid import Grid, Kinds, require_one_trait_each
from mhirt_cli.analysis.interpolation import Likelihood
from mhirt_cli.arrays import Ints, Values
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.run.fitted import Fitted

_MOST_NUMBERS = 40_000_000
LEAST_LOG = -700


class Patterns:
    def __init__(self, fitted: Fitted) -> None:
        self.fitted, responses = fitted, fitted.responses
        self.kinds = kinds = Kinds.of(fitted)
        self.examples = kinds.examples
        require_one_trait_each(fitted, kinds, self.examples)
        variable, count = self._own_variables()[kinds.of_response], len(responses)
        shared = count + responses.person * fitted.own_count + variable
        key = np.where(variable < 0, np.arange(count), shared)
        _, first, group = np.unique(key, return_index=True, return_inverse=True)
        if (responses.trait[first][group] != responses.trait).any():
            raise Unsupported("A person's variable in the item template spans several traits.")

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
        order = responses.cell[first].argsort(kind="stable")
        self.rows = pattern[order]
        self.starts = responses.cell[first][order].searchsorted(np.arange(fitted.theta[0].size + 1))

    def _own_variables(self) -> Ints:
        """For each kind of response, the one that it depends on, or -1."""
        fitted, count = self.fitted, self.fitted.own_count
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


class Table:
    def __init__(self, patterns: Patterns, points: int, nodes: int) -> None:
        """`nodes` are those of the integral over a template's variable."""
        fitted, self._patterns = patterns.fitted, patterns
        mean, sd = fitted.theta
        self.theta = np.linspace((mean - 5 * sd).min(), (mean + 5 * sd).max(), points)
        normals = np.linspace(-5, 5, nodes) if fitted.own_count else np.zeros(1)
        if max(patterns.answers.shape) * points * len(normals) > _MOST_NUMBERS:
            raise Unsupported("Too many responses have a formula, or a pattern, of their own.")
        self._grid = Grid(fitted, patterns.kinds, patterns.examples, points * len(normals))
        self._weights = log_softmax(-(normals**2) / 2)
        self._persons = (
            np.tile(self.theta.repeat(len(normals))[:, None], mean.shape[1]),
            np.tile(normals[:, None], (points, fitted.own_count)),
        )

    def at(self, draw: Values) -> Likelihood:
        chances = self._grid.probabilities(draw, *self._persons).transpose(0, 2, 1)
        with np.errstate(all="ignore"):
            logs = np.fmax(np.log(chances), LEAST_LOG).reshape(-1, chances.shape[2])
        rows = (self._patterns.answers @ logs).reshape(-1, len(self.theta), len(self._weights))
        table = logsumexp(rows + self._weights, axis=2) if rows.shape[2] > 1 else rows[..., 0]
        return np.ascontiguousarray(table), self.theta, self._patterns.rows, self._patterns.starts
