"""Item curves, test information and the item-person map."""

from collections.abc import Iterator
from itertools import batched, count
from typing import NamedTuple

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Floats
from mhirt_cli.report.figures.canvas import (
    BLUE,
    GREY,
    INK,
    RED,
    Panel,
    Picture,
    bars,
    colour,
    panels,
    shortened,
)
from mhirt_cli.run.saved import Run

MOST_ITEMS = 500
_COLUMNS, _ON_A_PAGE = 5, 30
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
            grid = panels(len(page), _COLUMNS, 0.8, (0.12, 0.3))
            for k, (item, panel) in enumerate(zip(page, grid, strict=True)):
                ticks = "x" * (k + _COLUMNS >= len(page)) + "y" * (k % _COLUMNS == 0)
                ends, misfit = (item.theta[0], item.theta[-1]), item.name in misfits
                panel.frame(
                    item.name + " (misfit)" * misfit, ends, (0, 1), ticks, RED if misfit else INK
                )
                _draw_curves(panel, item, points[rows.get(item.name, [])])
            caption = f"{trait}: {', '.join(item.name for item in page)}"
            yield Picture(f"item_curves_{next(numbers)}", caption, grid[0].canvas)


def _draw_curves(panel: Panel, item: _Item, points: Floats) -> None:
    first = int(len(item.codes) == 2)
    for score in range(first, len(item.codes)):
        panel.line(item.theta, item.probabilities[score], colour(score - first))
        panel.points(*points[points[:, 0] == score, 1:].T, colour(score - first))


def information(run: Run) -> Picture:
    along = run.table("traits").groupby("trait", sort=False)
    grid = panels(len(along), min(len(along), 3), 1.4)
    for (trait, own), panel in zip(along, grid, strict=True):
        theta, values, density = own[["theta", "information", "density"]].to_numpy().T
        top = max(values.max(), 1e-9) * 1.05
        panel.frame(str(trait), (theta[0], theta[-1]), (0, top))
        panel.area(*bars(_edges(theta), density * 0.5 * top / density.max()))
        panel.line(theta, values, BLUE, lw=1.4)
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
        yield Picture(f"item_person_map_{number}", caption, panel.canvas)


def _marks(item: _Item) -> Iterator[tuple[float, str]]:
    reaching = item.probabilities[::-1].cumsum(axis=0)[::-1]
    for code, chance in zip(item.codes[1:], reaching[1:], strict=True):
        name = shortened(item.name, 20) + f":{shortened(str(code), 10)}" * (len(item.codes) > 2)
        if (np.diff(chance) < -0.005).any():
            # A curve that falls, or has a peak, stands where its highest category is likeliest.
            yield item.theta[item.probabilities[-1].argmax()], shortened(item.name, 20)
            return
        beyond = "\N{DOWNWARDS ARROW}" * int(chance[0] > 0.5) + "\N{UPWARDS ARROW}" * int(
            chance[-1] < 0.5
        )
        yield float(np.interp(0.5, chance, item.theta)), name + beyond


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
