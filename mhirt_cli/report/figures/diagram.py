"""The model as a path diagram, with a row for each first-order trait."""

from collections import Counter
from collections.abc import Hashable
from graphlib import TopologicalSorter
from statistics import fmean
from typing import Any

from matplotlib.patches import Ellipse, FancyArrowPatch, FancyBboxPatch

from mhirt_cli.report.figures.canvas import (
    BLUE,
    GREY,
    INK,
    Canvas,
    Picture,
    Span,
    shortened,
    with_minus,
)
from mhirt_cli.report.layout import style_for
from mhirt_cli.run.saved import Run

_TRAIT_X, _SIDE_X, _SIDE_WIDTH = 3.45, 5.9, 2.5
_UPPERS_WIDTH, _UPPERS_APART = 2.3, 0.8
_OVAL, _LINE, _GAP = (1.4, 0.6), 0.16, 0.07
_MOST_EFFECTS, _MOST_CORRELATIONS = 6, 10
_ON_WHITE = {"facecolor": "white", "edgecolor": "none", "pad": 1}

type Estimates = dict[tuple[str, ...], dict[Hashable, Any]]
"""By family and labels."""


def path_diagram(run: Run) -> Picture:
    rows = run.parameters.query("kind != 'item'").to_dict("records")
    estimates = {(row["family"], *row["labels"]): row for row in rows}
    traits = run.structure["traits"]
    sides = {trait: _sides(run, trait, estimates) for trait in traits}
    heights = {
        t: max(sum(_height(s[1]) + _GAP for s in own), 0.7) + 0.2 for t, own in sides.items()
    }
    canvas, ovals = Canvas(top := sum(heights.values())), {}
    for trait, own in sides.items():
        middle, top = top - heights[trait] / 2, top - heights[trait]
        ovals[trait] = _oval(canvas, (_TRAIT_X, middle), trait)
        edge = middle + (sum(_height(side[1]) + _GAP for side in own) - _GAP) / 2
        for kind, lines in own:
            y, edge = edge - _height(lines) / 2, edge - _height(lines) - _GAP
            _side(canvas, y, kind, lines, ovals[trait])
    _uppers(canvas, run, estimates, ovals)
    correlations = [(key[1:], row) for key, row in estimates.items() if key[0] == "cor"]
    for pair, row in correlations if len(correlations) <= _MOST_CORRELATIONS else ():
        (x, high), (other, low) = sorted((_left(ovals[t]) for t in pair), key=lambda at: -at[1])
        between = sum(low <= ovals[trait].center[1] < high for trait in traits)
        reach = min(0.45 * between, 0.7 * min(x, other)) if {*pair} <= {*traits} else 0.1
        bend = f"arc3,rad={2 * reach / max(high - low, 0.5)}"
        _arrow(canvas, (x, high), (other, low), arrowstyle="<|-|>", connectionstyle=bend)
        canvas.text((x + other) / 2 - reach, (high + low) / 2, _value(row), bbox=_ON_WHITE)
    caption = "Posterior means. Ovals and rounded boxes are latent."
    caption += " An effect with * has a 95% interval that excludes 0." * any(
        key[0] in ("effect", "path") for key in estimates
    )
    if len(correlations) > _MOST_CORRELATIONS:
        caption += " The traits' correlations are in the table."
    caption += " Your edits to the structure are not drawn." * run.structure["edited"]
    return Picture("path_diagram", caption, canvas)


