"""A spec and its data as one BUGS model. All that is known of the model is read from its text,
so templates, overrides and a file edited by hand are treated alike."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Draw, Statements, definitions, names_used
from mhirt_cli.data.classical import Moments, moments
from mhirt_cli.data.responses import Responses
from mhirt_cli.errors import InputError
from mhirt_cli.model.anchoring.names import ANCHORED, LABELS, LINK
from mhirt_cli.model.axes import Axes
from mhirt_cli.model.columns import Column, read_columns
from mhirt_cli.model.edits import Edits, require_same_shapes
from mhirt_cli.model.evaluator import Evaluator
from mhirt_cli.model.form import Form
from mhirt_cli.model.orientation import Orientation, orient
from mhirt_cli.model.quantities import Quantity, find_quantities
from mhirt_cli.model.structure import one_factor_loadings


@dataclass(frozen=True)
class Model(Form):
    evaluator: Evaluator
    columns: list[Column]
    axes: Axes
    quantities: list[Quantity]
    edits: Edits
    orientation: Orientation
    moments: Moments
    anchor: int

    @property
    def responses(self) -> Responses:
        return self.evaluator.responses

    @property
    def program(self) -> Program:
        return self.evaluator.program

    @cached_property
    def usual_program(self) -> Program:
        """The built-in structure alone."""
        return self.structure.program(self.anchor)

    @cached_property
    def item_names(self) -> list[str]:
        return [item.name for block in self.blocks for item in block.items]

    def has(self, variable: str) -> bool:
        """Whether the model has this variable of the built-in structure."""
        return variable in self.structure.variables and variable in self.program.shapes

    def has_link(self, variable: str) -> bool:
        """Whether it has this one of the variables that fixed items bring."""
        return bool(self.anchors) and variable in LINK and variable in self.program.shapes

    def reported_as(self, variable: str) -> str:
        """A variable of the structure, or its twin on the scale of the fixed items."""
        return ANCHORED.get(variable, variable) if self.anchors else variable

    def expected_traits(self, values: Values) -> Floats:
        """Each person's traits as the built-in structure predicts them."""
        if "expected" not in self.structure.variables:
            return np.zeros(self.responses.shape)
        return self.usual_program.evaluate(values, ["expected"])["expected"]


def build_model(form: Form) -> Model:
    structure, blocks, text, statements = form.structure, form.blocks, form.text, form.statements
    spec, dataset, facts, signed = structure.spec, form.dataset, form.facts, form.signed
    scales = form.trait_categories
    responses = Responses.of([block.items for block in blocks], dataset.layout, len(dataset.traits))
    columns = read_columns(facts, spec.data, dataset, blocks, responses)
    orientation = orient(spec, dataset.traits, blocks, signed, responses, form.anchors)
    clusters = dataset.clusters if structure.random_intercepts else None
    scores = orientation.values[responses.item, responses.score]
    summary = moments(responses, scores, clusters.of_person if clusters else None)
    anchor = structure.anchor(one_factor_loadings(summary.within))

    data = text.trait_lists | structure.data(anchor)
    data["K_trait"] = np.array([len(scales.get(v, ())) for v in range(len(dataset.traits))], float)
    anchored = np.zeros(len(orientation.signed))
    anchored[list(orientation.anchors.values())] = 1
    data |= {"anchored" + block.suffix: anchored[block.item_range] for block in signed}
    for block, first in zip(blocks, form.lowest, strict=True):
        data |= block.data(responses, first)
    for column in columns:
        data |= column.data
    if form.anchors:
        data |= form.anchors.data(statements, data)
    outcomes = [block.outcome for block in blocks]
    evaluator = Evaluator(text.source, used_by(statements, data), outcomes, responses)
    _require_data_left_alone(evaluator, columns)

    axes = Axes.of(dataset, blocks, columns, list(text.trait_lists), scales)
    if form.anchors:
        axes = axes.with_lists(form.anchors.sizes)
        facts = [fact for fact in facts if fact.name not in form.anchors.settled]
    own = find_quantities(statements, facts, evaluator.program, axes, blocks, structure.variables)
    if form.anchors:
        own = [replace(q, label=LABELS.get(q.variable, q.label)) for q in own]
    edits = Edits.of(statements, structure, text.name)
    if edits.places:
        require_same_shapes(statements, evaluator.program, structure.program(anchor))
    parts: list[Any] = [getattr(form, field.name) for field in fields(Form)]
    parts += [evaluator, columns, axes, own, edits, orientation, summary, anchor]
    return Model(*parts)


def used_by(statements: Statements, values: Values) -> Values:
    """JAGS refuses data that its model does not mention."""
    used = names_used(statements)
    return {name: value for name, value in values.items() if name in used}


def _require_data_left_alone(evaluator: Evaluator, columns: list[Column]) -> None:
    """Only the responses and declared columns may be given a distribution, and only whole."""
    explained = {*evaluator.outcomes, *(name for column in columns for name in column.data)}
    program = evaluator.program
    for name, found in definitions(evaluator.statements).items():
        if name not in evaluator.data:
            continue
        relation, shape = found[0][0], evaluator.data[name].shape
        if name not in explained or not isinstance(relation, Draw):
            raise InputError(about(relation, f"mhirt supplies {name} as data. Use another name"))
        if program.shapes.get(name) != shape or not program.defined_cells(name).all():
            raise InputError(about(relation, f"this must cover all {shape[0]:,} values of {name}"))
