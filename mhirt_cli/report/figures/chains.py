"""Trace and rank plots of the parameters that mix worst."""

import numpy as np

from mhirt_cli.arrays import evenly_spaced
from mhirt_cli.report.figures.canvas import GREY, Picture, bars, colour, panels, span
from mhirt_cli.run.saved import Run

_OF_EACH, _MOST_POINTS, _BINS = 2, 2000, 15


def trace_plots(run: Run) -> Picture:
    table = run.estimates.dropna(subset="ess_bulk")
    worst = [table["rhat"].nlargest(_OF_EACH), table["ess_bulk"].nsmallest(2 * _OF_EACH)]
    names = list(dict.fromkeys(name for column in worst for name in column.index))[: 2 * _OF_EACH]
    grid = panels(2 * len(names), 2, 0.9)
    for name, trace, rank in zip(names, grid[::2], grid[1::2], strict=True):
        draws = run.draws(name)
        chains, length = draws.shape
        shown = evenly_spaced(length, _MOST_POINTS // chains)
        ranks = draws.argsort(axis=None).argsort().reshape(draws.shape) * _BINS // draws.size
        shares = np.array([np.bincount(own, minlength=_BINS) for own in ranks]) * _BINS / length
        trace.frame(name, (0, length), span(draws[:, shown]))
        figures = f"R-hat {table['rhat'][name]:.3f}, ESS {table['ess_bulk'][name]:,.0f}"
        rank.frame(figures, (0, 1), (0, max(shares.max() * 1.05, 2)), ticks="x")
        rank.line([0, 1], 1, GREY, lw=0.6, ls="--")
        for chain in range(chains):
            trace.line(shown, draws[chain, shown], colour(chain), lw=0.4, alpha=0.75)
            x, y = bars(np.linspace(0, 1, _BINS + 1), shares[chain])
            rank.line(x[1:-1], y[1:-1], colour(chain))
    grid[-2].label("iteration")
    grid[-1].label("rank among all chains' draws")
    caption = (
        "The parameters with the largest R-hat and the smallest ESS; one colour a chain. Chains "
        "that agree overlap on the left, and keep near the dashed line on the right."
    )
    return Picture("traces", caption, grid[0].canvas)
