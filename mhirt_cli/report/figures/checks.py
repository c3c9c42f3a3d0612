"""The predictive checks: each statistic against its replicates, and the pairs' odds ratios."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps

from mhirt_cli.report.figures.canvas import (
    BLUE,
    GREY,
    INK,
    PALE,
    RED,
    Canvas,
    Panel,
    Picture,
    bars,
    panels,
    shortened,
    span,
    with_minus,
)
from mhirt_cli.run.saved import Run

_LARGEST_Z, _MOST_NAMED, _MOST_DRAWN, _SIDE = 5, 45, 1000, 5.4


def check_plots(run: Run) -> Picture:
    checks, replicates = run.record["ppmc"], run.table("replicates").groupby("check")
    grid = panels(len(checks), 3, 0.9, (0.35, 0.55))
    for check, (_, own), panel in zip(checks, replicates, grid, strict=True):
        observed, replicated = own[["observed", "replicated"]].to_numpy().T
        title, color = f"{check['statistic']}: {check['of']}", RED if check["misfit"] else INK
        # A statistic that depends on the draw is shown as a difference.
        values, mark = (replicated - observed, 0) if np.ptp(observed) else (replicated, observed[0])
        counts, edges = np.histogram(values, 20)
        ends, top = span(edges, mark), counts.max() * 1.25
        panel.frame(title, ends, (0, top), "x", color)
        panel.area(*bars(edges, counts), "#c5ccd6")
        panel.line(mark, [0, top * 0.82], RED if check["misfit"] else BLUE, lw=1.6)
        remark = ", misfit" * check["misfit"] + ", saturated" * check["saturated"]
        panel.text(ends[1], top, f"p = {check['p']:.3f}{remark}", ha="right", va="top", color=color)
    caption = (
        "Replicates in grey, and the data as a line, which should lie among them. chi_square and "
        "reproduced_correlation change with the draw, so they show each replicate less the data."
    )
    return Picture("predictive_checks", caption, grid[0].canvas)


def odds_ratio_map(run: Run) -> Picture | None:
    pairs, traits = run.item_pairs, run.structure["traits"]
    items = run.items.sort_values("trait", key=lambda own: own.map(traits.index), kind="stable")
    if pairs.empty or (count := len(items)) > _MOST_DRAWN:
        return None
    first, second = (pd.Index(items["item"]).get_indexer(pairs[c]) for c in ("item", "other"))
    z = np.full((count, count), np.nan)
    z[first, second] = z[second, first] = pairs["z"]
    canvas = Canvas(_SIDE + 0.3)
    panel = Panel(canvas, 1.15, 0.15, (_SIDE, _SIDE))
    panel.frame("", (0, count), (0, count), ticks="")
    look: dict[str, Any] = {
        "cmap": colormaps["RdBu_r"].with_extremes(bad=PALE),
        "interpolation": "none",
    }
    look |= {"vmin": -_LARGEST_Z, "vmax": _LARGEST_Z, "aspect": "auto"}
    canvas.axes.imshow(z, extent=(1.15, 1.15 + _SIDE, 0.15, 0.15 + _SIDE), **look)
    key = np.linspace(_LARGEST_Z, -_LARGEST_Z, 41)[:, None]
    canvas.axes.imshow(key, extent=(6.7, 6.82, 2, 3.7), **look)
    for y, label in ((2, f"-{_LARGEST_Z}"), (2.85, "0"), (3.7, f"+{_LARGEST_Z}")):
        canvas.text(6.87, y, with_minus(label), 7, ha="left", color=GREY)
    ends = items.groupby("trait", sort=False).size().cumsum()
    for (trait, end), start in zip(ends.items(), [0, *ends][:-1], strict=True):
        x = np.array([start, end, end, start, start])
        panel.line(x, count - np.roll(x[:4], 1)[[0, 1, 2, 3, 0]], INK, lw=0.7)
        if count > _MOST_NAMED:
            panel.text(
                -count / 100, count - (start + end) / 2, shortened(str(trait), 16), 8, ha="right"
            )
    for row, name in enumerate(items["item"] if count <= _MOST_NAMED else ()):
        panel.text(-count / 100, count - row - 0.5, shortened(name, 18), ha="right")
    caption = (
        "Each pair's log odds ratio less its replicates' mean, in their SDs. Columns follow the "
        "order of the rows, and each trait has an outline. A red cell is a dependent pair; red "
        "blocks on blue are further dimensions. Grey pairs share too few persons."
    )
    return Picture("odds_ratios", caption, canvas)
