"""Item curves, test information and the item-person map."""

from collections.abc import Iterator
from itertools import batched, count
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from mhirt_cli.arrays import Floats
from mhirt_cli.errors import listing
from mhirt_cli.report.figures.canvas import (
    BLUE,
    GREY,
    INK,
    PALETTE,
    RED,
    Canvas,
    Panel,
    Picture,
    bars,
    colour,
    panels,
    shortened,
)
from mhirt_cli.run.saved import Run

MOST_ITEMS = 500
_COLUMNS, _ON_A_PAGE, _FEW_CATEGORIES = 5, 30, 4
_BELOW, _ABOVE = "\N{DOWNWARDS ARROW}", "\N{UPWARDS ARROW}"
_MAP_ROWS, _MAP_CHARACTERS = 24, 88


class _Item(NamedTuple):
    name: str
    codes: list[object]
    theta: Floats
    probabilities: Floats
    """Categories by points."""


def item_curves(run: Run) -> Iterator[Picture]:
    """If there are too many items to draw, those that fit worst."""
    table, observed, numbers = run.items, run.table("observed"), count(1)
    misfits = {*table["item"][table["misfit"]]} if "misfit" in table else set()
    shown = {*table.sort_values("fit_p" if "fit_p" in table else "trait")["item"][:MOST_ITEMS]}
    rows = observed.groupby("item").indices if len(observed) else {}
    points = observed.reindex(columns=["score", "theta", "proportion"]).to_numpy(float)
    for trait, items in _by_trait(run).items():
        for page in batched((item for item in items if item.name in shown), _ON_A_PAGE):
            most = max(len(item.codes) for item in page)
            columns = min(_COLUMNS if most <= _FEW_CATEGORIES else 3, max(len(page), 3))
            grid = panels(len(page), columns, 4 / columns, (0.18, 0.3), below=0.5)
            for k, (item, panel) in enumerate(zip(page, grid, strict=True)):
                ticks = "x" * (k + columns >= len(page)) + "y" * (k % columns == 0)
                ends, misfit = (item.theta[0], item.theta[-1]), item.name in misfits
                panel.frame(
                    item.name + " (misfit)" * misfit, ends, (0, 1), ticks, RED if misfit else INK
                )
                _draw_curves(panel, item, points[rows.get(item.name, [])], most)
            _draw_key(grid[0].canvas, trait, most)
            caption = f"{trait}: {', '.join(item.name for item in page)}"
            yield Picture(f"item_curves_{next(numbers)}", caption, grid[0].canvas)


def _draw_curves(panel: Panel, item: _Item, points: Floats, most: int) -> None:
    for score in range(len(item.codes) == 2, len(item.codes)):
        panel.line(item.theta, item.probabilities[score], _colour(score, most))
        theta, shares = points[points[:, 0] == score, 1:].T
        panel.points(theta, shares, _colour(score, most))


def _draw_key(canvas: Canvas, trait: str, most: int) -> None:
    canvas.text(0.5, 0.12, f"Probability along {shortened(trait, 24)}", ha="left", color=GREY)
    if most > 2:
        canvas.text(3.5, 0.12, "score", ha="right", color=GREY)
        for score, x in enumerate(3.7 + np.arange(most) * min(0.3, 3.4 / most)):
            canvas.text(x, 0.12, str(score), color=_colour(score, most), weight="bold")


def _colour(score: int, most: int) -> str:
    """A correct answer is blue."""
    if most > len(PALETTE):
        return to_hex(colormaps["turbo"]((score + 0.5) / most))
    return colour(score ^ 1 if score < 2 else score)


