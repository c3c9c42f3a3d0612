"""The regressions as one table, and the outcomes' densities as a figure."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.stats import gaussian_kde

from mhirt_cli.arrays import evenly_spaced
from mhirt_cli.regressions.analysis import LATENT, Hlm
from mhirt_cli.regressions.estimates import VARIANCES
from mhirt_cli.report.export import export_table
from mhirt_cli.report.figures.canvas import Picture, colour, panels
from mhirt_cli.report.files import export_figure
from mhirt_cli.report.layout import Section, figure, style_for
from mhirt_cli.run.folder import RunFolder

_MOST_VALUES = 20_000


def save(hlm: Hlm, path: Path, formats: Iterable[str]) -> None:
    folder = RunFolder(path)
    folder.write_table("hlm.csv", hlm.table.reset_index())
    export_table(section(hlm), folder)
    export_figure(densities(hlm), folder, formats)


def section(hlm: Hlm) -> Section:
    outcomes, terms = (list(hlm.table.index.unique(level)) for level in (0, 1))
    rows = []
    for term in terms:
        own = hlm.table.xs(term, level=1)
        style = ".3f" if term in VARIANCES else style_for(own["se"].min())
        pairs = (
            (figure(x, style), figure(se, style)) for x, se in own[["estimate", "se"]].to_numpy()
        )
        rows.append([term, *(cell for pair in pairs for cell in pair)])
    notes = [
        f"Each outcome is {hlm.trait} with a total variance of 1. Effects are per unit of "
        "the covariate. The latent model has posterior means and SDs. The others are REML fits, "
        "pooled by Rubin's rules. Raw scores are standardised within booklet.",
        "Measurement error counts as variance within clusters in raw scores, which shrinks their "
        "effects, ICC and R2. Results are unweighted.",
        "R2 is Snijders and Bosker's. The latent model's comes from its one fit, and is never "
        "negative; the others' come from the gap between two fits, which is noisy for clusters.",
        *hlm.notes,
    ]
    header = ["", *(text for name in outcomes for text in (name, "SD" if name == LATENT else "SE"))]
    return Section("Multilevel regressions", header, rows, notes)


def densities(hlm: Hlm) -> Picture:
    (panel,), points, curves = panels(1, 1, 2.6), np.linspace(-4, 4, 161), {}
    for name, values in hlm.values.items():
        known = values[~np.isnan(values)]
        # One bandwidth for all, whatever their numbers of sets.
        kernel = gaussian_kde(
            known[evenly_spaced(len(known), _MOST_VALUES)], values.shape[1] ** -0.2
        )
        curves[f"{name}: posterior means" if name == LATENT else name] = kernel(points)
    top = 1.1 * max(curve.max() for curve in curves.values())
    panel.frame("density", (-4, 4), (0, top))
    panel.label(f"{hlm.trait}, standardised")
    for k, (name, curve) in enumerate(curves.items()):
        style, height = {"lw": 1.4, "ls": ("-", "--", ":", "-.")[k]}, top * (0.95 - 0.07 * k)
        panel.line(points, curve, colour(k), **style)
        panel.line([-3.85, -3.45], height, colour(k), **style)
        panel.text(-3.35, height, name, 8, ha="left")
    return Picture("densities", "The outcomes' densities.", panel.canvas)
