"""Which way a trait points, when its items' formulas would fit its mirror image as well."""

from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Bools, Floats
from mhirt_cli.data.responses import Responses
from mhirt_cli.data.scaling import scale_categories
from mhirt_cli.errors import InputError, suggestion
from mhirt_cli.model.anchoring.anchors import Anchors
from mhirt_cli.model.anchoring.scale import sets_direction
from mhirt_cli.model.blocks import Block
from mhirt_cli.spec.schema import Spec

_CLEAR = 3
"""Standard errors by which an anchor's highest category should lie above its lowest."""


@dataclass(frozen=True)
class Orientation:
    signed: Bools
    """For each item, whether its model lets it point either way."""
    values: Floats
    """Items by categories: scores that rise with the trait."""
    anchors: dict[int, int]
    """The anchor item of each trait that needs one."""
    unclear: list[int]
    """Anchors that hardly point either way."""


def orient(
    spec: Spec,
    traits: list[str],
    blocks: list[Block],
    signed: list[Block],
    responses: Responses,
    fixed: Anchors | None = None,
) -> Orientation:
    names = [item.name for block in blocks for item in block.items]
    free = np.zeros(len(names), dtype=bool)
    for block in signed:
        free[block.item_range] = True
    values = np.tile(np.arange(float(responses.categories_of_item.max())), (len(names), 1))
    clarity = np.zeros(len(names))
    if signed:
        scaling = scale_categories(responses, free)
        values[free] = scaling.values[free]
        clarity = np.divide(*scaling.contrast(responses.categories_of_item))
    anchors = {}
    for v, trait in enumerate(traits):
        own, named = np.flatnonzero(responses.trait_of_item == v), spec.traits[trait].anchor
        key = f"traits.{trait}.anchor"
        pinned = fixed and sets_direction(fixed, v)
        if pinned or not free[own].all():
            if named:
                cause = "fixed items" if pinned else "item models"
                raise InputError(f"{key}: its {cause} already fix its direction. Remove this.")
            if fixed and free[own].all() and _agreement(fixed, v, clarity) < 0:
                values[own] = -values[own]
            continue
        if named and named not in (choices := [names[i] for i in own]):
            raise InputError(f"{key}: '{named}' is not its item. {suggestion(named, choices)}")
        if (clarity[names.index(named)] if named else clarity[own].sum()) < 0:
            values[own], clarity[own] = -values[own], -clarity[own]
        anchors[v] = names.index(named) if named else int(own[clarity[own].argmax()])
    return Orientation(free, values, anchors, [i for i in anchors.values() if clarity[i] < _CLEAR])


def _agreement(fixed: Anchors, trait: int, clarity: Floats) -> float:
    """Positive if the items point the way that their fixed values do."""
    total = 0.0
    for parameter, own in fixed.of_trait(trait).items():
        rows, centre = fixed.values[parameter], own.mean() * (parameter.role == "location")
        for block, i, row in parameter.rows() if parameter.signed else ():
            if row in rows and block.items[i].trait == trait:
                total += (rows[row][-1].value - centre) * clarity[block.first_item + i]
    return total
