"""The clusters' effects in rank order, with their intervals."""

import numpy as np

from mhirt_cli.report.figures.canvas import BLUE, GREY, INK, Picture, panels, shortened, span
from mhirt_cli.run.precedent import KnownLevel
from mhirt_cli.run.saved import Run

_MOST_NAMED, _NAMED_AT_EACH_END = 40, 3


def ranked_effects(run: Run) -> list[Picture]:
    levels = (level for level in run.precedent.levels if level.name in run.structure["levels"])
    return list(filter(None, (_of_level(run, level) for level in levels)))


def _of_level(run: Run, level: KnownLevel) -> Picture | None:
    table, labels = run.effects_of(level.name), np.array(level.labels)
    effects = run.structure["levels"][level.name]["effects"]
    if not (traits := [effect for effect in effects if f"{effect}_sd" in table]):
        return None
    named = len(table) <= _MOST_NAMED
    grid, rank = (
        panels(len(traits), 1, 1.5, (0, 0.9 if named else 0.6), 0.7 if named else 0.4),
        np.arange(1, len(table) + 1),
    )
    for trait, panel in zip(traits, grid, strict=True):
        order = table[trait].to_numpy().argsort()
        mean, sd = table[[trait, f"{trait}_sd"]].to_numpy()[order].T
        ends, apart = mean + 1.96 * sd * np.array([[-1], [1], [np.nan]]), np.abs(mean) > 1.96 * sd
        title = f"{trait}: {apart.sum():,} of {len(table):,} intervals exclude 0"
        panel.frame(title, (0, len(table) + 1), span(ends, 0), "y" if named else "xy")
        for own, color in ((~apart, "#b4bcc7"), (apart, BLUE)):
            width = min(250 / len(table), 1.2)
            panel.line(rank[own].repeat(3), ends[:, own].T.ravel(), color, lw=max(width, 0.3))
        panel.line([0, len(table) + 1], 0, GREY, lw=0.6, ls="--")
        panel.points(rank, mean, INK, min(max(300 / len(table), 1), 3))
        low, high = span(ends, 0)
        if named:
            for x, label in enumerate(labels[order], 1):
                panel.text(
                    x, low - 0.03 * (high - low), shortened(label, 11), 6, rotation=90, va="top"
                )
        else:
            first, last = (
                ", ".join(shortened(label, 14) for label in own[:_NAMED_AT_EACH_END])
                for own in (labels[order], labels[order[::-1]])
            )
            panel.text(0.02 * len(table), high, f"Lowest: {first}", ha="left", va="top")
            panel.text(len(table), low, f"Highest: {last}", ha="right", va="bottom")
    caption = (
        f"Each {level.name}'s effect beyond the covariates, in rank order: the "
        "posterior mean \N{PLUS-MINUS SIGN} 1.96 SD. Ranks whose intervals overlap are uncertain."
    )
    return Picture(f"cluster_effects{level.suffix}", caption, grid[0].canvas)
