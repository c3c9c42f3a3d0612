"""The reported parameters: their names in the user's labels, and their values on the user's
scale."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values, group_means
from mhirt_cli.errors import InputError, listing
from mhirt_cli.model.build import Model

STRUCTURE_VARIABLES = ("loading", "cor", "effect_W", "effect_Z", "Sigma")


@dataclass(frozen=True)
class Parameter:
    family: str
    labels: tuple[str, ...]
    draws: Floats
    """Chains by draws."""
    kind: str
    """"item", "structure", or "derived" for a function of other reported parameters."""

    @property
    def name(self) -> str:
        return f"{self.family}[{','.join(self.labels)}]"


def item_variables(model: Model) -> list[str]:
    return list(dict.fromkeys(p.variable for block in model.blocks for p in block.parameters))


def traced_variables(model: Model) -> list[str]:
    """The BUGS variables that the reported parameters are made from."""
    return item_variables(model) + [v for v in STRUCTURE_VARIABLES if v in model.program.shapes]


def reported_parameters(model: Model, traces: Values) -> list[Parameter]:
    """`traces` holds each traced variable with two leading axes, for chains and draws."""
    return [*_of_structure(model, traces), *_derived(model, traces), *_of_items(model, traces)]


def require_distinct_names(model: Model) -> None:
    traces = {
        name: np.ones((1, 1, *model.program.shapes[name])) for name in traced_variables(model)
    }
    names = [parameter.name for parameter in reported_parameters(model, traces)]
    traits = [*model.structure.spec.traits, f"{model.structure.parent}_within"]
    columns = [*traits, *(f"{trait}_sd" for trait in traits)]
    clusters = model.dataset.clusters
    names += [*columns, *{str(model.dataset.ids.name), *(clusters.ids if clusters else ())}]
    if clashes := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"traits: the results would hold two things named {listing(clashes)}. Rename the trait."
        )


def _of_items(model: Model, traces: Values) -> Iterator[Parameter]:
    cells: dict[str, dict[tuple[str, tuple[int, ...]], tuple[str, ...]]] = {}
    for block in model.blocks:
        for parameter in block.parameters:
            if parameter.level == "item":
                rows = {i: (item.name, item.codes) for i, item in enumerate(block.items)}
            else:
                rows = {i.trait: (model.dataset.traits[i.trait], i.scale) for i in block.items}
            for cell in np.argwhere(model.program.defined_cells(parameter.variable)).tolist():
                if cell[0] in rows:
                    name, codes = rows[cell[0]]
                    labels = (name, *(str(codes[k + 1]) for k in cell[1:]))
                    cells.setdefault(parameter.label, {})[parameter.variable, tuple(cell)] = labels
    for family, members in cells.items():
        for (variable, place), labels in members.items():
            by_cell = np.moveaxis(traces[variable], (0, 1), (-2, -1))
            yield Parameter(family, labels, by_cell[place], "item")


def _of_structure(model: Model, traces: Values) -> Iterator[Parameter]:
    structure, dataset = model.structure, model.dataset
    traits = list(enumerate(dataset.traits))
    if structure.parent:
        for v, trait in traits:
            draws = traces["loading"][..., v]
            yield Parameter("loading", (trait, structure.parent), draws, "structure")
    if structure.correlated:
        for (v, first), (w, second) in combinations(traits, 2):
            yield Parameter("cor", (first, second), traces["cor"][..., v, w], "structure")
    for level, design in dataset.designs.items():
        for k, covariate in enumerate(design.names):
            for v, trait in traits:
                draws = traces[f"effect_{level}"][..., k, v] / design.units[k]
                yield Parameter("effect", (trait, covariate), draws, "structure")
    if dataset.clusters and structure.random_intercepts:
        for (v, first), (w, second) in combinations_with_replacement(traits, 2):
            labels = (dataset.clusters.name, first, second)
            yield Parameter("cov", labels, traces["Sigma"][..., v, w], "structure")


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
            shares.append(Parameter("icc", (clusters.name, trait), icc, "derived"))
        if not dataset.designs:
            continue
        effects = np.concatenate([traces[f"effect_{level}"] for level in dataset.designs], axis=-2)
        effect = (effects @ weight[..., None])[..., 0]
        explained = _quadratic(effect, total)
        variance = explained + residual + 1
        shares.append(Parameter("r2", (trait,), explained / variance, "derived"))
        if clusters:
            between = _quadratic(effect, _between_clusters(covariates, clusters.of_person))
            icc = (np.maximum(between, 0) + residual) / variance
            shares.append(Parameter("icc_unconditional", (clusters.name, trait), icc, "derived"))
    return sorted(shares, key=lambda share: share.family)


def _quadratic(vector: Floats, matrix: Floats) -> Floats:
    return np.einsum("...v,...vw,...w->...", vector, matrix, vector)


def _between_clusters(covariates: Floats, cluster: Ints) -> Floats:
    """The covariates' covariance less its pooled within-cluster part."""
    count = int(cluster.max()) + 1
    within = covariates - group_means(covariates, cluster, count)[cluster]
    total = covariates.T @ covariates / len(cluster)
    return total - within.T @ within / (len(cluster) - count)
