"""The new persons' posterior under each of the fit's draws in turn, by Metropolis steps.

The fit's parameters and its clusters' effects are not updated, so a person in a known cluster gets
the same score whoever else is in the file. A new cluster's effects are drawn with its persons.
"""

import math
from collections.abc import Iterator

import numpy as np

from mhirt_cli.analysis.stand_in import fit_stand_in
from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.model.evaluator import Evaluator
from mhirt_cli.model.structure.conditionals import draw_uppers
from mhirt_cli.new_persons.clusters import NewClusters
from mhirt_cli.new_persons.likelihood import Likelihood
from mhirt_cli.run.fitted import Fitted

_WARM_UP, _KEPT_STEPS = 40, 2000
_DEGREES_OF_FREEDOM = 5
"""Of the proposals, plus one a trait. Under normal ones, a person would stick in a long tail."""
_OWN_MEMORIES = (0.3, 0.7, 0.95)
"""How much of its present value a proposal keeps."""
_CAUTION = 0.85
"""The share of the stand-in's precision that proposals use, to keep them wide."""


class Sampler:
    def __init__(self, fitted: Fitted, evaluator: Evaluator, rng: np.random.Generator) -> None:
        self._fitted, self._evaluator, self._rng = fitted, evaluator, rng
        persons, traits = evaluator.responses.shape
        levels = (NewClusters(level, fitted, evaluator) for level in fitted.anatomy.levels)
        self._levels = [level for level in levels if level.effects.size]
        self._normals = np.zeros((persons, fitted.own_count))
        self._draw, self._source = next(fitted.joint(1)), Likelihood(fitted, evaluator)
        if self._levels and self._source.reads_cluster_effects:
            raise Unsupported("Its items read the clusters' effects, and some clusters are new.")
        self._by_trait = self._source.at(self._given())
        centre = evaluator.expected_traits(self._given())
        sd = np.sqrt(sum((level.variances(self._draw) for level in self._levels), np.ones(traits)))
        precision, pull = fit_stand_in(lambda t: self._by_trait(t, self._normals), centre, sd)
        self._theta = self._middle = (pull + centre / sd**2) / (precision + sd**-2)
        self._reach, self._precision = (precision + sd**-2) ** -0.5, _CAUTION * precision
        self._source = self._source.tabulated(self._given(), self._middle, self._reach)
        self._usual_pull = pull - (precision - self._precision) * self._middle - self._tilt()
        self._root, self._whitened = np.tile(np.eye(traits), (persons, 1, 1)), self._theta

    @property
    def steps(self) -> int:
        return math.ceil(_KEPT_STEPS / len(self._fitted))

    def states(self) -> Iterator[Values]:
        """All the unknowns, `steps` times for each of the fit's draws."""
        for number, draw in enumerate(self._fitted.joint()):
            self._prepare(draw)
            for step in range(-1 if number else -_WARM_UP, self.steps):
                self._move_traits()
                if self._normals.size:
                    self._move_own_variables()
                if self._levels:
                    self._draw_new_clusters()
                if step >= 0:
                    yield self._state()

    def _given(self) -> Values:
        return self._draw | {own.name: own.with_known(self._draw) for own in self._levels}

    def _tilt(self) -> Floats:
        """The log-likelihood's slope around each person's usual place, at the present draw."""
        normals = np.zeros_like(self._normals)
        low, high = (self._by_trait(self._middle + s * self._reach, normals) for s in (-1, 1))
        return (high - low) / (2 * self._reach)

    def _prepare(self, draw: Values) -> None:
        """Persons keep their places within the proposal, which moves with the draw. Left where
        they were, they would lag behind it, and their SDs would come out too small."""
        place = np.linalg.solve(self._root, self._theta[..., None])[..., 0] - self._whitened
        self._draw, self._prior = draw, np.linalg.inv(self._fitted.within(draw))
        posterior = self._prior + self._precision[..., None] * np.eye(len(self._prior))
        self._root = np.linalg.cholesky(np.linalg.inv(posterior))
        self._by_trait = self._source.at(self._given())
        self._pull = self._usual_pull + self._tilt()
        self._expect(self._evaluator.expected_traits(self._given()))
        self._theta = np.einsum("nvw,nw->nv", self._root, self._whitened + place)
        self._likelihood = self._by_trait(self._theta, self._normals).sum(axis=1)

    def _expect(self, expected: Floats) -> None:
        """The proposal's mean is `_root` times `_whitened`."""
        self._expected = expected
        self._whitened = np.einsum("nwv,nw->nv", self._root, expected @ self._prior + self._pull)

    def _move_traits(self) -> None:
        """A fresh draw from a t distribution, shaped like the prior times the stand-in."""
        persons, traits = self._theta.shape
        df = _DEGREES_OF_FREEDOM + traits
        noise = self._rng.normal(size=(persons, traits))
        noise *= np.sqrt(df / self._rng.chisquare(df, (persons, 1)))
        centre = np.einsum("nvw,nw->nv", self._root, self._whitened)
        proposed = centre + np.einsum("nvw,nw->nv", self._root, noise)

        def prior_over_proposal(theta: Floats) -> Floats:
            residual, gap = theta - self._expected, theta - centre
            distance = np.einsum("nv,nv->n", gap @ self._prior + self._precision * gap, gap)
            in_prior = np.einsum("nv,nv->n", residual @ self._prior, residual)
            return ((df + traits) * np.log1p(distance / df) - in_prior) / 2

        correction = prior_over_proposal(proposed) - prior_over_proposal(self._theta)
        self._settle(proposed, self._normals, correction)

    def _move_own_variables(self) -> None:
        memory = self._rng.choice(_OWN_MEMORIES, (len(self._normals), 1))
        noise = np.sqrt(1 - memory**2) * self._rng.normal(size=self._normals.shape)
        self._settle(self._theta, memory * self._normals + noise, 0)

    def _settle(self, theta: Floats, normals: Floats, correction: Floats | float) -> None:
        likelihood = self._by_trait(theta, normals).sum(axis=1)
        taken = likelihood - self._likelihood + correction > -self._rng.exponential(size=len(theta))
        self._likelihood = np.where(taken, likelihood, self._likelihood)
        self._theta = np.where(taken[:, None], theta, self._theta)
        self._normals = np.where(taken[:, None], normals, self._normals)

    def _draw_new_clusters(self) -> None:
        for level in self._levels:
            level.redraw(self._theta, self._expected, self._prior, self._draw, self._rng)
        self._expect(self._expected)

    def _state(self) -> Values:
        values = self._fitted.with_persons(
            self._evaluator, self._given(), self._theta, self._normals
        )
        if (paths := self._fitted.anatomy.paths).uppers:
            covariance = paths.covariance_at(self._draw)
            values["theta2"] = draw_uppers(covariance, self._theta - self._expected, self._rng)
        # This saves computing it again, unless it also has columns for higher-order traits.
        whole = self._evaluator.program.shapes.get("expected") == self._expected.shape
        return values | ({"expected": self._expected} if whole else {})
