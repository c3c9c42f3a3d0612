"""How the centred form samples each level's effects, by how well the data show them."""

import numpy as np

from mhirt_cli.arrays import Floats, Values, group_sums
from mhirt_cli.model.build import Model
from mhirt_cli.model.edits import PRIOR_VARIABLES
from mhirt_cli.model.structure.terms import Level

_FAINT = 0.5
"""Below this reliability, an effect gains more from a free scale than from being centred."""
_PRIOR = PRIOR_VARIABLES["cov"] - {"lambda"}


class ClusterTuning:
    def __init__(self, model: Model) -> None:
        self._structure = model.structure
        levels = zip(model.structure.levels, model.sketch.variances, strict=True)
        self._shares = {x.suffix: _reliabilities(model, x, variances) for x, variances in levels}
        self._faint = {
            s: (share.mean(axis=0) < _FAINT) & _has_usual_prior(model, s)
            for s, share in self._shares.items()
        }
        self.stretched = [s for s, faint in self._faint.items() if faint.any()]
        """The suffixes of the levels whose prior is stated on a working scale."""
        self.restated = {name + s for name in _PRIOR for s in self.stretched}

    def data(self) -> Values:
        data: Values = {}
        for level in self._structure.levels:
            s = level.suffix
            data[f"share{s}.s"] = self._shares[s] * ~self._faint[s]
            data[f"faint{s}.s"] = self._faint[s].astype(float)
            data[f"member{s}.s"] = self._structure.clusters_of(level).first_person.astype(float) + 1
        return data

    def inits(self, usual: Values) -> Values:
        unstretched = {f"log_stretch{s}.s": np.zeros(len(self._faint[s])) for s in self.stretched}
        return unstretched | {f"{name}.w": usual[name] for name in self.restated & usual.keys()}


def _has_usual_prior(model: Model, suffix: str) -> bool:
    """The half-t prior, unedited."""
    names = {name + suffix for name in _PRIOR}
    return names <= model.structure.variables - model.edits.places.keys()


def _reliabilities(model: Model, level: Level, variances: Floats) -> Floats:
    """Of each cluster's effects, given the traits (Papaspiliopoulos and others, 2003).

    A varying loading has no regressor among the data, so it gets 0 and counts as faint.
    """
    structure, sketch = model.structure, model.sketch
    reach = structure.paths.reach_at({"loading": sketch.loading})[:, : structure.trait_count]
    precision = (reach @ np.linalg.inv(sketch.within) @ reach.T).diagonal()
    clusters = structure.clusters_of(level)
    squares = level.regressors(structure.dataset.covariates_per_person()) ** 2
    signal = group_sums(squares, clusters.of_person, len(clusters))[:, level.term_of_row]
    signal *= variances * precision[level.traits]
    return signal / (1 + signal)
