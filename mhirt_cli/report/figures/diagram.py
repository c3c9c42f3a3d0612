"""The model as a path diagram, with a row for each first-order trait."""

from collections import Counter
from collections.abc import Hashable
from itertools import combinations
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

_PARENT_X, _TRAIT_X, _SIDE_X, _SIDE_WIDTH = 0.85, 3.05, 5.85, 2.5
_OVAL, _LINE, _GAP = (1.4, 0.6), 0.16, 0.07
_MOST_EFFECTS, _MOST_CORRELATED = 6, 5
_ON_WHITE = {"facecolor": "white", "edgecolor": "none", "pad": 1}

type Estimates = dict[tuple[str, ...], dict[Hashable, Any]]
"""By family and labels."""


def path_diagram(run: Run) -> Picture:
    rows = run.parameters.query("kind != 'item'").to_dict("records")
    estimates = {(row["family"], *row["labels"]): row for row in rows}
    traits, parent = run.structure["traits"], run.structure["parent"]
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
    if parent:
        source = _oval(canvas, (_PARENT_X, canvas.height / 2), parent)
        for trait, oval in ovals.items():
            _arrow(canvas, source.center, _left(oval), patchA=source)
            x, y = (0.38 * a + 0.62 * b for a, b in zip(source.center, _left(oval), strict=True))
            canvas.text(x, y, _value(estimates.get(("loading", trait, parent))), bbox=_ON_WHITE)
    for pair in combinations(traits if len(traits) <= _MOST_CORRELATED else (), 2):
        if row := estimates.get(("cor", *pair)):
            (x, high), (_, low) = (_left(ovals[trait]) for trait in pair)
            reach = 0.45 * (traits.index(pair[1]) - traits.index(pair[0]))
            bend = f"arc3,rad={2 * reach / (high - low)}"
            _arrow(canvas, (x, high), (x, low), arrowstyle="<|-|>", connectionstyle=bend)
            canvas.text(x - reach, (high + low) / 2, _value(row), bbox=_ON_WHITE)
    caption = "Posterior means. Ovals and rounded boxes are latent."
    caption += " An effect with * has a 95% interval that excludes 0." * bool(
        run.record["covariates"]
    )
    if not parent and len(traits) > _MOST_CORRELATED:
        caption += " The traits' correlations are in the table."
    caption += " Your edits to the structure are not drawn." * run.structure["edited"]
    return Picture("path_diagram", caption, canvas)


def _sides(run: Run, trait: str, estimates: Estimates) -> list[tuple[str, list[str]]]:
    sides, clusters = [], run.structure["clusters"]
    if variance := estimates.get(("cov", clusters, trait, trait)):
        icc = _value(estimates.get(("icc", clusters, trait)))
        line = f"{shortened(clusters, 14)}: variance {_value(variance)}"
        sides.append(("clusters", [line + f", ICC {icc}" * bool(icc)]))
    models = Counter(item["model"] for item in run.record["items"] if item["trait"] == trait)
    sides.append(("items", [f"{count} items: {shortened(m, 26)}" for m, count in models.items()]))
    effects = [
        f"{shortened(key[2], 28)}  {_value(row)}{'*' * (row['q2.5'] * row['q97.5'] > 0)}"
        for key, row in estimates.items()
        if key[:2] == ("effect", trait)
    ]
    if len(effects) > _MOST_EFFECTS:
        effects[_MOST_EFFECTS - 1 :] = [f"and {len(effects) - _MOST_EFFECTS + 1} more"]
    return sides + [("covariates", effects)] * bool(effects)


def _height(lines: list[str]) -> float:
    return 0.12 + _LINE * len(lines)


def _side(canvas: Canvas, y: float, kind: str, lines: list[str], trait: Ellipse) -> None:
    left, height, latent = _SIDE_X - _SIDE_WIDTH / 2, _height(lines), kind == "clusters"
    shape = f"round,pad=0,rounding_size={height / 2}" if latent else "square,pad=0"
    box = FancyBboxPatch((left, y - height / 2), _SIDE_WIDTH, height, shape, **_look(latent))
    canvas.axes.add_artist(box)
    for number, line in enumerate(lines):
        canvas.text(_SIDE_X, y + _LINE * ((len(lines) - 1) / 2 - number), line, 7.5)
    if kind == "items":
        _arrow(canvas, trait.center, (left, y), patchA=trait)
    else:
        _arrow(canvas, (left, y), trait.center, patchB=trait)


def _oval(canvas: Canvas, centre: Span, name: str) -> Ellipse:
    canvas.axes.add_artist(oval := Ellipse(centre, *_OVAL, **_look(latent=True)))
    canvas.text(*centre, shortened(name, 20), 9 if len(name) < 15 else 7)
    return oval


def _look(latent: bool) -> dict[str, Any]:
    return (
        {"fc": "#e8f1f8", "ec": BLUE, "lw": 0.9}
        if latent
        else {"fc": "white", "ec": GREY, "lw": 0.7}
    )


def _left(oval: Ellipse) -> Span:
    return oval.center[0] - _OVAL[0] / 2, oval.center[1]


def _arrow(canvas: Canvas, start: Span, end: Span, **style: Any) -> None:
    style = {"arrowstyle": "-|>", "mutation_scale": 9, "color": INK, "lw": 0.7, **style}
    canvas.axes.add_artist(FancyArrowPatch(start, end, shrinkA=0, shrinkB=0, **style))


def _value(row: dict[Hashable, Any] | None) -> str:
    return with_minus(format(row["mean"], style_for(row["sd"] * 10, 2))) if row else ""
