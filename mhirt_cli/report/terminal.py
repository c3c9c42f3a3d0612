"""The summary of a fit in the terminal."""

from pathlib import Path

from rich.console import Console

from mhirt_cli.analysis.results import Results
from mhirt_cli.report import content
from mhirt_cli.report.layout import print_section


def print_summary(results: Results, folder: Path, console: Console) -> None:
    converged = results.convergence.converged
    console.print(content.verdict(results), style="bold green" if converged else "bold red")
    for section in filter(None, [*content.sections(results), content.item_overview(results)]):
        print_section(section, console)
    console.print("", *content.closing_notes(results), sep="\n")
    console.print(f"Saved in {folder}{'' if converged else ' (NOT CONVERGED)'}", style="bold")
