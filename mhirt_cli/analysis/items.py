"""The items with their parameters side by side, as `fixed.file` reads them."""

import numpy as np
import pandas as pd

from mhirt_cli.model.build import Model
from mhirt_cli.model.fixed import fixed_values
from mhirt_cli.model.locations import LOCATION_PRIOR
from mhirt_cli.model.parameters import Slot, following
from mhirt_cli.model.quantities import labelled_cells
from mhirt_cli.run.draws import Draws


def item_table(model: Model, draws: Draws) -> pd.DataFrame:
    """Posterior means, or fixed values. What a trait's items share is in each one's row."""
    traits, program = model.dataset.traits, model.program
    rows: list[dict[str, object]] = [
        {"item": item.name, "trait": traits[item.trait], "model": name}
        for block, name in zip(model.blocks, model.text.item_models, strict=True)
        for item in block.items
    ]
    for quantity in (q for q in model.quantities if q.level in ("item", "trait")):
        of_scale = model.has_link(quantity.variable) or quantity.variable in LOCATION_PRIOR
        if quantity.axes[0].kind != quantity.level or of_scale:
            continue
        readers = [b for b in model.blocks if quantity.variable in program.needs([b.outcome], [])]
        for cell in labelled_cells(quantity, program, model.axes):
            column = quantity.label + "_".join(str(k + 1) for k in cell[1:])
            slot = following(Slot("", (), quantity.variable, cell, ""), model, quantity)
            mean = slot.read(draws.traces).draws.mean()
            if quantity.block:
                rows[quantity.block.first_item + cell[0]][column] = mean
            for block in () if quantity.block else readers:
                for number, item in enumerate(block.items, block.first_item):
                    if item.trait == cell[0]:
                        rows[number][column] = mean
    fixed = fixed_values(model)
    rows = [row | fixed.get(name, {}) for row, name in zip(rows, model.item_names, strict=True)]
    return pd.DataFrame(rows).assign(responses=np.bincount(model.responses.item))
