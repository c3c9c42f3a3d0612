"""The covariates and clusters of the regressions, which are the run's own."""

from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Bools, Floats, Ints
from mhirt_cli.errors import InputError, listing
from mhirt_cli.run.saved import Run


@dataclass(frozen=True)
class Design:
    names: list[str]
    matrix: Floats
    """Persons by covariates, each in its `units`."""
    units: Floats
    of_clusters: Bools
    cluster: Ints

    @property
    def size(self) -> float:
        """The harmonic mean of the clusters' sizes."""
        return float(1 / (1 / np.bincount(self.cluster)).mean())

    @property
    def degrees_of_freedom(self) -> Floats:
        """Of each effect, among the clusters or within them."""
        clusters = self.cluster.max() + 1
        among = clusters - self.of_clusters.sum() - 1
        within = len(self.cluster) - clusters - (~self.of_clusters).sum()
        return np.maximum(np.where(self.of_clusters, among, within), 1.0)


def choose_design(run: Run, wanted: list[str] | None) -> Design:
    """With all the run's covariates, if `wanted` is None."""
    designs, cluster = run.precedent.designs, np.array(run.precedent.levels[0].of_person)
    names = {name.casefold(): name for design in designs.values() for name in design.covariates}
    for name in (name for name in wanted or () if name.casefold() not in names):
        raise InputError(
            f"--covariates: the plausible values were not conditioned on '{name}', so its effect "
            "would be biased towards 0. Add it to the spec and fit again. The run has "
            f"{listing(names.values()) or 'no covariates'}."
        )
    chosen = names.keys() if wanted is None else {name.casefold() for name in wanted}
    terms, columns, units, of_clusters = [], [], [], []
    for level, design in designs.items():
        own = [known for name, known in design.covariates.items() if name.casefold() in chosen]
        labels = {label for known in own for label in (*known.columns, known.indicator)}
        for k in (k for k, name in enumerate(design.names) if name in labels):
            terms.append(design.names[k])
            columns.append(run.fitted.data[level][cluster if level == "Z" else slice(None), k])
            units.append(design.units[k])
            of_clusters.append(level == "Z")
    matrix = np.reshape(columns, (-1, len(cluster))).T
    return Design(terms, matrix, np.array(units), np.array(of_clusters, dtype=bool), cluster)
