"""The summary of a fit in the terminal."""

from rich.console import Console

from mhirt_cli.report import content
from mhirt_cli.report.layout import print_lines, print_section
from mhirt_cli.report.verdicts import Verdict, convergence_verdict, fit_verdict
from mhirt_cli.run.saved import Run

_COLOURS = {"good": "green", "doubtful": "yellow", "bad": "red"}


def print_summary(run: Run, console: Console) -> None:
    for verdict in (convergence_verdict(run.record), fit_verdict(run)):
        print_verdict(verdict, console)
    for section in filter(None, [*content.sections(run), content.item_overview(run)]):
        print_section(section, console)
    print_lines(["", *content.closing_notes(run)], console)
    status = "" if run.converged else " (NOT CONVERGED)"
    console.print(f"Saved in {run.path}{status}; open report.html there.", style="bold")


def print_verdict(verdict: Verdict, console: Console) -> None:
    print_lines([verdict.text], console, f"bold {_COLOURS[verdict.status]}")
