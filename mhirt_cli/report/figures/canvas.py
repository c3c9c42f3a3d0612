"""A figure measured in inches, and grids of small plots on it.

A matplotlib Axes takes tens of milliseconds to draw, and a report may have 400 small plots. So a
figure has one Axes, and all its lines of one style are one artist.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from mhirt_cli.arrays import Floats

WIDTH = 7.2
INK, GREY, PALE, RED = "#1c2430", "#7b8594", "#e3e7ec", "#c23b22"
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6a51a3", "#555555")
BLUE = PALETTE[0]
_SETTINGS: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "mhirt", "pdf.fonttype": 42}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}

type Span = tuple[float, float]


class Canvas:
    def __init__(self, height: float) -> None:
        self.height, self._figure = height, Figure((WIDTH, height))
        self.axes = self._figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(0, height))
        self.axes.set_axis_off()
        self._lines: dict[tuple[tuple[str, Any], ...], list[Floats]] = {}

    def text(self, x: float, y: float, text: str, size: float = 8, **style: Any) -> None:
        """Users' labels are never read as formulas."""
        style = {"ha": "center", "va": "center", "color": INK} | style
        self.axes.text(x, y, text, size=size, parse_math=False, **style)

    def line(self, x: ArrayLike, y: ArrayLike, color: str, **style: Any) -> None:
        key = tuple(({"color": color, "lw": 1} | style).items())
        points = np.column_stack(np.broadcast_arrays(x, y))
        self._lines.setdefault(key, []).extend([points, np.full((1, 2), np.nan)])

    def render(self, kind: str) -> bytes:
        for style, parts in self._lines.items():
            self.axes.add_artist(Line2D(*np.vstack(parts).T, **dict(style)))
        self._lines, content = {}, BytesIO()
        with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
            # The reader's program sets an SVG's text. Elsewhere a lacking letter is plain to see.
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            self._figure.savefig(content, format=kind, dpi=300, metadata=_UNDATED[kind])
        return content.getvalue()


@dataclass(frozen=True)
class Picture:
    name: str
    """Of its file."""
    caption: str
    canvas: Canvas


class Panel:
    """One plot, drawn in the units of its data."""

    def __init__(self, canvas: Canvas, left: float, bottom: float, size: Span) -> None:
        self.canvas, self._corner, self._size = canvas, np.array([left, bottom]), np.array(size)
        self._spans = np.array([(0.0, 1.0), (0.0, 1.0)])

    def frame(self, title: str, x: Span, y: Span, ticks: str = "xy", color: str = INK) -> None:
        """`ticks` names the axes that get numbers."""
        self._spans = np.array([(a, b) if b > a else (a - 0.5, a + 0.5) for a, b in (x, y)])
        (left, bottom), (right, top) = self._corner, self._corner + self._size
        self.canvas.line([left, left, right], [top, bottom, bottom], GREY, lw=0.6)
        title = shortened(title, int(self._size[0] * 15))
        self.canvas.text(left, top + 0.05, title, ha="left", va="bottom", color=color)
        for value, label in self._ticks(0) if "x" in ticks else ():
            self.canvas.line(
                place := self.placed(value, 0)[0], [bottom, bottom - 0.03], GREY, lw=0.6
            )
            self.canvas.text(float(place), bottom - 0.05, label, 7, va="top", color=GREY)
        for value, label in self._ticks(1) if "y" in ticks else ():
            self.canvas.line([left - 0.03, left], place := self.placed(0, value)[1], GREY, lw=0.6)
            self.canvas.text(left - 0.05, float(place), label, 7, ha="right", color=GREY)

    def label(self, x: str) -> None:
        self.canvas.text(self._corner[0] + self._size[0] / 2, self._corner[1] - 0.27, x, color=GREY)

    def placed(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        scale = self._size / np.diff(self._spans)[:, 0]
        shift = self._corner - scale * self._spans[:, 0]
        return shift[0] + scale[0] * np.asarray(x), shift[1] + scale[1] * np.asarray(y)

    def line(self, x: ArrayLike, y: ArrayLike, color: str, **style: Any) -> None:
        self.canvas.line(*self.placed(x, y), color, **style)

    def points(self, x: ArrayLike, y: ArrayLike, color: str, size: float = 2.6) -> None:
        self.line(x, y, color, lw=0, marker="o", markersize=size, markeredgewidth=0)

    def area(self, x: ArrayLike, y: ArrayLike, color: str = PALE) -> None:
        corners = np.column_stack(self.placed(x, y))
        self.canvas.axes.add_artist(Polygon(corners, facecolor=color, linewidth=0))

    def text(self, x: float, y: float, text: str, size: float = 7, **style: Any) -> None:
        across, up = self.placed(x, y)
        self.canvas.text(float(across), float(up), text, size, **style)

    def _ticks(self, axis: int) -> Iterator[tuple[float, str]]:
        low, high = self._spans[axis]
        most = min(max(round(self._size[axis] * (2.4 if axis else 2)), 3), 8)
        for value in MaxNLocator(
            most, steps=[1, 2, 5, 10] if axis else [1, 2, 4, 5, 10]
        ).tick_values(low, high):
            if low - 1e-9 <= value <= high + 1e-9:
                yield value, with_minus(f"{round(value, 12) + 0:,.6g}")


def panels(
    count: int, columns: int, height: float, gap: Span = (0.45, 0.55), below: float = 0.4
) -> list[Panel]:
    """On a new canvas, row by row."""
    rows, left, top = -(-count // columns), 0.5, 0.28
    canvas = Canvas(top + rows * (height + gap[1]) - gap[1] + below)
    width = (WIDTH - left - 0.15 + gap[0]) / columns - gap[0]
    return [
        Panel(
            canvas,
            left + column * (width + gap[0]),
            canvas.height - top - height - row * (height + gap[1]),
            (width, height),
        )
        for row, column in (divmod(k, columns) for k in range(count))
    ]


def span(*values: ArrayLike, margin: float = 0.05) -> Span:
    everything = np.concatenate([np.ravel(own) for own in values])
    low, high = float(np.nanmin(everything)), float(np.nanmax(everything))
    return low - margin * (high - low), high + margin * (high - low)


def bars(edges: Floats, heights: ArrayLike) -> tuple[Floats, Floats]:
    """The outline of a histogram."""
    return edges.repeat(2), np.pad(np.repeat(heights, 2).astype(float), 1)


def colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


def shortened(text: str, most: int) -> str:
    text = "".join(c if c.isprintable() else " " for c in text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - most // 2 - 1) :]}"


def with_minus(number: str) -> str:
    return number.replace("-", "\N{MINUS SIGN}")
