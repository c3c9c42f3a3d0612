"""A comparison as verdicts and tables."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from mhirt_cli.comparison.compare import Comparison
from mhirt_cli.errors import listing
from mhirt_cli.report.content import dic_warnings
from mhirt_cli.report.export import export_table
from mhirt_cli.report.layout import Section, figure, markdown_section, markdown_text, style_for
from mhirt_cli.report.verdicts import Verdict
from mhirt_cli.run.folder import RunFolder

_CLEAR = 2
"""Errors, by which a gap must differ from 0."""


def save(comparison: Comparison, path: Path) -> None:
    folder, tables = RunFolder(path), sections(comparison)
    parts = [f"**{markdown_text(verdict(comparison).text)}**", *map(markdown_section, tables)]
    folder.write_text("comparison.md", "\n\n".join(parts) + "\n")
    folder.write_table("comparison.csv", comparison.table.reset_index())
    for section in tables:
        export_table(section, folder)


def verdict(comparison: Comparison) -> Verdict:
    table = comparison.table
    if not table["converged"].all():
        names = listing(table.index[~table["converged"]])
        return Verdict(
            "bad", f"No verdict: {names} did not converge.", "Go on with `fit --resume`."
        )
    if table["loo"].count() < 2:
        return _by_dic(comparison)
    best, tied = table["loo"].idxmin(), table.index[_outcomes(table, "loo") == "tied"]
    rest = f" It leaves out {listing(comparison.unavailable)}." * bool(comparison.unavailable)
    if len(tied):
        detail = f"LOO cannot tell it from {listing(tied)}, so prefer the simplest of these.{rest}"
        return Verdict("doubtful", f"{best} predicts best, but not clearly.", detail)
    detail = f"Each gap in LOO is over {_CLEAR} standard errors.{rest}"
    return Verdict("doubtful" if rest else "good", f"{best} predicts best.", detail)


def _by_dic(comparison: Comparison) -> Verdict:
    table = comparison.table
    if table["dic"].count() < 2:
        return Verdict("doubtful", "No verdict.", "No two of these runs have the same criterion.")
    tied = table.index[_outcomes(table, "dic") == "tied"]
    detail = f"Its lead over {listing(tied)} is within Monte Carlo error. " * bool(len(tied))
    detail += "LOO is out of reach, and DIC tends to favour more variables for each person."
    return Verdict("doubtful", f"{table['dic'].idxmin()} has the smallest DIC.", detail)


def sections(comparison: Comparison) -> list[Section]:
    found = [_dic(comparison), *(_marginal(comparison, kind) for kind in ("waic", "loo"))]
    return [s for s in (*found, _clusters(comparison), _effects(comparison)) if s.rows]


def _outcomes(table: pd.DataFrame, kind: str) -> pd.Series:
    gap = table[f"{kind}_gap"]
    error = np.hypot(table.get(f"{kind}_gap_se", 0), table[f"{kind}_gap_mcse"])
    if not table["converged"].all():
        return table["converged"].map({True: "", False: "NOT CONVERGED"})
    words = (gap <= _CLEAR * error).map({True: "tied", False: "worse"})
    words[str(gap.fillna(np.inf).idxmin())] = "smallest"
    return words.where(gap.notna(), "")


def _rows(table: pd.DataFrame, kind: str, columns: list[str]) -> list[list[str]]:
    outcomes = _outcomes(table, kind)
    return [
        [name, outcomes[name], *(figure(table[column][name], ",.1f") for column in columns)]
        for name in table.index
    ]


def _dic(comparison: Comparison) -> Section:
    notes = [
        "DIC is conditional on the persons' traits. MCSE is the gap's Monte Carlo error; a gap "
        f"under {_CLEAR} of them is tied. It has no allowance for sampling error."
    ]
    for name, run in comparison.runs.items():
        if dic := run.record["dic"]:
            notes += [f"Warning: in {name}, {warning}" for warning in dic_warnings(dic)]
        else:
            notes.append(f"{name} has no DIC. {run.record['unavailable']['dic']}")
    rows = _rows(comparison.table, "dic", ["dbar", "pd", "dic", "dic_gap", "dic_gap_mcse"])
    return Section("DIC", ["model", "", "Dbar", "pD", "DIC", "gap", "MCSE"], rows, notes, 2)


def _marginal(comparison: Comparison, kind: str) -> Section:
    table, title = comparison.table, kind.upper()
    columns = [kind, f"p_{kind}", f"{kind}_gap", f"{kind}_gap_se", f"{kind}_gap_mcse"]
    header = ["model", "", title, f"p{title}", "gap", "SE", "MCSE"]
    rows = _rows(table, kind, columns) if kind == "loo" or table[kind].count() else []
    return Section(title, header, rows, list(_marginal_notes(comparison, kind)), 2)


def _marginal_notes(comparison: Comparison, kind: str) -> Iterator[str]:
    doubtful = comparison.table[f"{kind}_doubtful"]
    if counts := listing(
        f"{name} ({count:,.0f})" for name, count in doubtful[doubtful > 0].items()
    ):
        reason = "a variance over 0.4; prefer LOO" if kind == "waic" else "a high Pareto k"
        yield f"Some persons have {reason}: {counts}. It matters if they are many."
    if kind == "loo":
        yield (
            "WAIC and LOO judge the prediction of a new person"
            f"{' in a known cluster' * comparison.by_cluster}, with the traits integrated out. "
            f"Smaller is better. SE is the gap's standard error over "
            f"{'clusters' if comparison.by_cluster else 'persons'}."
        )
        for name, reason in comparison.unavailable.items():
            yield f"{name} has no WAIC or LOO. {reason}"


def _clusters(comparison: Comparison) -> Section:
    rows = []
    for name, run in comparison.runs.items():
        checks = (c for c in run.record["ppmc"] if c["statistic"] == "group_mean_sd")
        subjects = product(run.structure["traits"], run.structure["clusters"])
        for check, (trait, level) in zip(checks, subjects, strict=False):
            key, icc = f"icc[{level},{trait}]", ["", "", ""]
            if key in run.estimates.index:
                icc = [figure(run.estimates[column][key]) for column in ("mean", "q2.5", "q97.5")]
            rows.append(
                [name, check["of"], "MISFIT" if check["misfit"] else "ok", figure(check["p"]), *icc]
            )
    note = "p is that of group_mean_sd. A model without cluster effects fails it if it needs them."
    return Section("Clusters", ["model", "trait", "", "p", "ICC", "2.5%", "97.5%"], rows, [note], 3)


def _effects(comparison: Comparison) -> Section:
    rows = []
    for row in comparison.effects.query("family == 'effect'").reset_index().to_dict("records"):
        figures = [figure(row[c], style_for(row["sd"])) for c in ("mean", "sd", "q2.5", "q97.5")]
        clear = "excludes 0" if row["q2.5"] * row["q97.5"] > 0 else "includes 0"
        rows.append([row["model"], row["name"], clear, *figures])
    note = "Judge a covariate by its interval. Cluster effects hide a cluster's from the criteria."
    note += " Each model's effects are on its own scale."
    return Section(
        "Covariates", ["model", "effect", "", "mean", "SD", "2.5%", "97.5%"], rows, [note], 3
    )
