"""The parameters that a table can fix, found in the text of the item models."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from mhirt_cli.bugs.graph import parents, upstream
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show
from mhirt_cli.bugs.syntax import (
    Assignment,
    Call,
    Draw,
    Loop,
    Loops,
    Relation,
    Statements,
    Variable,
    definitions,
)
from mhirt_cli.model.assembly import ItemPart
from mhirt_cli.model.blocks import Block, split_name
from mhirt_cli.model.catalogue import item_models
from mhirt_cli.model.facts import COLUMN_KINDS, ROLES, Fact, Role, read_facts
from mhirt_cli.model.locations import LOCATION_PRIOR
from mhirt_cli.model.pairs import Pair, find_pairs
from mhirt_cli.model.priors import support
from mhirt_cli.model.templates import BUILT_IN

_LINK_RANGES = {"log": (0, math.inf)} | dict.fromkeys(["logit", "probit", "cloglog"], (0, 1))


@dataclass(frozen=True, eq=False)
class Fixable:
    """A parameter with one row for each item of a block, or for each trait."""

    label: str
    pair: Pair
    size: str
    """The data that its rows are counted by: a block's I, V, or a list of traits."""
    of_items: bool
    stepped: bool
    """Whether a row has several values."""
    users: list[Block]
    role: Role | None
    signed: bool
    prior: Draw | None
    """If it has one on its own scale."""

    @property
    def variable(self) -> str:
        return self.pair.reported

    @property
    def bounds(self) -> tuple[float, float]:
        if self.prior:
            return support(self.prior)
        link = getattr(self.pair.derivation, "link", None)
        return _LINK_RANGES.get(link or "", (-math.inf, math.inf))

    @property
    def ordered(self) -> bool:
        match self.pair.derivation:
            case Assignment(value=Call("sort")):
                return True
        return False

    def rows(self) -> Iterator[tuple[Block, int, int]]:
        """For each item that it bears on: the block, the item's place there, and its row here."""
        for block in self.users:
            for i, item in enumerate(block.items):
                yield block, i, i if self.of_items else item.trait

    def columns(self, count: int) -> list[str]:
        return [f"{self.label}{k + 1}" for k in range(count)] if self.stepped else [self.label]


def find_fixable(
    statements: Statements, facts: list[Fact], blocks: list[Block], trait_lists: Iterable[str]
) -> list[Fixable]:
    defined, graph = definitions(statements), parents(statements)
    data = {block.outcome for block in blocks} | {f.name for f in facts if f.kind in COLUMN_KINDS}
    item_sizes = {"I" + block.suffix for block in blocks}

    def size_of(*names: str) -> str | None:
        found = [part for name in names for part in defined[name]]
        sizes = {
            _size(row_loop(*part)) if len(part[0].target.indices) < 3 else "" for part in found
        }
        return (
            sizes.pop() if len(sizes) == 1 and sizes <= {*item_sizes, "V", *trait_lists} else None
        )

    pairs = {pair.reported: pair for pair in find_pairs(statements, blocks, data)}
    pairs = {name: pair for name, pair in pairs.items() if name not in LOCATION_PRIOR}
    of_items = {pair.random for pair in pairs.values() if size_of(pair.random) in item_sizes}
    # One that is computed from the item's own parameters would leave those without data.
    for name in (fact.name for fact in facts if fact.kind == "report" and fact.name in defined):
        if size_of(name) in item_sizes and not upstream(graph, [name]) & of_items:
            pairs.setdefault(name, Pair(name, name))
    reads = [(block, upstream(graph, [block.outcome])) for block in blocks]
    found = []
    for name, pair in pairs.items():
        users = [block for block, read in reads if name in read]
        if users and (size := size_of(name, pair.random)):
            kinds = {fact.kind for fact in facts if fact.name == name}
            draws = (r for r, _ in defined[pair.random] if isinstance(r, Draw) and pair.same_scale)
            fixable = Fixable(
                label=split_name(name, blocks)[0],
                pair=pair,
                size=size,
                of_items=size in item_sizes,
                stepped=len(defined[name][0][0].target.indices) == 2,
                users=users,
                role=next((role for role in ROLES if role in kinds), None),
                signed="signed" in kinds,
                prior=next(draws, None),
            )
            found.append(fixable)
    return found


def fixable_in(items: ItemPart, blocks: list[Block]) -> list[Fixable]:
    return find_fixable(items.statements, items.facts, blocks, items.data)


@cache
def built_in_parameters() -> list[Fixable]:
    """So that a table's column is known for a parameter even if no model in use has it."""
    sources = {name: BUILT_IN.render(f"items/{name}") for name in item_models()}
    return [
        parameter
        for name, source in sources.items()
        for parameter in find_fixable(
            parse(source), read_facts(source), [Block(name, [], 0, "")], ()
        )
    ]


def row_loop(relation: Relation, loops: Loops) -> Loop | None:
    """The loop that the first index of a relation's target counts."""
    return next((x for x in loops if (Variable(x.counter),) == relation.target.indices[:1]), None)


def _size(loop: Loop | None) -> str:
    return show(loop.over).removeprefix("1:") if loop else ""
