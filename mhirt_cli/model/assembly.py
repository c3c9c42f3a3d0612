"""Item templates put side by side, as the item part of one model.

What depends on a block's items or responses gets the block's suffix. Anything else, such as a
trait's slope or a person's testlet effect, is one variable for all blocks that define it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from mhirt_cli.arrays import Values
from mhirt_cli.bugs.graph import downstream, parents
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show, show_statements
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import (
    Loop,
    Statement,
    Statements,
    Variable,
    definitions,
    meaning,
    names_used,
    only,
    rename,
)
from mhirt_cli.errors import InputError, listing
from mhirt_cli.model.anchoring.names import LABELS
from mhirt_cli.model.blocks import BLOCK_DATA, OWN, Block
from mhirt_cli.model.facts import COLUMN_KINDS, Fact, read_facts
from mhirt_cli.model.locations import LOCATION_PRIOR, held
from mhirt_cli.model.pairs import find_pairs
from mhirt_cli.model.priors import prior_labels, with_paper_priors, with_priors
from mhirt_cli.model.templates import Templates
from mhirt_cli.spec.schema import Spec

_SUPPLIED = (*BLOCK_DATA, "N", "V", "G", "K_trait", "theta1")
_STRUCTURE_LABELS = (
    "loading",
    "effect",
    "cov",
    "cor",
    "icc",
    "icc_unconditional",
    "r2",
    "paper",
    "path",
    "cluster_loading",
)


@dataclass(frozen=True)
class ItemPart:
    sections: list[Statements]
    """Whatever blocks share, then block by block."""
    data: Values
    """The traits that its loops are confined to."""
    labels: set[str]
    """The parameters that `priors:` can name."""

    @property
    def statements(self) -> Statements:
        return sum(self.sections, ())

    @property
    def facts(self) -> list[Fact]:
        return read_facts(Source.of_marked(show_statements(self.statements)))


@dataclass(frozen=True)
class _Placed:
    block: Block
    heading: tuple[str, ...]
    statements: Statements
    labels: set[str]


def assemble(blocks: list[Block], spec: Spec, templates: Templates, taken: set[str]) -> ItemPart:
    """`taken` holds the structure's names."""
    placed = [_place(block, templates, spec, taken) for block in blocks]
    users: dict[str, list[_Placed]] = {}
    for part in placed:
        for name in definitions(part.statements):
            users.setdefault(name, []).append(part)
    shared = {name: parts for name, parts in users.items() if len(parts) > 1}
    data: Values = {}

    def confined(statements: Statements, parts: list[_Placed], name: str) -> Statements:
        """Loops over all traits, narrowed to the traits that have such items."""
        if len(blocks) == 1:
            return statements
        data[name] = np.unique([trait + 1.0 for part in parts for trait in part.block.traits])
        return tuple(
            replace(s, over=Variable(name)) if isinstance(s, Loop) and show(s.over) == "1:V" else s
            for s in statements
        )

    common: list[Statement] = []
    for name, parts in shared.items():
        _require_alike(name, parts)
        first, *rest = confined(only(parts[0].statements, [name]), parts, f"traits_{name}")
        models = listing(part.block.suffix[1:] for part in parts)
        common += [replace(first, comments=(f"# One {name} for {models}.",)), *rest]
    sections = [tuple(common)] * bool(common)
    for part in placed:
        own = only(part.statements, users.keys() - shared.keys())
        first, *rest = confined(own, [part], f"traits{part.block.suffix}")
        sections.append((replace(first, comments=part.heading + first.comments), *rest))
    return ItemPart(sections, data, {label for part in placed for label in part.labels})


