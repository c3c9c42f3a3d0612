"""BUGS text to a syntax tree, with comments kept."""

from dataclasses import replace
from functools import cache

from lark import Lark, Token, Transformer, UnexpectedInput, v_args
from lark.tree import Meta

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
assignment: variable "<-" expression
linked: NAME "(" variable ")" "<-" expression
draw: variable "~" call [_TRUNCATED [expression] "," [expression] ")"]

?expression: conjunction | expression OR conjunction -> infix
?conjunction: comparison | conjunction AND comparison -> infix
?comparison: sum | sum COMPARE sum -> infix
?sum: product | sum (PLUS | MINUS) product -> infix
?product: signed | product (TIMES | OVER) signed -> infix
?signed: range | MINUS signed -> prefix
?range: power | power COLON power -> infix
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
POWER: "^"
NAME: /[A-Za-z][A-Za-z0-9._]*/
%import common.NUMBER
%ignore /\s+/
%ignore /#[^\n]*/
"""


def parse(text: str) -> Statements:
    """Parse a whole `model { ... }`, or the statements that go inside one."""
    lines = text.split("\n")
    try:
        statements = _TreeBuilder().transform(_parser().parse(text))
    except UnexpectedInput as error:
        raise BugsError(
            f"line {error.line}: cannot read this as BUGS: {lines[error.line - 1].strip()}"
        ) from None
    comments = {
        number: line[line.index("#") :].rstrip()
        for number, line in enumerate(lines, 1)
        if "#" in line
    }
    return _with_comments(statements, comments)


def _with_comments(statements: Statements, unclaimed: dict[int, str]) -> Statements:
    result = []
    for statement in statements:
        above = [unclaimed.pop(line) for line in list(unclaimed) if line <= statement.line]
        if isinstance(statement, Loop):
            statement = replace(statement, body=_with_comments(statement.body, unclaimed))
        result.append(replace(statement, comments=tuple(above)))
    return tuple(result)


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, parser="lalr", propagate_positions=True)


@v_args(inline=True)
class _TreeBuilder(Transformer[Token, Statements]):
    NAME = str

    def start(self, body: Statements) -> Statements:
        return body

    def body(self, *statements: Statement) -> Statements:
        return statements

    @v_args(inline=True, meta=True)
    def loop(self, meta: Meta, counter: str, over: Expression, body: Statements) -> Loop:
        return Loop(counter, over, body, line=meta.line)

    @v_args(inline=True, meta=True)
    def assignment(self, meta: Meta, target: Variable, value: Expression) -> Assignment:
        return Assignment(target, value, line=meta.line)

    @v_args(inline=True, meta=True)
    def linked(self, meta: Meta, link: str, target: Variable, value: Expression) -> Assignment:
        return Assignment(target, value, link, line=meta.line)

    @v_args(inline=True, meta=True)
    def draw(self, meta: Meta, target: Variable, law: Call, *bounds: Expression | None) -> Draw:
        return Draw(target, law, *bounds, line=meta.line)

    def infix(self, left: Expression, operator: Token, right: Expression) -> Call:
        return Call(str(operator), (left, right))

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
