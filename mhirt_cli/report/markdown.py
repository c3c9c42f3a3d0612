"""report.md."""

from mhirt_cli.report import content
from mhirt_cli.report.layout import Section, markdown_list, markdown_section, markdown_text
from mhirt_cli.report.verdicts import convergence_verdict, fit_verdict
from mhirt_cli.run.saved import Run


def markdown_report(run: Run, sections: list[Section]) -> str:
    verdicts = convergence_verdict(run.record), fit_verdict(run)
    parts = [f"**{markdown_text(verdicts[0].text)}**", markdown_text(verdicts[1].text), "# Model"]
    parts += [markdown_list(run.record["description"])]
    parts += map(markdown_text, content.closing_notes(run))
    return "\n\n".join([*parts, *map(markdown_section, sections)]) + "\n"
