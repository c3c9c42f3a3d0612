"""BUGS text to a syntax tree, with comments kept."""

import re
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, Transformer, Tree, UnexpectedInput, UnexpectedToken, v_args
from lark.tree import Meta

from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.syntax import (
    Assignment,
    BugsError,
    Call,
    Draw,
    Expression,
    Loop,
    Number,
    Statement,
    Statements,
    Variable,
)

# Operator precedence is that of JAGS 4.
GRAMMAR = r"""
start: "model" "{" body "}" | body
body: (_statement ";"?)*
_statement: loop | assignment | linked | draw
loop: "for" "(" NAME "in" expression ")" "{" body "}"
assignment: variable ("<-" | "=") expression
linked: NAME "(" variable ")" ("<-" | "=") expression
draw: variable "~" call [_TRUNCATED [expression] "," [expression] ")"]

?expression: conjunction | expression OR conjunction -> infix
?conjunction: comparison | conjunction AND comparison -> infix
?comparison: sum | sum COMPARE sum -> infix
?sum: product | sum (PLUS | MINUS) product -> infix
?product: special | product (TIMES | OVER) special -> infix
?special: range | special SPECIAL range -> infix
?range: signed | signed COLON signed -> infix
?signed: power | MINUS signed -> prefix
?power: atom | atom POWER exponent -> infix
?exponent: power | MINUS exponent -> prefix
?atom: NUMBER -> number | variable | call | "(" expression ")"
variable: NAME ("[" [expression] ("," [expression])* "]")?
call: NAME "(" expression ("," expression)* ")"

_TRUNCATED.2: /T\s*\(/
OR: "||"
AND: "&&"
COMPARE: "<=" | ">=" | "==" | "!=" | /<(?!-)/ | ">"
PLUS: "+"
MINUS: "-"
TIMES: "*"
OVER: "/"
COLON: ":"
POWER: "^" | "**"
SPECIAL: /%[^%\s]*%/
NAME: /[A-Za-z][A-Za-z0-9._]*/
%import common.NUMBER
%ignore /\s+/
%ignore /#[^\n]*/
%ignore /\/\*(.|\n)*?\*\//
"""


_HINTS = {
    r"dflat\s*\(": "JAGS has no dflat(): use a wide prior, such as dnorm(0, 1e-4).",
    r"\)\s*I\s*\(": "JAGS writes a truncation as T(lower, upper).",
    r"^\s*(data\s*(\{|$)|var\s)": "mhirt supplies the data and sizes: keep only `model { }`.",
    r"\bif\s*\(": "BUGS has no `if`: use ifelse(condition, yes, no).",
}


@lru_cache(32)
def parse(source: Source | str) -> Statements:
    """Parse a whole `model { ... }`, or the statements that go inside one."""
    if isinstance(source, str):
        source = Source.of_file(source, "BUGS text")
    try:
        tree = _parser().parse(source.text)
    except UnexpectedInput as error:
        raise BugsError(_explained(error, source)) from None
    return _TreeBuilder(source).transform(tree)


def _explained(error: UnexpectedInput, source: Source) -> str:
    lines = source.lines()
    text, where = lines[error.line - 1]
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        return f"{where}: the text ends too soon. Check that every bracket is closed."
    for pattern, hint in _HINTS.items():
        if re.search(pattern, text):
            return f"{where}: {hint}\n    {text.strip()}"
    rest = text[error.column - 1 :].split()[0]
    # A statement may span lines, so what one line lacks shows only on the next.
    before = (pair for pair in reversed(lines[: error.line - 1]) if _code(pair[0]))
    previous, earlier = next(before, ("", ""))
    unclosed = any(_code(previous).count(a) > _code(previous).count(b) for a, b in ("()", "[]"))
    if not text[: error.column - 1].strip() and unclosed:
        return f"{earlier}: a bracket is not closed.\n    {previous.strip()}"
    return f"{where}: cannot read this as BUGS, from '{rest}' on.\n    {text.strip()}"


def _code(line: str) -> str:
    return line.partition("#")[0].strip()


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, parser="lalr", propagate_positions=True)


@v_args(inline=True)
class _TreeBuilder(Transformer[Token, Statements]):
    NAME = str

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source
        self._comments: dict[int, list[str]] = {}

    def transform(self, tree: Tree[Token]) -> Statements:
        """Each comment goes to the first statement that starts on or below its line."""
        lines = self._source.text.split("\n")
        unclaimed = {n: x[x.index("#") :].rstrip() for n, x in enumerate(lines, 1) if "#" in x}
        for node in tree.iter_subtrees_topdown():  # type: ignore[no-untyped-call]
            if node.data in ("loop", "assignment", "linked", "draw"):
                above = [unclaimed.pop(n) for n in list(unclaimed) if n <= node.meta.line]
                self._comments[node.meta.start_pos] = above
        return super().transform(tree)

    def _located(self, meta: Meta) -> dict[str, Any]:
        comments = tuple(self._comments[meta.start_pos])
        return {"place": self._source.places[meta.line - 1], "comments": comments}

    def start(self, body: Statements) -> Statements:
        return body

    def body(self, *statements: Statement) -> Statements:
        return statements

    @v_args(inline=True, meta=True)
    def loop(self, meta: Meta, counter: str, over: Expression, body: Statements) -> Loop:
        return Loop(counter, over, body, **self._located(meta))

    @v_args(inline=True, meta=True)
    def assignment(self, meta: Meta, target: Variable, value: Expression) -> Assignment:
        return Assignment(target, value, **self._located(meta))

    @v_args(inline=True, meta=True)
    def linked(self, meta: Meta, link: str, target: Variable, value: Expression) -> Assignment:
        return Assignment(target, value, link, **self._located(meta))

    @v_args(inline=True, meta=True)
    def draw(self, meta: Meta, target: Variable, law: Call, *bounds: Expression | None) -> Draw:
        return Draw(target, law, *bounds, **self._located(meta))

    def infix(self, left: Expression, operator: Token, right: Expression) -> Call:
        return Call(operator.replace("**", "^"), (left, right))

    def prefix(self, operator: Token, operand: Expression) -> Expression:
        if isinstance(operand, Number):
            return Number(-operand.value)
        return Call(str(operator), (operand,))

    def number(self, digits: Token) -> Number:
        return Number(float(digits))

    def variable(self, name: str, *indices: Expression | None) -> Variable:
        return Variable(name, indices)

    def call(self, name: str, *arguments: Expression) -> Call:
        return Call(name, arguments)
