"""Random variables that are reported by way of another: NAME_raw as NAME, and x as sort(x)."""

from collections.abc import Container
from dataclasses import dataclass

from mhirt_cli.bugs.syntax import (
    Assignment,
    Call,
    Draw,
    Expression,
    Number,
    Relation,
    Statements,
    Variable,
    definitions,
)
from mhirt_cli.model.anchoring.names import over_fixed_rows
from mhirt_cli.model.blocks import Block, split_name


@dataclass(frozen=True)
class Pair:
    random: str
    reported: str
    """The same, if it is reported as it is."""
    derivation: Relation | None = None
    same_scale: bool = True
    """Whether it is only sorted, centred or masked, so that one prior can be said of both."""

    def prior_label(self, blocks: list[Block]) -> str:
        return split_name(self.reported if self.same_scale else self.random, blocks)[0]


def find_pairs(statements: Statements, blocks: list[Block], skip: Container[str]) -> list[Pair]:
    """One for each random variable, in the order of the text."""
    defined = {
        name: [relation for relation, loops in found if not over_fixed_rows(loops)]
        for name, found in definitions(statements).items()
    }
    random = [n for n, found in defined.items() if any(isinstance(r, Draw) for r in found)]
    computed = {n: found for n, found in defined.items() if n not in random and n not in skip}
    sorted_as = {}
    for name, found in computed.items():
        match found:
            case [Assignment(value=Call("sort", (Variable(source),)))]:
                sorted_as[source] = name
    pairs = []
    for name in (name for name in random if name not in skip):
        label, ending = split_name(name, blocks)
        plain = label.removesuffix("_raw") + ending
        if reported := plain if plain in computed else sorted_as.get(name):
            found = computed[reported]
            same = all(
                type(r) is Assignment and not r.link and _keeps(r.value, name) for r in found
            )
            pairs.append(Pair(name, reported, found[0], same))
        else:
            pairs.append(Pair(name, name))
    return pairs


def _keeps(value: Expression, raw: str) -> bool:
    match value:
        case Variable(name) | Call("sort", (Variable(name),)):
            return name == raw
        case Call("-", (Variable(name), Call("mean", (Variable(other),)))):
            return name == other == raw
        case Call("ifelse", (_, yes, no)):
            return _keeps(yes, raw) and _keeps(no, raw)
    return isinstance(value, Number)
