"""A syntax tree back to BUGS text."""

from collections.abc import Iterator

from mhirt_cli.bugs.source import marked
from mhirt_cli.bugs.syntax import (
    Assignment,
    Expression,
    Loop,
    Number,
    Relation,
    Statements,
    Variable,
)

_COMPARISON, _SPECIAL, _RANGE, _SIGN, _POWER, _ATOM = 2, 5, 6, 7, 8, 9
_PRECEDENCE = {
    "||": 0,
    "&&": 1,
    **dict.fromkeys(["<", "<=", ">", ">=", "==", "!="], _COMPARISON),
    **dict.fromkeys("+-", 3),
    **dict.fromkeys("*/", 4),
    ":": _RANGE,
    "^": _POWER,
}


def show_statements(statements: Statements) -> str:
    """Marked text, for `Source.of_marked`."""
    return "\n".join(_lines(statements))


def show(expression: Expression | None, at_least: int = 0) -> str:
    """The expression, in brackets if it binds less tightly than `at_least`."""
    if expression is None:
        return ""
    text, precedence = _text(expression)
    return f"({text})" if precedence < at_least else text


def show_relation(relation: Relation) -> str:
    target = show(relation.target)
    if isinstance(relation, Assignment):
        left = f"{relation.link}({target})" if relation.link else target
        return f"{left} <- {show(relation.value)}"
    text = f"{target} ~ {show(relation.distribution)}"
    if relation.lower or relation.upper:
        text += f" T({show(relation.lower)}, {show(relation.upper)})"
    return text


def _lines(statements: Statements) -> Iterator[str]:
    for statement in statements:
        yield from statement.comments
        if isinstance(statement, Loop):
            yield marked(f"for ({statement.counter} in {show(statement.over)}) {{", statement.place)
            yield from ("  " + line for line in _lines(statement.body))
            yield "}"
        else:
            yield marked(show_relation(statement), statement.place)


def _text(expression: Expression) -> tuple[str, int]:
    if isinstance(expression, Number):
        return f"{expression.value:.15g}", _SIGN if expression.value < 0 else _ATOM
    if isinstance(expression, Variable):
        indices = ", ".join(map(show, expression.indices))
        return expression.name + (f"[{indices}]" if expression.indices else ""), _ATOM
    function, arguments = expression.function, expression.arguments
    if function[0].isalpha():
        return f"{function}({', '.join(map(show, arguments))})", _ATOM
    if len(arguments) == 1:
        return function + show(arguments[0], _POWER), _SIGN
    precedence = _PRECEDENCE.get(function, _SPECIAL)
    if precedence >= _RANGE:
        return function.join(show(argument, _ATOM) for argument in arguments), precedence
    chains = precedence != _COMPARISON
    left = show(arguments[0], precedence if chains else precedence + 1)
    return f"{left} {function} {show(arguments[1], precedence + 1)}", precedence