def information(run: Run) -> Picture:
    along = run.table("traits").groupby("trait", sort=False)
    grid = panels(len(along), min(len(along), 3), 1.4)
    for (trait, own), panel in zip(along, grid, strict=True):
        theta, values, density = own[["theta", "information", "density"]].to_numpy().T
        top = max(values.max(), 1e-9) * 1.05
        panel.frame(f"Information: {trait}", (theta[0], theta[-1]), (0, top))
        panel.area(*bars(_edges(theta), density * 0.5 * top / density.max()))
        panel.line(theta, values, BLUE, lw=1.4)
        panel.label("trait")
    caption = (
        "Information along each trait, of the test that the average person took; the standard "
        "error is 1 / \N{SQUARE ROOT}information. The persons are in grey."
    )
    if run.fitted.anatomy.own_of_persons:
        caption += " The items share variables of persons besides the trait, so the sum is rough."
    return Picture("information", caption, grid[0].canvas)


def item_person_maps(run: Run) -> Iterator[Picture]:
    along = run.table("traits").groupby("trait")
    for number, (trait, items) in enumerate(_by_trait(run).items(), 1):
        theta, density = along.get_group(trait)[["theta", "density"]].to_numpy().T
        edges = np.linspace(theta[0], theta[-1], _MAP_ROWS + 1)
        below = np.interp(edges, _edges(theta), np.append(0, density.cumsum()))
        (panel,) = panels(1, 1, 0.135 * _MAP_ROWS)
        panel.frame(trait, (-1, 4), (edges[0], edges[-1]), ticks="y")
        y, x = bars(edges, -0.95 * np.diff(below) / np.diff(below).max())
        panel.area(x, y, "#a9cbe3")
        panel.line(0, [edges[0], edges[-1]], GREY, lw=0.6)
        marks = pd.DataFrame(
            [mark for item in items for mark in _marks(item)], columns=["at", "of"]
        )
        row_of = np.searchsorted(edges[1:-1], marks["at"])
        for row, own in marks.sort_values("at")["of"].groupby(pd.Series(row_of)):
            middle = edges[int(str(row)) :][:2].mean()
            panel.text(0.05, middle, _fitting(list(own)), 6.5, ha="left")
        caption = (
            f"{trait}: persons on the left. On the right, each item stands where half of the "
            "persons answer it correctly, or reach the category after its colon. An arrow marks "
            "one that lies beyond the map."
        )
        if absent := [item.name for item in items if not any(_marks(item))]:
            caption += f" These have no such place: {listing(absent)}."
        yield Picture(f"item_person_map_{number}", caption, panel.canvas)


def _marks(item: _Item) -> Iterator[tuple[float, str]]:
    name, reaching = shortened(item.name, 30), item.probabilities[::-1].cumsum(axis=0)[-2::-1]
    if (np.diff(reaching) < -0.005).any():
        if 0 < (peak := item.probabilities[-1].argmax()) < len(item.theta) - 1:
            yield item.theta[peak], f"{name} (peak)"
        return
    for code, chance in zip(item.codes[1:], reaching, strict=True):
        category = f":{shortened(str(code), 10)}" * (len(item.codes) > 2)
        beyond = _BELOW if chance[0] > 0.5 else _ABOVE if chance[-1] < 0.5 else ""
        yield float(np.interp(0.5, chance, item.theta)), name + category + beyond


def _fitting(names: list[str]) -> str:
    room = int(np.searchsorted(np.cumsum([len(name) + 2 for name in names]), _MAP_CHARACTERS))
    return ", ".join(names[:room]) + f"  +{len(names) - room}" * (room < len(names))


def _by_trait(run: Run) -> dict[str, list[_Item]]:
    curves, by_trait = run.table("curves"), {t: list[_Item]() for t in run.structure["traits"]}
    rows, values = curves.groupby("item").indices, curves[["theta", "probability"]].to_numpy().T
    for item in run.record["items"]:
        theta, table = values[:, rows[item["name"]]].reshape(2, len(item["codes"]), -1)
        by_trait[item["trait"]].append(_Item(item["name"], item["codes"], theta[0], table))
    return by_trait


def _edges(points: Floats) -> Floats:
    return np.interp(np.arange(len(points) + 1) - 0.5, np.arange(len(points)), points)
