"""A study's plots, with a colour for each model."""

import numpy as np

from mhirt_cli.report.figures.canvas import GREY, Panel, Picture, colour, panels, shortened, span
from mhirt_cli.studies.findings import Findings

_COLUMNS, _LEGEND = 3, 0.3


def bias_plots(findings: Findings, condition: str, number: int) -> Picture | None:
    table = findings.parameters.dropna(subset="true")
    table = table[table["condition"] == condition]
    varied = table.groupby("group")["true"].transform("nunique") > 1
    groups = table[varied].groupby("group", sort=False)
    if not len(groups):
        return None
    grid = panels(len(groups), _COLUMNS, 1.3, (0.55, 0.7), 0.45 + _LEGEND)
    for (group, own), panel in zip(groups, grid, strict=True):
        panel.frame(str(group), across := span(own["true"], margin=0.1), span(own["bias"], 0))
        panel.line(across, 0, GREY, lw=0.6, ls="--")
        panel.label("generating value")
        for model, points in own.groupby("model"):
            panel.points(points["true"], points["bias"], _colours(findings)[str(model)], 3.2)
    _legend(findings, grid[0])
    caption = "Each parameter's bias against its generating value, as that stands."
    return Picture(f"bias_{number}", caption, grid[0].canvas)


def comparison_plots(findings: Findings, column: str, name: str, line: float) -> Picture | None:
    """A column of the recovery table, with a row for each condition."""
    groups = findings.recovery.dropna(subset=column).groupby("group", sort=False)
    if not len(groups):
        return None
    conditions, colours = findings.conditions["condition"].tolist(), _colours(findings)
    height = 0.3 + len(conditions) * max(0.2, 0.08 * len(colours))
    # The first column of each row is left to the conditions' names.
    grid = panels(-(-len(groups) // _COLUMNS) * 4, 4, height, (0.3, 0.6), 0.3 + _LEGEND)
    rows = -len(conditions) + 0.4, 0.6
    for panel in grid[::4]:
        for k, condition in enumerate(conditions):
            place = (-k - rows[0]) / (rows[1] - rows[0])
            panel.text(1.1, place, shortened(condition, 34), ha="right")
    for (group, own), panel in zip(groups, (p for k, p in enumerate(grid) if k % 4), strict=False):
        margins = 1.96 * own[f"{column}_mcse"].fillna(0).to_numpy()
        ends = own[column].to_numpy() + margins * np.array([[-1], [1]])
        panel.frame(str(group), span(ends, line), rows, "x")
        panel.line(line, rows, GREY, lw=0.6, ls="--")
        for (_, row), own_ends in zip(own.iterrows(), ends.T, strict=True):
            apart = (list(colours).index(row["model"]) + 0.5) / len(colours) - 0.5
            y = -conditions.index(row["condition"]) - 0.7 * apart
            panel.line(own_ends, y, colours[row["model"]])
            panel.points([row[column]], [y], colours[row["model"]], 4)
    _legend(findings, grid[0])
    caption = f"{name} on the fitted scale, \N{PLUS-MINUS SIGN} 1.96 Monte Carlo errors."
    return Picture(column.removeprefix("rescaled_"), caption, grid[0].canvas)


def _colours(findings: Findings) -> dict[str, str]:
    return {model: colour(k) for k, model in enumerate(findings.fits["model"].unique())}


def _legend(findings: Findings, panel: Panel) -> None:
    x = 0.5
    for model, own in _colours(findings).items():
        panel.canvas.text(x, 0.14, text := f"\N{BLACK CIRCLE} {model}", ha="left", color=own)
        x += 0.2 + 0.07 * len(text)
