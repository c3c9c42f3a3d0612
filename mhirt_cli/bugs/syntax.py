"""The syntax tree of a BUGS model, and ways to walk and rewrite it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from mhirt_cli.errors import InputError


class BugsError(InputError):
    """BUGS text that cannot be parsed or evaluated."""


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Variable:
    """`name` or `name[i, 1:K, ]`. An empty index is None."""

    name: str
    indices: tuple[Expression | None, ...] = ()


@dataclass(frozen=True)
class Call:
    """A function, a distribution, or an operator named by its symbol."""

    function: str
    arguments: tuple[Expression, ...]


type Expression = Number | Variable | Call


@dataclass(frozen=True, kw_only=True)
class Located:
    line: int = 0
    comments: tuple[str, ...] = ()
    """The comment lines above the statement, each with its `#`."""


@dataclass(frozen=True)
class Assignment(Located):
    """`target <- value`, or `link(target) <- value`."""

    target: Variable
    value: Expression
    link: str | None = None


@dataclass(frozen=True)
class Draw(Located):
    """`target ~ distribution T(lower, upper)`."""

    target: Variable
    distribution: Call
    lower: Expression | None = None
    upper: Expression | None = None


@dataclass(frozen=True)
class Loop(Located):
    counter: str
    over: Expression
    body: tuple[Statement, ...]


type Relation = Assignment | Draw
type Statement = Relation | Loop
type Statements = tuple[Statement, ...]
type Loops = tuple[Loop, ...]


def relations(
    statements: Iterable[Statement], loops: Loops = ()
) -> Iterator[tuple[Relation, Loops]]:
    """Each relation with the loops around it, outermost first."""
    for statement in statements:
        if isinstance(statement, Loop):
            yield from relations(statement.body, (*loops, statement))
        else:
            yield statement, loops


def subexpressions(expression: Expression | None) -> Iterator[Expression]:
    if expression is None:
        return
    yield expression
    if not isinstance(expression, Number):
        parts = expression.indices if isinstance(expression, Variable) else expression.arguments
        for part in parts:
            yield from subexpressions(part)


def right_side(relation: Relation) -> Iterator[Expression]:
    """Every expression, at any depth, to the right of `<-` or `~`."""
    if isinstance(relation, Assignment):
        yield from subexpressions(relation.value)
    else:
        for part in (relation.distribution, relation.lower, relation.upper):
            yield from subexpressions(part)


def names_read(relation: Relation) -> set[str]:
    return {part.name for part in right_side(relation) if isinstance(part, Variable)}


def names_used(statements: Statements) -> set[str]:
    """Every variable that the statements define or read, loop counters excepted."""
    names: set[str] = set()
    for relation, loops in relations(statements):
        parts = [*subexpressions(relation.target), *right_side(relation)]
        parts += [part for loop in loops for part in subexpressions(loop.over)]
        counters = {loop.counter for loop in loops}
        names |= {part.name for part in parts if isinstance(part, Variable)} - counters
    return names


def replace_relations(
    statements: Statements, replacement: Callable[[Relation], Iterable[Statement]]
) -> Statements:
    """Put any number of statements in each relation's place. Loops left empty go."""
    result: list[Statement] = []
    for statement in statements:
        if not isinstance(statement, Loop):
            result.extend(replacement(statement))
        elif body := replace_relations(statement.body, replacement):
            result.append(replace(statement, body=body))
    return tuple(result)


def rename[Node: (Statement, Expression | None)](node: Node, names: Mapping[str, str]) -> Node:
    """A copy of a statement or expression with variables renamed."""
    changes: dict[str, object] = {}
    for field, value in vars(node).items() if node else ():
        if isinstance(node, Variable) and field == "name":
            changes[field] = names.get(value, value)
        elif isinstance(value, Variable | Call):
            changes[field] = rename(value, names)
        elif field in ("indices", "arguments", "body"):
            changes[field] = tuple(rename(part, names) for part in value)
    return replace(node, **changes) if changes else node  # type: ignore[arg-type,type-var]
