"""Whether the fixed values set each trait's scale, and whether the free items' priors suit it."""

from collections.abc import Container

import numpy as np

from mhirt_cli.bugs.distributions import CONTINUOUS
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Number
from mhirt_cli.errors import InputError, listing
from mhirt_cli.model.anchoring.anchors import Anchors
from mhirt_cli.model.locations import held_law

_PRIOR_RANGE = 0.999
_MOST_OUTSIDE = 0.25


def require_identified(anchors: Anchors, traits: list[str]) -> None:
    """Otherwise a mean or an SD would come from the priors, and look like an estimate."""
    settings, whole = anchors.settings, _traits_with_a_whole_item(anchors)
    for v, trait in enumerate(traits):
        places = len(set(anchors.with_role(v, "location")))
        origin = places > 0 or len(anchors.with_role(v, "intercept")) > 0
        unit = places > 1 or any(anchors.with_role(v, r).any() for r in ("scale", "distance"))
        unset = {
            "origin": not (origin or v in whole or settings.mean is not None),
            "unit": not (unit or v in whole or settings.sd is not None),
            "direction": _could_mirror(anchors, v),
        }
        if lacking := [what for what, absent in unset.items() if absent]:
            fixed = listing(dict.fromkeys(p.label for p in anchors.of_trait(v))) or "nothing"
            raise InputError(
                f"fixed: for {trait}, {anchors.file} fixes {fixed}, which does not set its "
                f"{' or '.join(lacking)}. Fix all the parameters of two or more of its items."
            )


def sets_direction(anchors: Anchors, trait: int) -> bool:
    """Of a trait whose items could point either way."""
    return any(
        len(set(values)) > 1 if p.role == "location" else values.any()
        for p, values in anchors.of_trait(trait).items()
        if p.signed
    )


def require_suitable_priors(anchors: Anchors, traits: list[str], chosen: Container[str]) -> None:
    """A prior meant for a standardised trait would drag free items off a scale such as years.
    `chosen` are those that the spec states."""
    for parameter in anchors.parameters:
        prior, free = parameter.prior, set(anchors.free_rows(parameter))
        if not (prior and parameter.role) or parameter.label in chosen:
            continue
        law = held_law(prior.distribution)
        numbers = [part.value for part in law.arguments if isinstance(part, Number)]
        if law.function not in CONTINUOUS or len(numbers) < len(law.arguments):
            continue
        low, high = CONTINUOUS[law.function](*numbers).interval(_PRIOR_RANGE)
        for v in sorted(
            {block.items[i].trait for block, i, row in parameter.rows() if row in free}
        ):
            values = anchors.with_role(v, parameter.role)
            values = np.abs(values) if low >= 0 else values
            if ((values < low) | (values > high)).sum() > _MOST_OUTSIDE * len(values):
                problem = (
                    f"this prior suits a free {parameter.label} between {low:.2g} and {high:.2g}, "
                    f"but the fixed values of {traits[v]} run from {values.min():g} to "
                    f"{values.max():g}. Give one for that scale, under `priors.{parameter.label}`"
                )
                raise InputError(about(prior, problem))


def _traits_with_a_whole_item(anchors: Anchors) -> set[int]:
    """Such an item sets the scale whatever roles its template declares."""
    traits: dict[str, int] = {}
    partly: set[str] = set()
    for parameter in anchors.parameters:
        for block, i, row in parameter.rows():
            traits[block.items[i].name] = block.items[i].trait
            if row not in anchors.values.get(parameter, ()):
                partly.add(block.items[i].name)
    return {trait for name, trait in traits.items() if name not in partly}


def _could_mirror(anchors: Anchors, trait: int) -> bool:
    fixed = anchors.of_trait(trait)
    signed = [block for p in anchors.parameters if p.signed for block in p.users]
    plain = (block for p in anchors.parameters for block in p.users if block not in signed)
    directed = any(trait in block.traits for block in plain) or sets_direction(anchors, trait)
    return bool(fixed) and not directed
