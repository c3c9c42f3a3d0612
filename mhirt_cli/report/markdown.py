"""report.md."""

from mhirt_cli.analysis.results import Results
from mhirt_cli.report import content
from mhirt_cli.report.description import describe
from mhirt_cli.report.layout import markdown_list, markdown_section, markdown_text


def markdown_report(results: Results) -> str:
    parts = [f"**{markdown_text(content.verdict(results))}**", "# Model"]
    parts += [
        markdown_list(describe(results.model)),
        *map(markdown_text, content.closing_notes(results)),
    ]
    sections = filter(None, [*content.sections(results), content.item_section(results)])
    return "\n\n".join([*parts, *map(markdown_section, sections)]) + "\n"
