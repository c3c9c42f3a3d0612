"""Results on the scale of the mean difficulty or the first slope.

Every draw is put on that scale, so the posterior and the sampler are those of any other.
"""

from dataclasses import replace

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values
from mhirt_cli.bugs.distributions import Law
from mhirt_cli.bugs.parser import parse
from mhirt_cli.errors import InputError, listing
from mhirt_cli.model.anchoring.fixable import Fixable, fixable_in
from mhirt_cli.model.assembly import ItemPart
from mhirt_cli.model.blocks import Block
from mhirt_cli.model.evaluator import Evaluator
from mhirt_cli.model.locations import LOCATION_PRIOR
from mhirt_cli.model.quantities import Quantity, trait_of_rows
from mhirt_cli.model.structure.whole import Structure
from mhirt_cli.spec.schema import Identification

_CHECKED_POINTS = 3


def identified(items: ItemPart, structure: Structure, blocks: list[Block]) -> ItemPart:
    if (wanted := structure.spec.identification) == Identification():
        return items
    parameters, places, slopes = fixable_in(items, blocks), [], []
    for block in blocks if wanted.origin == "items" else ():
        own = _with_role("location", "origin", block, parameters)
        places.append({"s": block.suffix, "variable": own.variable} | _layout(own))
    for v in range(structure.trait_count) if wanted.unit == "first_slope" else ():
        first = next(item for item in structure.dataset.items if item.trait == v)
        block = next(block for block in blocks if any(item is first for item in block.items))
        own = _with_role("scale", "unit", block, parameters)
        row = [item.name for item in block.items].index(first.name) if own.of_items else v
        slopes.append((own.variable, row + 1))
    link = parse(structure.render("structure/identification", blocks=places, slopes=slopes))
    return replace(items, sections=[*items.sections, link])


def with_checked_roles(
    quantities: list[Quantity], evaluator: Evaluator, wanted: Identification
) -> list[Quantity]:
    """The declared roles must leave the probabilities alone. One that is only reported gets the
    role that it is seen to have."""
    if wanted == Identification():
        return quantities
    program, rng = evaluator.program, np.random.default_rng(0)
    if obstacle := evaluator.obstacle or program.obstacle(program.unknowns, []):
        raise InputError(f"identification: mhirt cannot check another scale. {obstacle}")
    reported = [q.variable for q in quantities]

    def near_typical(_: str, cells: Ints, law: Law) -> Floats:
        return law.nudged(typical := law.typical(), rng.normal(0, 0.5, typical.shape))

    found = list(quantities)
    for _ in range(_CHECKED_POINTS):
        origin, log_unit = rng.normal(0, 0.5, (2, evaluator.responses.shape[1]))
        frame = (
            origin * (wanted.origin == "items"),
            np.exp(log_unit * (wanted.unit != "residual_sd")),
        )
        point = program.choose({}, program.unknowns, near_typical)
        point = {name: point[name] for name in program.unknowns}
        moved = point | {"theta1": frame[0] + frame[1] * point["theta1"]}
        moved |= {q.random: _moved(q, point[q.random], *frame) for q in quantities if q.random}
        here, there = map(evaluator.probabilities, (point, moved))
        if not np.allclose(here, there, rtol=1e-9, atol=1e-12):
            raise _refusal([q.label for q in quantities if q.random and not (q.role or q.latent)])
        before, after = (program.evaluate(values, reported) for values in (point, moved))
        found = [_as_seen(quantity, before, after, frame) for quantity in found]
    return found


def _as_seen(q: Quantity, before: Values, after: Values, frame: tuple[Floats, Floats]) -> Quantity:
    if q.variable in LOCATION_PRIOR:
        return q
    for role in (q.role, "location", "distance", "scale"):
        expected = _moved(own := replace(q, role=role), before[q.variable], *frame)
        if np.allclose(expected, after[q.variable], equal_nan=True):
            return own
    raise _refusal([q.label])


def _moved(quantity: Quantity, value: Floats, origin: Floats, unit: Floats) -> Floats:
    if not quantity.by_trait:
        return value
    trait = trait_of_rows(quantity, len(value))
    return quantity.moved(value, origin[trait], unit[trait])


def _refusal(labels: list[str]) -> InputError:
    return InputError(
        f"identification: mhirt cannot put {listing(labels) or 'this item model'} on that scale. "
        "Each parameter that changes with it must be an item's or a trait's, and be declared a "
        "`location`, `distance` or `scale`."
    )


def _layout(parameter: Fixable) -> dict[str, bool]:
    return {"stepped": parameter.stepped, "of_items": parameter.of_items}


def _with_role(role: str, key: str, block: Block, parameters: list[Fixable]) -> Fixable:
    own = [p for p in parameters if p.role == role and any(user is block for user in p.users)]
    if role == "scale":
        own = [p for p in own if not p.stepped and p.bounds[0] >= 0]
    if len(own := [p for p in own if p.of_items] or own) != 1:
        what = "location" if role == "location" else "positive slope"
        raise InputError(
            f"identification.{key}: that needs each item to have one {what}, and {block.model} "
            f"declares {listing(p.label for p in own) or 'none'}."
        )
    return own[0]
