"""The item models with their fixed rows read from data, and the link to the traits.

An item stays in its block, so a formula that spans the items keeps its meaning.
"""

from collections.abc import Iterator
from dataclasses import replace

from mhirt_cli.bugs.graph import downstream, parents, upstream
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import (
    Assignment,
    Draw,
    Expression,
    Loops,
    Number,
    Relation,
    Statement,
    Statements,
    Variable,
    definitions,
    meaning,
    names_of,
    only,
    relations,
    rename,
    right_side,
)
from mhirt_cli.errors import InputError
from mhirt_cli.model.anchoring.anchors import Anchors
from mhirt_cli.model.anchoring.fixable import Fixable, row_loop
from mhirt_cli.model.anchoring.names import (
    ANCHORED,
    FIXED,
    FREE,
    LABELS,
    LINK,
    TABLE,
    over_fixed_rows,
)
from mhirt_cli.model.blocks import Block
from mhirt_cli.model.edits import PARAMETERS
from mhirt_cli.model.priors import with_priors
from mhirt_cli.model.structure.terms import family
from mhirt_cli.model.structure.whole import Structure
from mhirt_cli.model.templates import BUILT_IN, Templates


def with_fixed_rows(
    sections: list[Statements], anchors: Anchors, data: set[str]
) -> list[Statements]:
    """`data` are the variables that the model explains."""
    before = sum(sections, ())
    for parameter in anchors.values:
        _require_rows_apart(parameter, before)
    bare = [(replace(first, comments=()), *rest) for first, *rest in sections]
    split = [tuple(part for s in section for part in _split(s, anchors)) for section in bare]
    graph = parents(sum(split, ()))
    # What served only the priors of fixed parameters would be estimated from nothing.
    idle = (upstream(parents(before), data) - upstream(graph, data)) & graph.keys()
    kept = graph.keys() - downstream(graph, idle)
    result = []
    for section, parts in zip(sections, split, strict=True):
        if own := [rename(s, {"theta1": ANCHORED["theta1"]}) for s in only(parts, kept)]:
            result.append((replace(own[0], comments=section[0].comments), *own[1:]))
    return result


def link(structure: Structure, templates: Templates, items: Statements) -> Statements:
    fixed = structure.spec.fixed
    assert fixed
    # Whether nothing else would show how well the chains mix.
    watch = not (
        None in (fixed.mean, fixed.sd)
        or structure.named(*PARAMETERS)
        or any(_is_parameter(*found) for found in relations(items))
    )
    own, usual = (
        parse(structure.render("structure/anchoring", t, mean=fixed.mean, sd=fixed.sd, watch=watch))
        for t in (templates, BUILT_IN)
    )
    require_same_anchoring(own, usual, [], "templates")
    return with_priors(own, structure.spec.priors.of_items, LABELS)


def require_same_anchoring(
    edited: Statements, usual: Statements, blocks: list[Block], file: str
) -> None:
    """The tables speak of the anchored scale, so an edit may change only its priors."""
    theirs = definitions(edited)
    for name, found in definitions(usual).items():
        own = theirs.get(name, [])
        if family(name) in LINK:
            priors = own and all(isinstance(r, Draw) for r, _ in (*own, *found))
            same = priors or meaning(own) == meaning(found)
        else:
            same = meaning(part for part in found if over_fixed_rows(part[1])) <= meaning(own)
        if not same:
            raise InputError(
                f"{own[0][0].place if own else file}: the spec's scale needs {name} as "
                "`mhirt render` writes it for this spec. Start again from that."
            )
    if "theta1" in upstream(parents(edited), [b.outcome for b in blocks], [ANCHORED["theta1"]]):
        raise InputError(
            f"{file}: with `fixed`, the items must read {ANCHORED['theta1']} and not theta1."
        )


def _is_parameter(relation: Relation, loops: Loops) -> bool:
    sizes = names_of(*(loop.over for loop in loops))
    latent = any(size in ("N", "G") or size.split("_")[0] == "R" for size in sizes)
    return isinstance(relation, Draw) and not latent


def _split(statement: Statement, anchors: Anchors) -> Iterator[Statement]:
    """Each relation of a fixed parameter in loops of its own, for free and for fixed rows."""
    owners = {name: p for p in anchors.values for name in (p.pair.random, p.variable)}
    for relation, loops in relations([statement]):
        if not (parameter := owners.get(relation.target.name)):
            continue
        name, target = parameter.variable, relation.target
        free = bool(anchors.free_rows(parameter))
        if free:
            yield _nested(relation, loops, name + FREE)
        # A raw value's fixed rows are never read, but keep it as large as the parameter.
        value: Expression = replace(target, name=name + TABLE) if target.name == name else Number(0)
        if free or target.name == name:
            yield _nested(Assignment(target, value, place=relation.place), loops, name + FIXED)
    yield from only((statement,), definitions((statement,)).keys() - owners.keys())


def _nested(relation: Relation, loops: Loops, rows: str) -> Statement:
    statement: Statement = relation
    for loop in reversed(loops):
        over = Variable(rows) if loop is row_loop(relation, loops) else loop.over
        statement = replace(loop, over=over, body=(statement,), comments=())
    return statement


def _require_rows_apart(parameter: Fixable, statements: Statements) -> None:
    """Raw values that are centred over the items, say, cannot lose some of their rows."""
    raw = parameter.pair.random
    for relation, _ in relations(statements) if raw != parameter.variable else ():
        own = relation.target.name in (raw, parameter.variable)
        for part in (p for p in right_side(relation) if isinstance(p, Variable) and p.name == raw):
            if not own or part.indices[:1] != relation.target.indices[:1]:
                problem = f"{parameter.label} cannot be fixed, because this also needs its {raw}"
                raise InputError(about(relation, problem))
