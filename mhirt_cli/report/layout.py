"""Tables and text, laid out for a terminal or as Markdown. Users' labels are never markup."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Self

from rich import box
from rich.console import Console
from rich.table import Table

_MARKUP = re.compile(r"[\\`*<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]")


@dataclass(frozen=True)
class Section:
    title: str
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1
    """How many columns, from the left, hold words rather than numbers."""

    @property
    def name(self) -> str:
        """For its files."""
        return re.sub(r"\W+", "_", self.title.lower()).strip("_")

    def noting(self, caution: str) -> Self:
        return replace(self, notes=[caution] * bool(caution) + self.notes)


def style_for(sd: float, least: int = 3) -> str:
    """An effect per dollar needs more decimals than one per standard deviation."""
    return f".{max(least, 1 - math.floor(math.log10(sd if sd > 1e-12 else 1)))}f"


def figure(value: float, style: str = ".3f") -> str:
    return "" if math.isnan(value) else format(value, style)


def plain_console(stderr: bool = False) -> Console:
    """Never squeezes a table to fit a pipe."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


def print_lines(lines: list[str], console: Console, style: str | None = None) -> None:
    for line in lines:
        console.print(
            line,
            style="yellow" if line.startswith("Warning") else style,
            soft_wrap=not console.is_terminal,
        )


def print_section(section: Section, console: Console) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, heading in enumerate(section.header):
        # Names may fold in a narrow window, but a number is never cut.
        if position < section.text_columns:
            table.add_column(heading, overflow="fold")
        else:
            table.add_column(heading, justify="right", no_wrap=True)
    for row in section.rows:
        table.add_row(*row, style="red" if "MISFIT" in row else None)
    console.print(f"\n{section.title}", style="bold")
    console.print(table)
    print_lines(section.notes, console, "dim")


def markdown_section(section: Section) -> str:
    rule = ["---" if k < section.text_columns else "--:" for k in range(len(section.header))]
    rows = [section.header, rule, *([*map(markdown_text, row)] for row in section.rows)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([f"# {section.title}", table, *map(markdown_text, section.notes)])


def markdown_list(lines: list[str]) -> str:
    return "\n".join(f"- {markdown_text(line)}" for line in lines)


def markdown_text(text: str) -> str:
    """Escape whatever could make a label into markup, and no more, so the source stays legible."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
