"""What is said before sampling: the data and the model as they were understood, and the plan."""

from collections import Counter

import numpy as np

from mhirt_cli.errors import listing
from mhirt_cli.model.build import Model
from mhirt_cli.model.fixed import description
from mhirt_cli.model.form import Form
from mhirt_cli.model.structure.whole import Structure
from mhirt_cli.model.text import ModelText
from mhirt_cli.spec.schema import Sampling

_TITLES = {"dic": "DIC", "ppmc": "predictive checks", "curves": "item curves"}
_COVARIANCES = {
    "full": ", which correlate freely",
    "diagonal": ", which are independent",
    "factor": ", through a trait of its own",
}


def describe(model: Model) -> list[str]:
    return [*outline(model), *_from_the_data(model), *model.findings.lines, *_unclear(model)]


def outline(model: Model) -> list[str]:
    """What holds whatever the responses are."""
    lines = summary(model)
    for column in model.columns:
        levels = (
            f": {listing(column.levels, 8)}" if column.levels not in ([], column.sources) else ""
        )
        lines.append(f"{column.label} is read from {listing(column.sources)}{levels}.")
    return lines


def summary(form: Form) -> list[str]:
    dataset, structure = form.dataset, form.structure
    where = "".join(f" in {len(own):,} clusters ({own.name})" for own in dataset.levels)
    lines = [
        f"{len(dataset.layout.kept):,} persons{where}, {len(dataset.items):,} items, "
        f"{dataset.response_count:,} responses."
    ]
    for v, trait in enumerate(dataset.traits):
        kinds = Counter(
            f"{name} coded {item.categories[0]}..{item.categories[-1]}{' reversed' * item.reverse}"
            for block, name in zip(form.blocks, form.text.item_models, strict=True)
            for item in block.items
            if item.trait == v
        )
        lines.append(f"{trait}: " + ", ".join(f"{n} x {kind}" for kind, n in kinds.items()) + ".")
    if dataset.unused_items:
        lines.append(f"In no trait, so left out: {listing(dataset.unused_items)}.")
    if dataset.designs:
        lines.append(f"Covariates: {', '.join(dataset.covariate_names)}.")
    return lines + _effects(structure) + description(form) + _own_files(form.text)


def _effects(structure: Structure) -> list[str]:
    """Those that are not the usual ones."""
    dataset, names, lines = structure.dataset, structure.paths.names, []
    for key, mask in structure.masks.items():
        for covariate, row in zip(dataset.designs[key].names, mask, strict=True):
            if (traits := [names[t] for t in np.flatnonzero(row)]) != dataset.traits:
                lines.append(f"{covariate} acts on {listing(traits)}.")
    if dataset.levels and not structure.levels:
        lines.append("The clusters have no random effects: this is a single-level fit.")
    for level in structure.levels:
        if level.labels != dataset.traits or level.covariance != "full" or dataset.levels[1:]:
            how = _COVARIANCES[level.covariance] * (len(level.labels) > 1)
            lines.append(f"Each {level.name} has effects on {listing(level.labels, 24)}{how}.")
    return lines


def plan(sampling: Sampling) -> str:
    if sampling.iterations:
        return f"Sampling {sampling.chains} chains of {sampling.iterations:,} iterations."
    return (
        f"Sampling {sampling.chains} chains until R-hat <= {sampling.rhat:g} and ESS >= "
        f"{sampling.ess:,}, or up to {sampling.max_iterations:,} iterations each."
    )


def _unclear(model: Model) -> list[str]:
    names = listing(model.item_names[i] for i in model.orientation.unclear)
    return [
        f"Warning: {names} hardly points either way, so it is a poor anchor. Name an item at one "
        "end under the trait's `anchor`."
    ] * bool(names)


def _own_files(text: ModelText) -> list[str]:
    lines = []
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
    for parent, anchor in model.positive_loadings.items():
        if "loading" not in model.edits.places:
            own = model.structure.spec.traits[parent].governs
            governed = "the traits" if model.structure.paths.usual else listing(own)
            lines.append(f"{parent} governs {governed}; the loading of {anchor} is held positive.")
    if grouping := model.grouping:
        groups = listing(model.dataset.covariate_names[k] for k in grouping.columns)
        held = f"anchored on {listing(grouping.anchors, 8)}" if grouping.anchors else "shrunk to 0"
        lines.append(f"Items may differ by {groups}, {held}.")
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
