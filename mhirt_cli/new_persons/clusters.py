"""The effects of a level's clusters that the fit did not know."""

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.model.evaluator import Evaluator
from mhirt_cli.model.structure.conditionals import ClusterEffects
from mhirt_cli.model.structure.terms import Level
from mhirt_cli.run.fitted import Fitted


class NewClusters:
    def __init__(self, level: Level, fitted: Fitted, evaluator: Evaluator) -> None:
        self.name, self._level, self._paths = f"u{level.suffix}", level, fitted.anatomy.paths
        cluster = evaluator.data[f"cluster{level.suffix}"].astype(np.intp) - 1
        cluster -= fitted.draws[self.name].shape[1]
        self._members = cluster >= 0
        self.effects = np.zeros((max(int(cluster.max()) + 1, 0), len(level.rows)))
        if self.effects.size:
            covariates = evaluator.data.get("W", np.zeros((len(cluster), 0)))[self._members]
            self._design = ClusterEffects(level, covariates, cluster[self._members])

    def with_known(self, draw: Values) -> Floats:
        return np.vstack([draw[self.name], self.effects])

    def variances(self, draw: Values) -> Floats:
        """Roughly what these effects add to each trait's."""
        directions = self._reach(draw)[self._level.traits]
        return self._sigma(draw).diagonal() @ directions**2

    def redraw(
        self,
        theta: Floats,
        expected: Floats,
        precision: Floats,
        draw: Values,
        rng: np.random.Generator,
    ) -> None:
        """Keeps `expected` up to date."""
        members, reach, design = self._members, self._reach(draw), self._design
        variances, axes = np.linalg.eigh(self._sigma(draw))
        root = axes * np.sqrt(np.maximum(variances, 0))
        expected[members] -= design.shifts(self.effects, reach)
        residuals = (theta - expected)[members]
        self.effects = design.draw_standardised(residuals, precision, reach, root, rng) @ root.T
        expected[members] += design.shifts(self.effects, reach)

    def _sigma(self, draw: Values) -> Floats:
        return draw[f"Sigma{self._level.suffix}"]

    def _reach(self, draw: Values) -> Floats:
        return self._paths.reach_at(draw)[:, : self._paths.measured]
