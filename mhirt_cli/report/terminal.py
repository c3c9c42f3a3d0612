"""The summary of a fit in the terminal."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from mhirt_cli.analysis.results import Results
from mhirt_cli.report import content


def plain_console(stderr: bool = False) -> Console:
    """Never reads users' labels as markup, and never squeezes a table to fit a pipe."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


def print_summary(results: Results, folder: Path, console: Console) -> None:
    converged = results.convergence.converged
    console.print(content.verdict(results), style="bold green" if converged else "bold red")
    for section in filter(None, [*content.sections(results), content.item_overview(results)]):
        console.print(f"\n{section.title}", style="bold")
        console.print(_table(section))
        for note in section.notes:
            console.print(note, style="yellow" if note.startswith("Warning") else "dim")
    console.print("", *content.closing_notes(results), sep="\n")
    console.print(f"Saved in {folder}{'' if converged else ' (NOT CONVERGED)'}", style="bold")


def _table(section: content.Section) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, heading in enumerate(section.header):
        # Names may fold in a narrow window, but a number is never cut.
        if position < section.text_columns:
            table.add_column(heading, overflow="fold")
        else:
            table.add_column(heading, justify="right", no_wrap=True)
    for row in section.rows:
        table.add_row(*row, style="red" if "MISFIT" in row else None)
    return table
