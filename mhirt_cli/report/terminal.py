"""The summary of a fit in the terminal."""

from pathlib import Path

from rich.console import Console

from mhirt_cli.analysis.results import Results
from mhirt_cli.report import content
from mhirt_cli.report.layout import print_lines, print_section


def print_summary(results: Results, folder: Path, console: Console) -> None:
    converged = results.convergence.converged
    print_lines([content.verdict(results)], console, "bold green" if converged else "bold red")
    for section in filter(None, [*content.sections(results), content.item_overview(results)]):
        print_section(section, console)
    print_lines(["", *content.closing_notes(results)], console)
    console.print(f"Saved in {folder}{'' if converged else ' (NOT CONVERGED)'}", style="bold")
