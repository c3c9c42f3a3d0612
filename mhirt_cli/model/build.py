"""A spec and its data as one BUGS model. All that is known of the model is read from its text,
so templates, overrides and a file edited by hand are treated alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.distributions import CATEGORICAL
from mhirt_cli.bugs.graph import parents, upstream
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Draw, Statements, definitions, names_in, names_used, relations
from mhirt_cli.data.classical import Moments, moments
from mhirt_cli.data.dataset import Dataset
from mhirt_cli.data.responses import Responses
from mhirt_cli.errors import InputError
from mhirt_cli.model.axes import Axes
from mhirt_cli.model.blocks import (
    Block,
    block_of,
    common_scales,
    make_blocks,
    on_scales,
    require_binary,
)
from mhirt_cli.model.columns import Column, read_columns
from mhirt_cli.model.edits import Edits, require_same_data, require_same_shapes
from mhirt_cli.model.evaluator import Evaluator
from mhirt_cli.model.facts import read_facts
from mhirt_cli.model.orientation import Orientation, orient
from mhirt_cli.model.quantities import Quantity, find_quantities
from mhirt_cli.model.structure import Structure, one_factor_loadings
from mhirt_cli.model.text import ModelText, model_text
from mhirt_cli.spec.schema import Spec


@dataclass(frozen=True)
class Model:
    structure: Structure
    blocks: list[Block]
    text: ModelText
    evaluator: Evaluator
    columns: list[Column]
    axes: Axes
    quantities: list[Quantity]
    edits: Edits
    orientation: Orientation
    moments: Moments
    anchor: int

    @property
    def dataset(self) -> Dataset:
        return self.structure.dataset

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

    def expected_traits(self, values: Values) -> Floats:
        """Each person's traits as the built-in structure predicts them."""
        if "expected" not in self.structure.variables:
            return np.zeros(self.responses.shape)
        return self.usual_program.evaluate(values, ["expected"])["expected"]


def build_model(spec: Spec, dataset: Dataset) -> Model:
    structure, blocks = Structure(spec, dataset), make_blocks(dataset)
    text = model_text(structure, blocks)
    statements, facts = parse(text.source), read_facts(text.source)
    require_same_data(statements, structure, text.name)
    _require_clusters(statements, dataset)
    lowest = [_lowest_category(statements, block, text.name) for block in blocks]
    graph = parents(statements)
    on_one_scale = [block for block in blocks if "K_trait" in upstream(graph, [block.outcome])]
    scales = common_scales(on_one_scale)
    blocks = [on_scales(b, scales) if any(b is c for c in on_one_scale) else b for b in blocks]

    responses = Responses.of([block.items for block in blocks], dataset)
    columns = read_columns(facts, spec.data, dataset, blocks, responses)
    signed = [b for f in facts if f.kind == "signed" and (b := block_of(f.name, blocks))]
    orientation = orient(spec, dataset.traits, blocks, signed, responses)
    clusters = dataset.clusters if structure.random_intercepts else None
    scores = orientation.values[responses.item, responses.score]
    summary = moments(responses, scores, clusters.of_person if clusters else None)
    anchor = structure.anchor(one_factor_loadings(summary.within))

    data = text.trait_lists | structure.data(anchor)
    data["K_trait"] = np.array([len(scales.get(v, ())) for v in range(len(dataset.traits))], float)
    anchored = np.zeros(len(orientation.signed))
    anchored[list(orientation.anchors.values())] = 1
    data |= {"anchored" + block.suffix: anchored[block.item_range] for block in signed}
    for block, first in zip(blocks, lowest, strict=True):
        data |= block.data(responses, first)
    for column in columns:
        data |= column.data
    outcomes = [block.outcome for block in blocks]
    evaluator = Evaluator(text.source, used_by(statements, data), outcomes, responses)
    _require_data_left_alone(evaluator, columns)

    words = {item.trait: item.source.rules.words for b in on_one_scale for item in b.items}
    labels = {v: words[v] or scale for v, scale in scales.items()}
    axes = Axes.of(dataset, blocks, columns, list(text.trait_lists), labels)
    own = find_quantities(statements, facts, evaluator.program, axes, blocks, structure.variables)
    edits = Edits.of(statements, structure, text.name)
    if edits.places:
        require_same_shapes(statements, evaluator.program, structure.program(anchor))
    return Model(
        structure, blocks, text, evaluator, columns, axes, own, edits, orientation, summary, anchor
    )


def used_by(statements: Statements, values: Values) -> Values:
    """JAGS refuses data that its model does not mention."""
    used = names_used(statements)
    return {name: value for name, value in values.items() if name in used}


def _lowest_category(statements: Statements, block: Block, file: str) -> int:
    """What y is in an item's first category: 1 for dcat and its like, or else 0."""
    found = [relation for relation, _ in definitions(statements).get(block.outcome, [])]
    laws = {r.distribution.function if isinstance(r, Draw) else "" for r in found}
    if len(laws) != 1 or "" in laws:
        problem = f"{block.outcome}[r] needs one distribution, as in `~ dbern(p[r])`"
        raise InputError(about(found[-1], problem) if found else f"In {file}, {problem}.")
    if len(found[0].target.indices) != 1:
        problem = "the responses are one long vector: write y[r], with person[r] and item[r]"
        raise InputError(about(found[0], problem))
    if laws == {"dbern"}:
        require_binary(block)
    return family.lowest if (family := CATEGORICAL.get(laws.pop())) else 0


def _require_clusters(statements: Statements, dataset: Dataset) -> None:
    absent = set() if dataset.clusters else {"G", "cluster"} - definitions(statements).keys()
    for relation, loops in relations(statements):
        if names_in(relation, loops) & absent:
            raise InputError(about(relation, "this needs clusters. Add `clusters` to the spec"))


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