def _place(block: Block, templates: Templates, spec: Spec, taken: set[str]) -> _Placed:
    """A template under the spec's priors, and under its names in the whole model."""
    source = templates.item_model(block.model, spec.folder)
    facts, statements = read_facts(source), parse(source)
    _require_item_model(statements, source)
    heading = tuple(c for c in statements[0].comments if not c.startswith("#:"))
    statements = _without_facts((replace(statements[0], comments=()), *statements[1:]))
    _require_free_labels(
        statements, [*_STRUCTURE_LABELS, *(LABELS.values() if spec.rescaled else ())]
    )
    labels = prior_labels(statements, [], ["y"], spec.priors.of_items)
    if spec.priors.paper:
        statements = with_paper_priors(statements, facts)
    statements = with_priors(statements, spec.priors.of_items, labels)
    wanted = names_used(statements) - definitions(statements).keys() - {f.name for f in facts}
    if spec.dif and "theta" not in wanted:
        raise InputError(f"dif: it shifts theta[r], which {block.model} does not read.")

    def supplied(template: str, **context: object) -> Statements:
        part = templates.render(f"structure/{template}", **context)
        facts.extend(read_facts(part))
        labels.update(
            prior_labels(own := _without_facts(parse(part)), [], [], spec.priors.of_items)
        )
        return with_priors(own, spec.priors.of_items, labels)

    if read := wanted & LOCATION_PRIOR.keys():
        free = not spec.priors.paper
        statements = supplied("locations", read=read) + statements if free else held(statements)
    if "theta" in wanted:
        dif = spec.dif and ("anchors" if spec.dif.anchors else "shrinkage")
        statements += supplied("responses", dif=dif)

    names = _names(block, statements, facts, taken)
    heading += tuple(fact.renamed(names).as_comment() for fact in facts if fact.kind != "paper")
    return _Placed(block, heading, tuple(rename(s, names) for s in statements), {*labels.values()})


def _names(
    block: Block, statements: Statements, facts: list[Fact], taken: set[str]
) -> Mapping[str, str]:
    columns = {fact.name: fact.kind for fact in facts if fact.kind in COLUMN_KINDS}
    own_columns = (name for name, kind in columns.items() if kind != "person column")
    bound = downstream(parents(statements), [*BLOCK_DATA, *own_columns])
    clashes = (definitions(statements).keys() | columns.keys()) & taken
    # NAME and NAME_raw must stay a pair.
    clashes |= {f"{name}_raw" for name in clashes}
    bound |= {f"{name}_raw" for name in bound}
    names = {name: name + OWN for name in clashes}
    return names | {name: name + block.suffix for name in bound if block.suffix}


def _require_free_labels(statements: Statements, reserved: list[str]) -> None:
    for pair in find_pairs(statements, [], ["y"]):
        if pair.reported in reserved:
            problem = f"the tables use the name {pair.reported} for the structure. Rename it"
            raise InputError(about(definitions(statements)[pair.random][0][0], problem))


def _require_item_model(statements: Statements, source: Source) -> None:
    defined = definitions(statements)
    if "theta1" in defined:
        raise InputError(
            f"{defined['theta1'][0][0].place}: this defines the traits, so it is a whole model and "
            "not an item template. Fit it with `mhirt fit SPEC --model FILE`."
        )
    if "y" not in defined:
        raise InputError(
            f"{source.places[0].rpartition(',')[0]}: an item template must give the responses a "
            "distribution, as in `y[r] ~ dbern(p[r])`."
        )
    for name in _SUPPLIED:
        if name in defined and name != "y":
            raise InputError(about(defined[name][0][0], f"mhirt supplies {name}. Use another name"))


def _require_alike(name: str, parts: list[_Placed]) -> None:
    first, *others = (definitions(part.statements)[name] for part in parts)
    for other in others:
        if meaning(other) != meaning(first):
            raise InputError(
                f"{name} is defined one way in {first[0][0].place} and another in "
                f"{other[0][0].place}. Define it alike for the two item models to share it, or "
                "rename one."
            )


def _without_facts(statements: Statements) -> Statements:
    result = []
    for statement in statements:
        if isinstance(statement, Loop):
            statement = replace(statement, body=_without_facts(statement.body))
        comments = tuple(c for c in statement.comments if not c.startswith("#:"))
        result.append(replace(statement, comments=comments))
    return tuple(result)
