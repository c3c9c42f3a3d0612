"""report.md."""

import re

from mhirt_cli.analysis.results import Results
from mhirt_cli.report import content
from mhirt_cli.report.description import describe


def markdown_report(results: Results) -> str:
    parts = [f"**{_text(content.verdict(results))}**", "# Model"]
    parts.append("\n".join(f"- {_text(line)}" for line in describe(results.model)))
    parts += map(_text, content.closing_notes(results))
    for section in filter(None, [*content.sections(results), content.item_section(results)]):
        parts += [f"# {section.title}", _table(section), *map(_text, section.notes)]
    return "\n\n".join(parts) + "\n"


def _table(section: content.Section) -> str:
    rule = ["---" if k < section.text_columns else "--:" for k in range(len(section.header))]
    rows = [section.header, rule, *([*map(_text, row)] for row in section.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _text(text: str) -> str:
    """Escape whatever could make a label into markup, and no more, so the source stays legible."""
    markup = r"[\\`*<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]"
    return re.sub(markup, r"\\\g<0>", " ".join(text.split()))
