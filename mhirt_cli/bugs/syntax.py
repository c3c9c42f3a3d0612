"""The syntax tree of a BUGS model, and ways to walk and rewrite it."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from mhirt_cli.errors import InputError


class BugsError(InputError):
    """A mistake in BUGS text."""


class Unsupported(BugsError):
    """BUGS that JAGS may well run, but from which mhirt cannot derive what was asked."""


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
    """Two statements are equal if they say the same, wherever they stand."""

    place: str = field(default="", compare=False)
    comments: tuple[str, ...] = field(default=(), compare=False)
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


def definitions(statements: Statements) -> dict[str, list[tuple[Relation, Loops]]]:
    """The relations of each variable, in the order of the text."""
    found: dict[str, list[tuple[Relation, Loops]]] = {}
    for relation, loops in relations(statements):
        found.setdefault(relation.target.name, []).append((relation, loops))
    return found


def meaning(found: Iterable[tuple[Relation, Loops]]) -> set[tuple[Relation, Loops]]:
    """Relations in a form that is equal if they say the same, whatever shares their loops."""
    return {(r, tuple(replace(loop, body=()) for loop in loops)) for r, loops in found}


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


def names_of(*expressions: Expression | None) -> set[str]:
    parts = (part for expression in expressions for part in subexpressions(expression))
    return {part.name for part in parts if isinstance(part, Variable)}


def names_in(relation: Relation, loops: Loops) -> set[str]:
    """The variables that a relation and its loops read, loop counters excepted."""
    names = names_of(*relation.target.indices, *right_side(relation), *(x.over for x in loops))
    return names - {loop.counter for loop in loops}


def names_used(statements: Statements) -> set[str]:
    """Every variable that the statements define or read, loop counters excepted."""
    found = relations(statements)
    return {name for r, loops in found for name in (r.target.name, *names_in(r, loops))}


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


def only(statements: Statements, names: Container[str]) -> Statements:
    """The relations that define these variables, in their loops."""
    return replace_relations(statements, lambda r: [r] if r.target.name in names else [])


def rename[Node: (Statement, Expression | None)](node: Node, names: Mapping[str, str]) -> Node:
    """A copy of a statement or expression with variables renamed."""
    changes: dict[str, object] = {}
    for key, value in vars(node).items() if node else ():
        if key in ("name", "counter"):
            changes[key] = names.get(value, value)
        elif isinstance(value, Variable | Call):
            changes[key] = rename(value, names)
        elif key in ("indices", "arguments", "body"):
            changes[key] = tuple(rename(part, names) for part in value)
    return replace(node, **changes) if changes else node  # type: ignore[arg-type,type-var]
