"""The table of differential item functioning."""

from mhirt_cli.report.layout import Section, figure
from mhirt_cli.run.saved import Run

_FEWEST_ROWS = 10


def dif_section(run: Run) -> Section | None:
    """The flagged items, and the next largest differences."""
    if (table := run.dif).empty:
        return None
    table = table.assign(z=(table["dif"] / table["sd"]).abs()).sort_values("z", ascending=False)
    flagged = int(table["flagged"].sum())
    rows = [
        [row["item"], row["covariate"], "DIF" * row["flagged"]]
        + [figure(row[column]) for column in ("dif", "sd", "q2.5", "q97.5")]
        for row in table.head(max(flagged, _FEWEST_ROWS)).to_dict("records")
    ]
    notes = [
        f"{flagged:,} of {len(table):,} are flagged, allowing for their number. dif.csv has all.",
        "An item is harder by this much for each unit of the covariate, at the same trait value.",
    ]
    header = ["item", "by", "", "mean", "SD", "2.5%", "97.5%"]
    return Section("Differential item functioning", header, rows, notes, text_columns=3)
