"""What a model holds fixed, for the tables and for the reader."""

from collections import Counter

from mhirt_cli.errors import listing
from mhirt_cli.model.anchoring.anchors import Anchors
from mhirt_cli.model.anchoring.values import LOGISTIC_TO_NORMAL
from mhirt_cli.model.form import Form

_TIMES = f"its slopes are multiplied by {LOGISTIC_TO_NORMAL}"
_OWN = "All results are in mhirt's convention, without that constant."
_CONVENTIONS = {
    "plain": "as they stand, with no constant 1.7.",
    "1.7": f"under the 1.7 convention: {_TIMES}. {_OWN}",
    "timss": f"under TIMSS' convention: {_TIMES}, and step k is difficulty - d_k. {_OWN}",
}


def fixed_values(model: Form) -> dict[str, dict[str, float]]:
    """By item, then by column of items.csv, in mhirt's own convention."""
    found = model.anchors.of_items() if model.anchors else {}
    return {
        item.name: {
            column: value
            for parameter, values in found[item.name].items()
            for column, value in zip(parameter.columns(len(values)), values, strict=True)
        }
        for item in model.items
        if item.name in found
    }


def description(form: Form) -> list[str]:
    if not (anchors := form.anchors):
        return []
    settings, found = anchors.settings, anchors.of_items()
    lines = [f"Item parameters are fixed from {anchors.file} {_CONVENTIONS[settings.convention]}"]
    for v, trait in enumerate(form.dataset.traits):
        names = [item.name for item in form.items if item.trait == v]
        counts = Counter(listing(p.label for p in found[n]) for n in names if n in found)
        parts = [f"{count} item(s) with fixed {labels}" for labels, count in counts.items()]
        if free := [name for name in names if name not in found]:
            parts.append(f"{len(free)} free ({listing(free, 6)})")
        lines.append(f"{trait}: {'; '.join(parts)}.")
    mean, sd = (
        "estimated" if x is None else f"fixed at {x:g}" for x in (settings.mean, settings.sd)
    )
    lines.append(
        f"Results are on the fixed items' scale: each trait's mean is {mean}, its SD {sd}."
    )
    if idle := _idle_priors(form, anchors):
        lines.append(f"All fixed, so their priors have no effect: {listing(idle)}.")
    return lines + anchors.notes


def _idle_priors(form: Form, anchors: Anchors) -> list[str]:
    free = {p.label for p in anchors.parameters if anchors.free_rows(p)}
    whole = {p.label for p in anchors.values} - free
    return [label for label in form.structure.spec.priors.of_items if label in whole]
