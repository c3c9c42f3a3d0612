"""What shifts each trait: which covariates act on it, and which effects vary by cluster."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mhirt_cli.arrays import Bools, Floats, Ints
from mhirt_cli.data.clusters import Clusters
from mhirt_cli.data.dataset import Dataset
from mhirt_cli.data.sample import indicator_name
from mhirt_cli.errors import InputError, suggestion
from mhirt_cli.model.structure.paths import Paths
from mhirt_cli.spec.schema import Spec


class Term(NamedTuple):
    """What a cluster's effect multiplies: 1, a column of W, or a parent trait."""

    covariate: int | None = None
    parent: int | None = None


INTERCEPT = Term()


class Row(NamedTuple):
    trait: int
    term: Term


@dataclass(frozen=True)
class Level:
    """One that has random effects."""

    name: str
    suffix: str
    covariance: str
    rows: list[Row]
    """The columns of u: intercepts first."""
    term_names: list[str]
    """Blank for the intercept."""
    labels: list[str]
    """Of the rows."""

    @cached_property
    def terms(self) -> list[Term]:
        return list(dict.fromkeys(row.term for row in self.rows))

    @cached_property
    def term_of_row(self) -> Ints:
        return np.array([self.terms.index(row.term) for row in self.rows])

    @property
    def traits(self) -> list[int]:
        return [row.trait for row in self.rows]

    def regressors(self, covariates: Floats) -> Floats:
        """Persons by terms, with a parent trait at its mean."""
        columns = np.zeros((len(covariates), len(self.terms)))
        for s, term in enumerate(self.terms):
            columns[:, s] = term == INTERCEPT if term.covariate is None else covariates[:, term[0]]
        return columns


def family(variable: str) -> str:
    """A variable of the structure, less the suffix of its level."""
    return re.sub(r"_\d$", "", variable)


def effect_masks(spec: Spec, dataset: Dataset, paths: Paths) -> dict[str, Bools]:
    """For each design, its columns by the traits that they act on."""
    masks = {
        key: np.zeros((len(own.names), paths.count), bool) for key, own in dataset.designs.items()
    }
    for key, readings in dataset.readings.items():
        for reading in readings:
            traits = _traits(reading.options.traits, paths, f"the covariate {reading.name}")
            for label in filter(None, (*reading.columns, indicator_name(reading, readings))):
                masks[key][dataset.designs[key].names.index(label), traits] = True
    for k, (first, _) in enumerate(dataset.designs["X"].factors if "X" in masks else ()):
        masks["X"][k] = masks["W"][first]
    return {
        key: m if m[:, paths.measured :].any() else m[:, : paths.measured]
        for key, m in masks.items()
    }


def random_levels(
    spec: Spec, dataset: Dataset, paths: Paths, masks: dict[str, Bools]
) -> list[Level]:
    levels = []
    for clusters in dataset.levels:
        own, key = spec.clusters[clusters.name], f"clusters.{clusters.name}"
        terms = {INTERCEPT: ("", _traits(own.traits, paths, key))}
        for name, slope in own.random_slopes.items():
            where = f"{key}.random_slopes.{name}"
            for term, label, usual in _slope_terms(name, where, clusters, dataset, paths, masks):
                chosen = _traits(slope.traits, paths, where) if slope.traits else usual
                for t in set(chosen) - set(usual):
                    raise InputError(f"{where}: {name} does not act on {paths.names[t]}.")
                terms[term] = label, chosen
        rows = [Row(t, term) for term, (_, traits) in terms.items() for t in traits]
        labels = [":".join(filter(None, (paths.names[t], terms[term][0]))) for t, term in rows]
        names = [name for name, _ in terms.values()]
        if own.covariance != "none":
            levels.append(
                Level(clusters.name, clusters.suffix, own.covariance, rows, names, labels)
            )
    return levels


def _slope_terms(
    name: str, key: str, clusters: Clusters, dataset: Dataset, paths: Paths, masks: dict[str, Bools]
) -> list[tuple[Term, str, list[int]]]:
    """Each with its label, and the traits that it acts on."""
    readings = {reading.name: reading for reading in dataset.readings["W"]}
    parents = {paths.names[p.parent]: p.parent for p in paths.paths if p.parent < paths.count}
    if name in readings and name in parents:
        raise InputError(f"{key}: that is both a covariate and a trait. Rename the trait.")
    if name in parents:
        children = [path.child for path in paths.paths if path.parent == parents[name]]
        return [(Term(parent=parents[name]), name, children)]
    if name not in readings:
        advice = suggestion(name, [*readings, *parents], "List it under `covariates` too.")
        raise InputError(
            f"{key}: that is neither a person covariate nor a trait that acts on others. {advice}"
        )
    design, found = dataset.designs["W"], []
    for label in readings[name].columns:
        values = design.matrix[:, k := design.names.index(label)]
        if np.allclose(values, values[clusters.first_person[clusters.of_person]]):
            raise InputError(
                f"{key}: {label} does not vary within any {clusters.name}, so none has a slope."
            )
        found.append((Term(covariate=k), label, np.flatnonzero(masks["W"][k]).tolist()))
    return found


def _traits(names: list[str] | None, paths: Paths, whose: str) -> list[int]:
    known = paths.names[: paths.count]
    for name in names or ():
        if name not in known:
            raise InputError(
                f"`traits` of {whose}: there is no '{name}'. {suggestion(name, known)}"
            )
    return sorted({*map(known.index, names)}) if names else list(range(paths.measured))