def _uppers(canvas: Canvas, run: Run, estimates: Estimates, ovals: dict[str, Ellipse]) -> None:
    """A column for each order, with each trait level with its children."""
    children, order = run.structure["governs"], dict.fromkeys(ovals, 0)
    for parent in TopologicalSorter(children).static_order():
        order.setdefault(parent, 1 + max((order[c] for c in children.get(parent, ())), default=0))
    width = _UPPERS_WIDTH / max(*order.values(), 1)
    for column in range(1, max(order.values()) + 1):
        own = (parent for parent in children if order[parent] == column)
        levels = {p: fmean(ovals[child].center[1] for child in children[p]) for p in own}
        below = canvas.height + _UPPERS_APART
        for parent in sorted(levels, key=levels.__getitem__, reverse=True):
            x, below = (
                _UPPERS_WIDTH - (column - 0.35) * width + 0.25,
                min(levels[parent], below - _UPPERS_APART),
            )
            ovals[parent] = source = _oval(canvas, (x, below), parent, 0.6 * width)
            lines = [line for _, side in _sides(run, parent, estimates) for line in side]
            for number, line in enumerate(lines):
                canvas.text(x, below - 0.4 - 0.12 * number, line, 6, bbox=_ON_WHITE)
            for child in children[parent]:
                _arrow(canvas, source.center, end := _left(ovals[child]), patchA=source)
                middle = (x + source.width / 2 + end[0]) / 2
                y = below + (end[1] - below) * (middle - x) / (end[0] - x)
                loading = _value(estimates.get(("loading", child, parent)))
                canvas.text(middle, y, loading, bbox=_ON_WHITE)


def _sides(run: Run, trait: str, estimates: Estimates) -> list[tuple[str, list[str]]]:
    sides = []
    for level in run.structure["levels"]:
        if variance := estimates.get(("cov", level, trait, trait)):
            icc = _value(estimates.get(("icc", level, trait)))
            line = f"{shortened(level, 14)}: variance {_value(variance)}"
            sides.append(("latent", [line + f", ICC {icc}" * bool(icc)]))
    models = Counter(item["model"] for item in run.record["items"] if item["trait"] == trait)
    sides.append(("items", [f"{count} items: {shortened(m, 26)}" for m, count in models.items()]))
    for kind, family in (("latent", "path"), ("covariates", "effect")):
        effects = [
            f"{shortened(key[2], 28)}  {_value(row)}{'*' * (row['q2.5'] * row['q97.5'] > 0)}"
            for key, row in estimates.items()
            if key[:2] == (family, trait)
        ]
        if len(effects) > _MOST_EFFECTS:
            effects[_MOST_EFFECTS - 1 :] = [f"and {len(effects) - _MOST_EFFECTS + 1} more"]
        sides.append((kind, effects))
    return [side for side in sides if side[1]]


def _height(lines: list[str]) -> float:
    return 0.12 + _LINE * len(lines)


def _side(canvas: Canvas, y: float, kind: str, lines: list[str], trait: Ellipse) -> None:
    left, height, latent = _SIDE_X - _SIDE_WIDTH / 2, _height(lines), kind == "latent"
    shape = f"round,pad=0,rounding_size={height / 2}" if latent else "square,pad=0"
    box = FancyBboxPatch((left, y - height / 2), _SIDE_WIDTH, height, shape, **_look(latent))
    canvas.axes.add_artist(box)
    for number, line in enumerate(lines):
        canvas.text(_SIDE_X, y + _LINE * ((len(lines) - 1) / 2 - number), line, 7.5)
    if kind == "items":
        _arrow(canvas, trait.center, (left, y), patchA=trait)
    else:
        _arrow(canvas, (left, y), trait.center, patchB=trait)


def _oval(canvas: Canvas, centre: Span, name: str, width: float = _OVAL[0]) -> Ellipse:
    canvas.axes.add_artist(oval := Ellipse(centre, width, _OVAL[1], **_look(latent=True)))
    letters = int(15 * width)
    canvas.text(*centre, shortened(name, letters), 9 if len(name) < 0.7 * letters else 7)
    return oval


def _look(latent: bool) -> dict[str, Any]:
    return (
        {"fc": "#e8f1f8", "ec": BLUE, "lw": 0.9}
        if latent
        else {"fc": "white", "ec": GREY, "lw": 0.7}
    )


def _left(oval: Ellipse) -> Span:
    return oval.center[0] - oval.width / 2, oval.center[1]


def _arrow(canvas: Canvas, start: Span, end: Span, **style: Any) -> None:
    style = {"arrowstyle": "-|>", "mutation_scale": 9, "color": INK, "lw": 0.7, **style}
    canvas.axes.add_artist(FancyArrowPatch(start, end, shrinkA=0, shrinkB=0, **style))


def _value(row: dict[Hashable, Any] | None) -> str:
    return with_minus(format(row["mean"], style_for(row["sd"] * 10, 2))) if row else ""
