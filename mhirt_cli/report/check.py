"""What `mhirt check` prints, and check.md."""

import pandas as pd
from rich.console import Console

from mhirt_cli.report import layout
from mhirt_cli.report.layout import Section, figure
from mhirt_cli.screening.findings import Findings

_MOST_ITEMS_IN_TERMINAL = 40


def print_check(lines: list[str], findings: Findings, console: Console) -> None:
    """The warnings come last, where they stay in sight."""
    layout.print_lines([line for line in lines if not line.startswith("Warning")], console)
    layout.print_section(_traits(findings.traits), console)
    items, title = findings.items, "Items"
    if len(items) > _MOST_ITEMS_IN_TERMINAL:
        items, title = items[items["flags"] != ""], "Flagged items"
    if len(items):
        layout.print_section(_items(title, items), console)
    warnings = [line for line in lines if line.startswith("Warning")]
    layout.print_lines(["", *(warnings or ["Nothing looks wrong."])], console)


def check_markdown(lines: list[str], findings: Findings) -> str:
    sections = _traits(findings.traits), _items("Items", findings.items)
    parts = ["# Data", layout.markdown_list(lines), *map(layout.markdown_section, sections)]
    return "\n\n".join(parts) + "\n"


def _traits(table: pd.DataFrame) -> Section:
    shown = ["alpha", *["icc"] * bool(table["icc"].notna().any())]
    rows = [
        [row["trait"], f"{row['items']:,}", f"{row['persons']:,}", *(figure(row[c]) for c in shown)]
        for row in table.to_dict("records")
    ]
    notes = ["Measurement error makes the ICC of raw scores smaller than that of the trait."]
    header = ["", "items", "persons", "alpha", "ICC"][: 3 + len(shown)]
    return Section("Raw scores", header, rows, notes * ("icc" in shown))


def _items(title: str, table: pd.DataFrame) -> Section:
    rows = [
        [row["item"], row["trait"], row["flags"], f"{row['responses']:,}"]
        + [figure(row[column]) for column in ("mean", "sd", "item_rest")]
        for row in table.to_dict("records")
    ]
    header = ["", "trait", "flags", "responses", "mean", "SD", "item-rest r"]
    notes = ["Scores count from 0."]
    if table["flags"].str.contains("reversed").any():
        notes.append("Flags judge an item after turning the others to agree; item-rest r does not.")
    return Section(title, header, rows, notes, text_columns=3)
