"""From the item part of a model to the same with the spec's `fixed` applied."""

from dataclasses import replace

from mhirt_cli.bugs.printer import show_statements
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.syntax import Statements, definitions
from mhirt_cli.model.anchoring.anchors import Anchors, read_anchors
from mhirt_cli.model.anchoring.fixable import find_fixable
from mhirt_cli.model.anchoring.names import LABELS
from mhirt_cli.model.anchoring.rewriting import link, with_fixed_rows
from mhirt_cli.model.anchoring.scale import require_identified, require_suitable_priors
from mhirt_cli.model.assembly import ItemPart
from mhirt_cli.model.blocks import Block, split_name
from mhirt_cli.model.facts import COLUMN_KINDS, read_facts
from mhirt_cli.model.pairs import find_pairs
from mhirt_cli.model.structure import Structure
from mhirt_cli.model.templates import Templates


def anchored(
    items: ItemPart, structure: Structure, blocks: list[Block], templates: Templates
) -> tuple[ItemPart, Anchors | None]:
    spec, dataset = structure.spec, structure.dataset
    if not spec.fixed:
        return items, None
    statements: Statements = sum(items.sections, ())
    facts = read_facts(Source.of_marked(show_statements(statements)))
    parameters = find_fixable(statements, facts, blocks, items.data)
    computed = {split_name(fact.name, blocks)[0] for fact in facts if fact.kind == "report"}
    anchors = read_anchors(spec.fixed, spec.data.encoding, dataset, blocks, parameters, computed)
    require_identified(anchors, dataset.traits)
    if not spec.model:
        require_suitable_priors(anchors, dataset.traits, spec.priors.of_items)

    columns = {fact.name for fact in facts if fact.kind in COLUMN_KINDS}
    explained = {block.outcome for block in blocks} | (columns & definitions(statements).keys())
    sections = with_fixed_rows(items.sections, anchors, explained)
    rest = sum(sections, ())
    to_traits = link(structure, templates, rest)
    labels = items.labels | {LABELS.get(pair.random, "") for pair in find_pairs(to_traits, [], ())}
    gone = definitions(statements).keys() - definitions(rest).keys()
    gone |= {p.variable for p in anchors.values if not anchors.free_rows(p)}
    part = replace(items, sections=[*sections, to_traits], labels=labels)
    return part, replace(anchors, settled=frozenset(gone))
