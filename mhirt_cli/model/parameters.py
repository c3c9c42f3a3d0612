"""The reported parameters: their names in the user's labels, and their values on the user's
scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement, product

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values, group_means
from mhirt_cli.model.anchoring.names import LABELS, SD, WATCHED
from mhirt_cli.model.build import Model
from mhirt_cli.model.quantities import labelled_cells


@dataclass(frozen=True)
class Parameter:
    family: str
    labels: tuple[str, ...]
    draws: Floats
    """Chains by draws."""
    kind: str
    """"item", "structure", or "shared" for a template's parameter that is not an item's."""
    derived: bool = False
    """Whether it is a function of other reported parameters."""

    @property
    def name(self) -> str:
        return indexed(self.family, self.labels)


@dataclass(frozen=True)
class Slot:
    """Where a reported parameter is among the BUGS variables."""

    family: str
    labels: tuple[str, ...]
    variable: str
    cell: tuple[int, ...]
    kind: str
    derived: bool = False
    unit: float = 1
    """The variable is the parameter times this."""
    in_sds_of: tuple[int, ...] = ()
    """The traits by whose anchored SDs the variable is also divided."""

    @property
    def name(self) -> str:
        return indexed(self.family, self.labels)

    def read(self, traces: Values) -> Parameter:
        draws = np.moveaxis(traces[self.variable], (0, 1), (-2, -1))[self.cell] / self.unit
        for trait in self.in_sds_of:
            draws = draws * traces[SD][..., trait]
        return Parameter(self.family, self.labels, draws, self.kind, self.derived)


def indexed(family: str, labels: tuple[str, ...]) -> str:
    return f"{family}[{','.join(labels)}]" if labels else family


def slots(model: Model) -> list[Slot]:
    return [*_of_structure(model), *_of_quantities(model)]


def reported_parameters(model: Model, traces: Values) -> list[Parameter]:
    """`traces` holds each traced variable with two leading axes, for chains and draws."""
    structure, own = ([s.read(traces) for s in f(model)] for f in (_of_structure, _of_quantities))
    return [*structure, *([] if model.edits.of_traits else _derived(model, traces)), *own]


def _of_quantities(model: Model) -> Iterator[Slot]:
    families = list(dict.fromkeys(quantity.label for quantity in model.quantities))
    for quantity in sorted(model.quantities, key=lambda q: families.index(q.label)):
        if not (quantity.latent or model.has_link(quantity.variable)):
            kind, derived = "item" if quantity.level == "item" else "shared", not quantity.random
            for cell, labels in labelled_cells(quantity, model.program, model.axes).items():
                if not (model.anchors and model.anchors.fixes(quantity.variable, cell)):
                    yield Slot(quantity.label, labels, quantity.variable, cell, kind, derived)


def _of_link(model: Model) -> Iterator[Slot]:
    traits = model.dataset.traits
    for variable, label in LABELS.items():
        if model.has_link(variable) and variable in model.program.unknowns:
            for v, trait in enumerate(traits):
                yield Slot(label, (trait,), variable, (v,), "structure")
    for n in range(model.program.shapes[WATCHED][0]) if model.has_link(WATCHED) else ():
        yield Slot("score", (model.dataset.ids[n], traits[0]), WATCHED, (n,), "structure", True)


def _of_structure(model: Model) -> Iterator[Slot]:
    dataset, traits = model.dataset, list(enumerate(model.dataset.traits))
    anchored = bool(model.anchors)
    yield from _of_link(model)
    if model.structure.parent and model.has("loading"):
        for v, trait in traits:
            yield Slot("loading", (trait, model.structure.parent), "loading", (v,), "structure")
    if model.has("cor"):
        for (v, first), (w, second) in combinations(traits, 2):
            yield Slot("cor", (first, second), "cor", (v, w), "structure")
    for level, design in dataset.designs.items():
        if model.has(variable := f"effect_{level}"):
            for (k, covariate), (v, trait) in product(enumerate(design.names), traits):
                slot = Slot("effect", (trait, covariate), variable, (k, v), "structure")
                yield replace(slot, unit=design.units[k], in_sds_of=(v,) * anchored)
    if dataset.clusters and model.has("Sigma"):
        for (v, first), (w, second) in combinations_with_replacement(traits, 2):
            labels = (dataset.clusters.name, first, second)
            yield Slot("cov", labels, "Sigma", (v, w), "structure", in_sds_of=(v, w) * anchored)


def _derived(model: Model, traces: Values) -> list[Parameter]:
    """Shares of variance. Each trait's residual variance within clusters is 1."""
    dataset, parent = model.dataset, model.structure.parent
    clusters = dataset.clusters if model.structure.random_intercepts else None
    covariates = dataset.covariates_per_person()
    total = covariates.T @ covariates / len(covariates)
    # How each trait's expected value is made from those of the first-order traits.
    weights = dict(zip(dataset.traits, np.eye(len(dataset.traits)), strict=True))
    if parent:
        weights[parent] = traces["loading"] / (traces["loading"] ** 2).sum(axis=-1, keepdims=True)

    shares = []
    for trait, weight in weights.items():
        residual = _quadratic(weight, traces["Sigma"]) if clusters else np.zeros(())
        if clusters:
            icc = residual / (1 + residual)
            shares.append(Parameter("icc", (clusters.name, trait), icc, "structure", True))
        if not dataset.designs:
            continue
        effects = np.concatenate([traces[f"effect_{level}"] for level in dataset.designs], axis=-2)
        effect = (effects @ weight[..., None])[..., 0]
        explained = _quadratic(effect, total)
        variance = explained + residual + 1
        shares.append(Parameter("r2", (trait,), explained / variance, "structure", True))
        if clusters:
            between = _quadratic(effect, _between_clusters(covariates, clusters.of_person))
            icc = (np.maximum(between, 0) + residual) / variance
            shares.append(
                Parameter("icc_unconditional", (clusters.name, trait), icc, "structure", True)
            )
    return sorted(shares, key=lambda share: share.family)


def _quadratic(vector: Floats, matrix: Floats) -> Floats:
    return np.einsum("...v,...vw,...w->...", vector, matrix, vector)


def _between_clusters(covariates: Floats, cluster: Ints) -> Floats:
    """The covariates' covariance less its pooled within-cluster part."""
    count = int(cluster.max()) + 1
    within = covariates - group_means(covariates, cluster, count)[cluster]
    total = covariates.T @ covariates / len(cluster)
    return total - within.T @ within / (len(cluster) - count)
