"""BUGS text that remembers the file and line that each of its lines came from.

While text is being put together, each line carries its place as a mark at its end.
"""

import re
from dataclasses import dataclass
from typing import Self

_MARK = re.compile("\0([^\0]*)\0")


def place(file: str, line: int) -> str:
    return f"{file}, line {line}"


def marked(line: str, origin: str) -> str:
    return f"{line}\0{origin}\0"


@dataclass(frozen=True)
class Source:
    text: str
    places: tuple[str, ...]
    """One for each line."""

    @classmethod
    def of_file(cls, text: str, file: str) -> Self:
        return cls(text, tuple(place(file, n) for n in range(1, text.count("\n") + 2)))

    @classmethod
    def of_marked(cls, text: str) -> Self:
        """The first mark on a line is the innermost. A line without one follows the last."""
        lines, places = [], [""]
        for line in text.split("\n"):
            places.append(next(filter(None, _MARK.findall(line)), places[-1]))
            lines.append(_MARK.sub("", line).rstrip())
        return cls("\n".join(lines), tuple(places[1:]))

    def lines(self) -> list[tuple[str, str]]:
        """Each line with its place."""
        return list(zip(self.text.split("\n"), self.places, strict=True))
