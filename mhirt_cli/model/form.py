"""A spec's model as text, with its items in blocks. Nothing here grows with the responses."""

from dataclasses import dataclass
from functools import cached_property

from mhirt_cli.bugs.distributions import CATEGORICAL
from mhirt_cli.bugs.graph import parents, upstream
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Draw, Statements, definitions, names_in, relations
from mhirt_cli.data.dataset import Dataset
from mhirt_cli.data.items import Item
from mhirt_cli.errors import InputError
from mhirt_cli.model.anchoring.anchors import Anchors
from mhirt_cli.model.blocks import (
    Block,
    block_of,
    common_scales,
    make_blocks,
    on_scales,
    require_binary,
)
from mhirt_cli.model.edits import require_same_data
from mhirt_cli.model.facts import Fact, read_facts
from mhirt_cli.model.structure.whole import Structure
from mhirt_cli.model.text import ModelText, model_text
from mhirt_cli.screening.findings import Findings, screen
from mhirt_cli.spec.schema import Spec


@dataclass(frozen=True)
class Form:
    structure: Structure
    blocks: list[Block]
    text: ModelText
    statements: Statements
    facts: list[Fact]
    lowest: list[int]
    """What each block's y is in an item's first category."""
    trait_categories: dict[int, range | tuple[str, ...]]
    """For the traits whose items share one scale."""

    @property
    def dataset(self) -> Dataset:
        return self.structure.dataset

    @property
    def anchors(self) -> Anchors | None:
        return self.text.anchors

    @cached_property
    def items(self) -> list[Item]:
        """In the order of the spec, and on the scales that the model gives them."""
        by_name = {item.name: item for block in self.blocks for item in block.items}
        return [by_name[item.name] for item in self.dataset.items]

    @property
    def signed(self) -> list[Block]:
        """The blocks whose items may point either way."""
        found = (block_of(fact.name, self.blocks) for fact in self.facts if fact.kind == "signed")
        return list(filter(None, found))

    @cached_property
    def findings(self) -> Findings:
        unordered = {item.name for block in self.signed for item in block.items}
        fixed = self.anchors.of_items() if self.anchors else {}
        return screen(self.structure.spec, self.dataset, self.items, unordered, fixed)


def make_form(spec: Spec, dataset: Dataset) -> Form:
    structure, blocks = Structure.of(spec, dataset), make_blocks(dataset)
    text = model_text(structure, blocks)
    statements, facts = parse(text.source), read_facts(text.source)
    require_same_data(statements, structure, text.name)
    _require_clusters(statements, dataset)
    lowest = [_lowest_category(statements, block, text.name) for block in blocks]
    graph = parents(statements)
    sharing = [k for k, block in enumerate(blocks) if "K_trait" in upstream(graph, [block.outcome])]
    scales = common_scales([blocks[k] for k in sharing])
    blocks = [on_scales(block, scales) if k in sharing else block for k, block in enumerate(blocks)]
    categories = {item.trait: item.categories for k in sharing for item in blocks[k].items}
    return Form(structure, blocks, text, statements, facts, lowest, categories)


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
