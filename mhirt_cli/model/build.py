"""A spec and its data as one BUGS model. All that is known of the model is read from its text,
so templates, overrides and a file edited by hand are treated alike."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Draw, Statements, definitions, names_used, relations
from mhirt_cli.data.responses import Responses
from mhirt_cli.errors import InputError
from mhirt_cli.model.anchoring.names import ANCHORED, LABELS, LINK
from mhirt_cli.model.axes import Axes
from mhirt_cli.model.columns import Column, read_columns
from mhirt_cli.model.dif import Grouping
from mhirt_cli.model.edits import Edits, require_same_shapes
from mhirt_cli.model.evaluator import Evaluator
from mhirt_cli.model.form import Form
from mhirt_cli.model.identification import with_checked_roles
from mhirt_cli.model.orientation import Orientation, orient
from mhirt_cli.model.quantities import Quantity, find_quantities
from mhirt_cli.model.structure.conditionals import expected_traits
from mhirt_cli.model.structure.sketch import Sketch, sketch
from mhirt_cli.model.structure.terms import family
from mhirt_cli.model.structure.whole import Structure


@dataclass(frozen=True)
class Model(Form):
    evaluator: Evaluator
    columns: list[Column]
    axes: Axes
    quantities: list[Quantity]
    edits: Edits
    orientation: Orientation
    sketch: Sketch
    grouping: Grouping | None

    @property
    def responses(self) -> Responses:
        return self.evaluator.responses

    @property
    def program(self) -> Program:
        return self.evaluator.program

    @cached_property
    def usual_program(self) -> Program:
        """The built-in structure alone."""
        return _usual_program(self.structure, self.sketch)

    @cached_property
    def item_names(self) -> list[str]:
        return [item.name for block in self.blocks for item in block.items]

    @property
    def positive_loadings(self) -> dict[str, str]:
        """For each higher-order trait, the child that is its anchor."""
        paths = self.structure.paths
        anchors = (paths.paths[j] for j in self.sketch.anchors)
        return {paths.names[path.parent]: paths.names[path.child] for path in anchors}

    @cached_property
    def binary_of_persons(self) -> list[str]:
        """A template's variables that are 0 or 1, such as the mastery of an attribute."""
        draws = (r for r, _ in relations(self.statements) if isinstance(r, Draw))
        binary = {draw.target.name for draw in draws if draw.distribution.function == "dbern"}
        return [q.variable for q in self.quantities if q.level == "person" and q.variable in binary]

    def has(self, variable: str) -> bool:
        """Whether the model has this variable of the built-in structure."""
        return variable in self.structure.variables and variable in self.program.shapes

    def present(self, *families: str) -> list[str]:
        """Those of these that it has, at every level."""
        return list(filter(self.has, self.structure.named(*families)))

    def has_link(self, variable: str) -> bool:
        """Whether it has this one of the variables that another scale brings."""
        return (
            self.structure.spec.rescaled
            and family(variable) in LINK
            and variable in self.program.shapes
        )

    def reported_as(self, variable: str) -> str:
        """A variable of the structure, or its twin on the scale of the results."""
        name = family(variable)
        twin = ANCHORED.get(name, name) + variable.removeprefix(name)
        return twin if self.structure.spec.rescaled else variable

    def expected_traits(self, values: Values) -> Floats:
        """Each person's traits as the built-in structure predicts them."""
        return expected_traits(self.usual_program, values, self.responses.shape)


def build_model(form: Form) -> Model:
    structure, blocks, text, statements = form.structure, form.blocks, form.text, form.statements
    spec, dataset, facts, signed = structure.spec, form.dataset, form.facts, form.signed
    scales = form.trait_categories
    responses = Responses.of([block.items for block in blocks], dataset.layout, len(dataset.traits))
    columns = read_columns(facts, spec.data, dataset, blocks, responses)
    orientation = orient(spec, dataset.traits, blocks, signed, responses, form.anchors)
    scores = orientation.values[responses.item, responses.score]
    rough, grouping = sketch(structure, responses, scores), Grouping.of(structure)

    data = text.trait_lists | structure.data() | rough.data(structure.levels)
    if grouping:
        data |= grouping.data(dataset.covariates_per_person(), blocks)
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

    axes = Axes.of(dataset, blocks, columns, list(text.trait_lists), scales, grouping)
    if form.anchors:
        axes = axes.with_lists(form.anchors.sizes)
        facts = [fact for fact in facts if fact.name not in form.anchors.settled]
    own = find_quantities(statements, facts, evaluator.program, axes, blocks, structure.variables)
    if form.anchors:
        own = [replace(q, label=LABELS.get(q.variable, q.label)) for q in own]
    own = with_checked_roles(own, evaluator, spec.identification)
    edits = Edits.of(statements, structure, text.name)
    if edits.places:
        require_same_shapes(statements, evaluator.program, _usual_program(structure, rough))
    parts: list[Any] = [getattr(form, field.name) for field in fields(Form)]
    parts += [evaluator, columns, axes, own, edits, orientation, rough, grouping]
    return Model(*parts)


def _usual_program(structure: Structure, rough: Sketch) -> Program:
    return Program(structure.statements, structure.data() | rough.data(structure.levels))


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
