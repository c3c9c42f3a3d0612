"""What is said before sampling: the data and the model as they were understood, and the plan."""

from collections import Counter

import numpy as np

from mhirt_cli.errors import listing
from mhirt_cli.model.build import Model
from mhirt_cli.spec.schema import Sampling

_TITLES = {"dic": "DIC", "ppmc": "predictive checks"}


def describe(model: Model) -> list[str]:
    return [*outline(model), *_from_the_data(model), *_data_warnings(model)]


def outline(model: Model) -> list[str]:
    """What holds whatever the responses are."""
    dataset, structure = model.dataset, model.structure
    clusters = dataset.clusters
    where = f" in {len(clusters):,} clusters ({clusters.name})" if clusters else ""
    lines = [
        f"{len(dataset.ids):,} persons{where}, {len(dataset.items):,} items, "
        f"{len(model.responses):,} responses."
    ]
    for v, trait in enumerate(dataset.traits):
        kinds = Counter(
            f"{name} coded {item.scale[0]}..{item.scale[-1]}{' reversed' * item.reverse}"
            for block, name in zip(model.blocks, model.text.item_models, strict=True)
            for item in block.items
            if item.trait == v
        )
        lines.append(f"{trait}: " + ", ".join(f"{n} x {kind}" for kind, n in kinds.items()) + ".")
    if dataset.unused_items:
        lines.append(f"In no trait, so left out: {listing(dataset.unused_items)}.")
    if dataset.designs:
        lines.append(f"Covariates: {', '.join(dataset.covariate_names)}.")
    if clusters and not structure.random_intercepts:
        lines.append("The clusters have no random effects: this is a single-level fit.")
    return lines + _custom_parts(model)


def plan(sampling: Sampling) -> str:
    if sampling.iterations:
        return f"Sampling {sampling.chains} chains of {sampling.iterations:,} iterations."
    return (
        f"Sampling {sampling.chains} chains until R-hat <= {sampling.rhat:g} and ESS >= "
        f"{sampling.ess:,}, or up to {sampling.max_iterations:,} iterations each."
    )


def _data_warnings(model: Model) -> list[str]:
    warnings = []
    if len(silent := np.flatnonzero(model.responses.answered.sum(axis=1) == 0)):
        warnings.append(
            f"Warning: {len(silent):,} person(s) answered nothing, so their scores rest on the "
            f"prior alone: {listing([model.dataset.ids[k] for k in silent], 5)}."
        )
    names, orientation = model.item_names, model.orientation
    if orientation.unclear:
        warnings.append(
            f"Warning: {listing(names[i] for i in orientation.unclear)} hardly points either way, "
            "so it is a poor anchor. Name an item at one end under the trait's `anchor`."
        )
    if len(against := np.flatnonzero((model.moments.item_covariance < 0) & ~orientation.signed)):
        warnings.append(
            f"Warning: high scores on {listing(names[i] for i in against)} go with low scores on "
            "the trait's other items, but slopes are positive. Check keys and data.reverse."
        )
    return warnings


def _custom_parts(model: Model) -> list[str]:
    lines, text = [], model.text
    for column in model.columns:
        levels = f": {listing(column.levels, 8)}" if column.levels else ""
        lines.append(f"{column.label} is read from {listing(column.sources)}{levels}.")
    paths = ", ".join(str(file.path) for file in text.own_files)
    if text.by_hand:
        lines.append(f"The model is {paths}, as it stands.")
    elif paths:
        lines.append(f"Your templates in use: {paths}. The rest are built in.")
    if text.unused_files:
        lines.append(f"Your templates not in use: {listing(text.unused_files)}.")
    return lines


def _from_the_data(model: Model) -> list[str]:
    lines, traits = [], model.dataset.traits
    if (parent := model.structure.parent) and "loading" not in model.edits.places:
        anchor = traits[model.anchor]
        lines.append(f"{parent} governs the traits; the loading of {anchor} is held positive.")
    for v, item in model.orientation.anchors.items():
        lines.append(
            f"{traits[v]} could be mirrored. Its anchor is {model.item_names[item]}, whose "
            "highest category is held to lie towards the high end."
        )
    if where := model.edits.of_traits:
        lines.append(f"{where} changes the structure, so JAGS runs it untuned, which is slower.")
    return lines


def unavailable_notes(reasons: dict[str, str]) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names.setdefault(reason, []).append(_TITLES.get(name, name))
    return [f"Unavailable: {listing(same)}. {reason}" for reason, same in names.items()]
