"""Saying which person, item and line a failure is about, in the user's own terms."""

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Relation, definitions
from mhirt_cli.model.build import Model


def describe_response(model: Model, response: int) -> str:
    responses, table = model.responses, model.dataset.layout.table
    person = model.dataset.ids[responses.person[response]]
    item = model.item_names[responses.item[response]]
    return f"person '{person}', item '{item}' ({table.place(responses.row[response])})"


def describe_cell(model: Model, variable: str, cell: tuple[int, ...]) -> str:
    """`cell` counts from 0."""
    found = definitions(model.evaluator.statements)[variable]
    axes = model.axes.of_variable(found, model.program.shapes[variable])
    labels = model.axes.labels(axes, cell) if len(cell) == len(axes) else None
    parts = []
    for axis, position, label in zip(axes, cell, labels or (), strict=False):
        if axis.kind == "response" and axis.block:
            parts.append(describe_response(model, axis.block.rows(model.responses)[position]))
        else:
            parts.append(
                f"'{label}'" if axis.kind in ("level", "number") else f"{axis.kind} '{label}'"
            )
    return f"{variable} of {', '.join(parts)}" if parts else variable


def response_relation(model: Model, response: int) -> Relation:
    item = model.responses.item[response]
    block = next(block for block in model.blocks if item < block.item_range.stop)
    return definitions(model.evaluator.statements)[block.outcome][0][0]


def invalid_probabilities(model: Model, table: Floats, advice: str = "") -> str | None:
    """What is wrong with the first row that is not a distribution over its item's categories."""
    categories = model.responses.categories_of_item[model.responses.item]
    beyond = np.arange(table.shape[1]) >= categories[:, None]
    wrong = ~(table >= -1e-12) | (beyond & (table > 0))
    if not wrong.any():
        return None
    response = int(wrong.any(axis=1).argmax())
    row, count = table[response], categories[response]
    relation, where = response_relation(model, response), describe_response(model, response)
    if (row >= 0).all():
        given = np.flatnonzero(row)[-1] + 1
        problem = f"the formula has {given} categories for {where}, but the item has {count}"
        return about(relation, f"{problem}. K[i] is each item's number")
    chances = ", ".join(f"{p:.3g}" for p in row[:count])
    return f"{about(relation, f'for {where}, the chances come out as {chances}')}\n{advice}".strip()
