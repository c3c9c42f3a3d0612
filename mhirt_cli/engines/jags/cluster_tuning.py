"""How the centred form samples each level's effects, by how well the data show them."""

import numpy as np

from mhirt_cli.arrays import Bools, Floats, Values, group_sums
from mhirt_cli.model.build import Model
from mhirt_cli.model.edits import PRIOR_VARIABLES
from mhirt_cli.model.structure.terms import Level

_FAINT = 0.5
"""Below this reliability, an effect gains more from being stretched than from being centred."""
_FEW_CLUSTERS = 10
_PRIOR = PRIOR_VARIABLES["cov"] - {"lambda"}


class ClusterTuning:
    def __init__(self, model: Model) -> None:
        self._structure = model.structure
        self._shares: dict[str, Floats] = {}
        self._faint: dict[str, Bools] = {}
        for level, variances in zip(model.structure.levels, model.sketch.variances, strict=True):
            precisions = _precisions(model, level)
            reliabilities = 1 - 1 / (1 + variances * precisions)
            faint = (reliabilities.mean(axis=0) < _FAINT) & precisions.any(axis=0)
            faint &= len(precisions) > _FEW_CLUSTERS and _has_usual_prior(model, level.suffix)
            self._shares[level.suffix], self._faint[level.suffix] = reliabilities * ~faint, faint
        self.stretched = [s for s, faint in self._faint.items() if faint.any()]
        """The suffixes of the levels whose prior is stated on a working scale."""
        self.restated = {name + s for name in ("Omega", "mixing") for s in self.stretched}

    def data(self) -> Values:
        data: Values = {}
        for level in self._structure.levels:
            s = level.suffix
            data[f"share{s}.s"] = self._shares[s]
            data[f"faint{s}.s"] = self._faint[s].astype(float)
            data[f"member{s}.s"] = self._structure.clusters_of(level).first_person.astype(float) + 1
        return data

    def inits(self, usual: Values) -> Values:
        inits = {}
        for s in self.stretched:
            inits[f"half{s}.s"] = np.sqrt(usual[f"mixing{s}"])
            stretch = inits[f"half{s}.s"] ** self._faint[s]
            inits[f"Omega{s}.w"] = usual[f"Omega{s}"] * np.outer(stretch, stretch)
            inits[f"u{s}.s"] = usual[f"u{s}.s"] / stretch
        return inits


def _has_usual_prior(model: Model, suffix: str) -> bool:
    """The half-t prior, unedited."""
    names = {name + suffix for name in _PRIOR}
    return names <= model.structure.variables - model.edits.places.keys()


def _precisions(model: Model, level: Level) -> Floats:
    """Of each cluster's effects, given the traits (Papaspiliopoulos and others, 2003).

    That of a varying loading is not known from the data, and is 0.
    """
    structure, sketch = model.structure, model.sketch
    reach = structure.paths.reach_at({"loading": sketch.loading})[:, : structure.trait_count]
    precision = (reach @ np.linalg.inv(sketch.within) @ reach.T).diagonal()
    clusters = structure.clusters_of(level)
    squares = level.regressors(structure.dataset.covariates_per_person()) ** 2
    sums = group_sums(squares, clusters.of_person, len(clusters))
    return sums[:, level.term_of_row] * precision[level.traits]
