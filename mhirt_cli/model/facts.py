"""What a model's `#:` comments declare, since its formulas cannot show it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

from mhirt_cli.bugs.source import Source, marked
from mhirt_cli.errors import InputError, suggestion

type Role = Literal["location", "distance", "scale", "intercept"]

ROLES: tuple[Role, ...] = ("location", "distance", "scale", "intercept")
COLUMN_KINDS = ("item column", "person column", "response column")

_NAME = r"[A-Za-z][A-Za-z0-9._]*"
_NAMES = ("NAME, NAME", "")
_COLUMN = (
    "NAME (number), NAME (group), NAME (optional group), NAME (group of 2 or more), "
    "NAME (predictors) or NAME (attributes)",
    r"\((number|predictors|attributes|(optional )?group( of \d+ or more)?)\)",
)
_FORMS = {
    **dict.fromkeys([*ROLES, "signed", "report"], _NAMES),
    "start": ("NAME = 0.2", r"=\s*-?(\d+\.?\d*|\.\d+)"),
    "paper": ("NAME ~ dnorm(0, 1)", r"~.+"),
    **dict.fromkeys(COLUMN_KINDS, _COLUMN),
}
"""For each kind of fact: how it is written, and the pattern of what follows the name."""


@dataclass(frozen=True)
class Fact:
    kind: str
    name: str
    """The variable that it is about."""
    detail: str
    place: str

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(self, name=names.get(self.name, self.name))

    def as_comment(self) -> str:
        return marked(f"#: {self.kind}: {self.name} {self.detail}".strip(), self.place)


def read_facts(source: Source) -> list[Fact]:
    facts = []
    for line, where in source.lines():
        if not (comment := line.partition("#")[2]).startswith(":"):
            continue
        kind, _, rest = (
            " ".join(part.split()) for part in comment[1:].split("#")[0].partition(":")
        )
        if (kind := kind.lower()) not in _FORMS:
            raise InputError(f"{where}: `#: {kind}` declares nothing. {suggestion(kind, _FORMS)}")
        form, pattern = _FORMS[kind]
        for entry in [rest] if pattern else rest.split(","):
            if not (found := re.fullmatch(rf"({_NAME}) ?({pattern})", entry.strip())):
                raise InputError(f"{where}: after `#: {kind}:` write {form}.")
            facts.append(Fact(kind, found[1], found[2], where))
    return facts
