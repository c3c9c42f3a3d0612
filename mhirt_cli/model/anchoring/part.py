"""From the item part of a model to the same with the spec's `fixed` applied."""

from dataclasses import replace

from mhirt_cli.bugs.graph import parents, upstream
from mhirt_cli.bugs.syntax import Draw, definitions, relations
from mhirt_cli.errors import InputError
from mhirt_cli.model.anchoring.anchors import Anchors, read_anchors
from mhirt_cli.model.anchoring.fixable import fixable_in
from mhirt_cli.model.anchoring.names import LABELS
from mhirt_cli.model.anchoring.rewriting import link, with_fixed_rows
from mhirt_cli.model.anchoring.scale import require_identified, require_suitable_priors
from mhirt_cli.model.assembly import ItemPart
from mhirt_cli.model.blocks import Block, split_name
from mhirt_cli.model.facts import COLUMN_KINDS
from mhirt_cli.model.pairs import find_pairs
from mhirt_cli.model.structure.whole import Structure
from mhirt_cli.model.templates import Templates


def anchored(
    items: ItemPart, structure: Structure, blocks: list[Block], templates: Templates
) -> tuple[ItemPart, Anchors | None]:
    spec, dataset = structure.spec, structure.dataset
    if not spec.fixed:
        return items, None
    statements, facts, parameters = items.statements, items.facts, fixable_in(items, blocks)
    _require_traits_read(items, blocks)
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


def _require_traits_read(items: ItemPart, blocks: list[Block]) -> None:
    """Known slips and guesses say nothing of the scale of the trait behind attributes."""
    drawn = {r.target.name for r, _ in relations(items.statements) if isinstance(r, Draw)}
    for block in blocks:
        read = upstream(parents(items.statements), [block.outcome], drawn - {block.outcome})
        if "theta1" not in read:
            raise InputError(
                f"fixed: the responses of {block.model} depend on the traits only by way of other "
                "unknowns, so fixed items cannot set their scale."
            )
