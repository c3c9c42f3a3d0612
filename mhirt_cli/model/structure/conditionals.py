"""Parts of the structure, given the rest: expected traits, higher-order ones, cluster effects."""

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values, group_sums
from mhirt_cli.bugs.distributions import draw_multivariate_normal
from mhirt_cli.bugs.program import Program
from mhirt_cli.model.structure.terms import Level


def expected_traits(program: Program, values: Values, shape: tuple[int, ...]) -> Floats:
    """Persons by the traits that have items."""
    if "expected" not in program.shapes:
        return np.zeros(shape)
    return program.evaluate(values, ["expected"])["expected"][:, : shape[1]]


def draw_uppers(covariance: Floats, residuals: Floats, rng: np.random.Generator) -> Floats:
    """As theta2, which is a vector if there is one such trait."""
    persons, known = residuals.shape
    root = np.linalg.cholesky(covariance)
    standard = np.linalg.solve(root[:known, :known], residuals.T)
    uppers = root[known:] @ np.vstack([standard, rng.normal(size=(len(root) - known, persons))])
    return uppers.T if len(uppers) > 1 else uppers[0]


class ClusterEffects:
    """Those of one level, for persons with these covariates and clusters."""

    def __init__(self, level: Level, covariates: Floats, cluster: Ints) -> None:
        self._level, self._cluster, self._count = level, cluster, int(cluster.max()) + 1
        terms, own = level.regressors(covariates), level.term_of_row
        products = (terms[:, :, None] * terms[:, None]).reshape(len(terms), -1)
        gram = group_sums(products, cluster, self._count).reshape(self._count, terms.shape[1], -1)
        self._regressors, self._gram = terms[:, own], gram[:, own][:, :, own]

    def shifts(self, effects: Floats, reach: Floats) -> Floats:
        """Persons by the columns of `reach`."""
        return (effects[self._cluster] * self._regressors) @ reach[self._level.traits]

    def draw_standardised(
        self,
        residuals: Floats,
        precision: Floats,
        reach: Floats,
        root: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """The effects are these times root', where root root' is Sigma, which may be singular."""
        directions = reach[self._level.traits]
        pulls = residuals @ precision @ directions.T * self._regressors
        linear = group_sums(pulls, self._cluster, self._count) @ root
        evidence = root.T @ (self._gram * (directions @ precision @ directions.T)) @ root
        evidence += np.eye(root.shape[1])
        centre = np.linalg.solve(evidence, linear[..., None])[..., 0]
        return draw_multivariate_normal(centre, evidence, rng)
