"""An item model: its BUGS statements, and the facts declared in its `#:` comments."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from mhirt_cli.bugs.distributions import CATEGORICAL, Categorical
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show
from mhirt_cli.bugs.syntax import Draw, Loop, Statements, Variable, relations, rename

type Role = Literal["location", "distance", "scale"]
type Level = Literal["item", "trait"]

ROLES: tuple[Role, ...] = ("location", "distance", "scale")
_LEVELS: dict[str, Level] = {"1:I": "item", "1:V": "trait"}
_FACT = re.compile(r"#: *(\w+): *(.+)")


@dataclass(frozen=True)
class ItemParameter:
    label: str
    """Its name in the template, under `priors:` and in the tables."""
    variable: str
    """The BUGS variable that is reported."""
    random: str
    """The BUGS variable that has the prior: the same, or NAME_raw if NAME is derived from it."""
    level: Level
    role: Role | None
    start: float | None


@dataclass(frozen=True)
class ItemTemplate:
    statements: Statements

    def facts(self, kind: str) -> list[str]:
        found = (_FACT.fullmatch(comment) for comment in self.statements[0].comments)
        return [fact[2] for fact in found if fact and fact[1] == kind]

    @property
    def response(self) -> Draw:
        return self.draws["y"]

    @property
    def outcome(self) -> Categorical:
        return CATEGORICAL[self.response.distribution.function]

    @property
    def draws(self) -> dict[str, Draw]:
        return {r.target.name: r for r, _ in relations(self.statements) if isinstance(r, Draw)}

    @property
    def paper_priors(self) -> dict[str, Draw]:
        stated = parse("\n".join(self.facts("paper")))
        return {draw.target.name: draw for draw in stated if isinstance(draw, Draw)}

    @property
    def parameters(self) -> list[ItemParameter]:
        roles = {name: role for role in ROLES for name in self.facts(role)}
        starts = dict(fact.replace(" ", "").split("=") for fact in self.facts("start"))
        parameters = []
        for relation, loops in relations(self.statements):
            if isinstance(relation, Draw) and relation is not self.response:
                random = relation.target.name
                label = random.removesuffix("_raw")
                start = float(starts[label]) if label in starts and label == random else None
                level = _LEVELS[show(loops[0].over)]
                parameters.append(
                    ItemParameter(label, label, random, level, roles.get(label), start)
                )
        return parameters

    def placed(self, names: dict[str, str], traits: str | None) -> Statements:
        """The statements under new names, with loops over traits confined to `traits`."""
        placed = []
        for statement in self.statements:
            comments = [
                _FACT.sub(lambda fact: f"#: {fact[1]}: {_reworded(fact[2], names)}", comment)
                for comment in statement.comments
                if not comment.startswith("#: paper:")
            ]
            if traits and isinstance(statement, Loop) and show(statement.over) == "1:V":
                statement = replace(statement, over=Variable(traits))
            placed.append(rename(replace(statement, comments=tuple(comments)), names))
        return tuple(placed)


def _reworded(text: str, names: dict[str, str]) -> str:
    return re.sub(r"[A-Za-z][\w.]*", lambda word: names.get(word[0], word[0]), text)
