"""A run's tables and notes, as plain text. The terminal and the files only lay them out."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mhirt_cli.errors import listing
from mhirt_cli.model.locations import LOCATION_PRIOR
from mhirt_cli.report.description import unavailable_notes
from mhirt_cli.report.dif import dif_section
from mhirt_cli.report.layout import Section, figure, style_for
from mhirt_cli.report.verdicts import displaced_origin_warnings, low_icc_warnings
from mhirt_cli.run.saved import Run

_RETUNED = "Chains were tuned again on resuming, so the seed alone will not repeat these numbers."
_FORMULAS = (
    "model.bug has the formulas. The built-in ones have slope * (theta - location): locations "
    "are not intercepts, and there is no constant 1.7."
)
_LOCATIONS = (
    "mean_location and sd_location describe how a trait's difficulties or steps are spread."
)
_IDENTIFICATIONS = {
    "persons": "",
    "items": "a trait's items have a mean location of 0 and ",
    "residual_sd": "a trait's residual variance is 1",
    "first_slope": "a trait's first item has a slope of 1",
}
_MOST_PAIRS = 20


def sections(run: Run) -> list[Section]:
    """All but those that list items."""
    optional = (
        _structure(run),
        _shared(run),
        dif_section(run),
        _reliability(run),
        _dic(run),
        _checks(run),
    )
    return list(filter(None, optional))


def item_sections(run: Run) -> list[Section]:
    parameters = _estimates("Item parameters", _of_kind(run, "item"), [_FORMULAS])
    return list(filter(None, (_pairs(run), _items(run), parameters)))


def item_overview(run: Run) -> Section | None:
    if (table := _of_kind(run, "item")).empty:
        return None
    rows = []
    for family, group in table.groupby("family", sort=False):
        means = group["mean"]
        figures = [f"{x:.3f}" for x in (means.min(), means.median(), means.max())]
        diagnostics = [figure(group["ess_bulk"].min(), ",.0f"), figure(group["rhat"].max())]
        rows.append([str(family), str(len(group)), *figures, *diagnostics])
    header = ["", "count", "lowest", "median", "highest", "min ESS", "max R-hat"]
    return Section("Item parameters", header, rows, ["estimates.csv and the report list them all."])


def closing_notes(run: Run) -> list[str]:
    record = run.record
    mpsrf = "needs more draws" if record["mpsrf"] is None else f"{record['mpsrf']:.3f}"
    return [
        *unavailable_notes(record["unavailable"]),
        f"{record['chains']} chains of {record['iterations']:,} iterations after "
        f"{record['burn_in']:,} of burn-in, seed {record['seed']}. Brooks-Gelman MPSRF {mpsrf}.",
        *[_RETUNED] * bool(record["engine"]["retunings"]),
        plausible_values_note(run),
        "Results are unweighted: sampling weights are not used.",
    ]


def plausible_values_note(run: Run) -> str:
    scores = run.record["scores"]
    given = [name for names in scores["conditioned_on"].values() for name in names]
    note = (
        f"The {scores['plausible_values']} sets of plausible values are conditioned on "
        f"{', '.join(given) or 'no covariate'}; they understate relations with anything else."
    )
    if scale := scores["scale"]:
        note += f" They and the scores are on a scale of {scale['mean']:g}/{scale['sd']:g}."
    return note


def _of_kind(run: Run, kind: str) -> pd.DataFrame:
    return run.parameters[run.parameters["kind"] == kind].reset_index()


def _estimates(title: str, table: pd.DataFrame, notes: list[str]) -> Section | None:
    if table.empty:
        return None
    rows = []
    for row in table.to_dict("records"):
        style = style_for(row["sd"])
        figures = [figure(row[column], style) for column in ("mean", "sd", "q2.5", "q97.5", "mcse")]
        rows.append([row["name"], *figures, figure(row["ess_bulk"], ",.0f"), figure(row["rhat"])])
    return Section(title, ["", "mean", "SD", "2.5%", "97.5%", "MCSE", "ESS", "R-hat"], rows, notes)


def _shared(run: Run) -> Section | None:
    table = _of_kind(run, "shared")
    notes = [_LOCATIONS] * bool(table["family"].isin(LOCATION_PRIOR).any())
    return _estimates("Shared parameters", table, notes)


def _structure(run: Run) -> Section | None:
    structure, notes, table = run.structure, [], _of_kind(run, "structure")
    if structure["edited"]:
        return _estimates("Structure", table, ["The structure is edited: model.bug defines these."])
    levels, covariates = structure["levels"], run.record["covariates"]
    for parent in structure["pairs"]:
        notes.append(
            f"The two traits under {parent} determine only the product of their loadings: sizes "
            "are equated."
        )
    if "path" in table["family"].to_numpy():
        notes.append("A path is in SDs of its traits within clusters, given the covariates.")
    if covariates:
        unit = "in residual SDs of the trait"
        if structure["rescaled"]:
            unit = "on the fixed items' scale" if structure["fixed_items"] else "on the scale below"
        notes.append(f"Effects are per original unit of the covariate, {unit}.")
    if covariates and levels:
        notes.append("icc is what the covariates leave; icc_unconditional includes their share.")
    if len(levels) > 1:
        notes.append("Each level's icc is its own share of the variance, without those above it.")
    if any(level["slopes"] for level in levels.values()):
        notes.append(
            "TRAIT:COVARIATE is a random slope. Intercepts, and so icc, are at the sample's mean "
            "covariates."
        )
    for name, level in levels.items():
        if level["loadings"]:
            notes.append(
                f"The variances by {name} of {listing(level['loadings'])} are those of loadings. "
                "At 0, the metric is invariant."
            )
    if not structure["fixed_items"]:
        origin, unit = (_IDENTIFICATIONS[own] for own in structure["identification"].values())
        notes.append(f"Each fit has its own scale, on which {origin}{unit}.")
    return _estimates(
        "Structure", table, [*notes, *low_icc_warnings(run), *displaced_origin_warnings(run)]
    )


def _reliability(run: Run) -> Section:
    overall, within = run.record["reliability"], run.record["reliability_within"]
    rows = [
        [trait, figure(value), *[figure(within.get(trait, np.nan))] * bool(within)]
        for trait, value in overall.items()
    ]
    header = ["", "reliability", *["within clusters"] * bool(within)]
    notes = [
        f"{parent}_within leaves out what clusters and covariates add to {parent}."
        for parent in run.structure["governs"]
        if f"{parent}_within" in overall
    ]
    return Section("Reliability", header, rows, notes)


def dic_warnings(dic: Mapping[str, float]) -> list[str]:
    notes = []
    if dic["pd"] < 0:
        notes.append(
            "pD is negative, so this DIC cannot be trusted. The posterior means fit badly, as when "
            "parameters swap places or signs."
        )
    if torn := dic["torn_persons"]:
        notes.append(
            f"the answers of {torn:,} person(s) fit two distant values of a trait. Their scores "
            "are means of the two, and make pD and DIC too small."
        )
    return notes


def _dic(run: Run) -> Section | None:
    if not (dic := run.record["dic"]):
        return None
    notes = [f"Smaller is better. The Monte Carlo error of DIC is about {dic['dic_mcse']:.1f}."]
    notes += [f"Warning: {warning}" for warning in dic_warnings(dic)]
    if run.record["covariates"].keys() - {"W"} and run.structure["levels"]:
        notes.append("Judge a cluster covariate by its interval: cluster effects hide it from DIC.")
    rows = [[f"{dic[name]:,.1f}" for name in ("dbar", "pd", "dic")]]
    return Section("Deviance", ["Dbar", "pD", "DIC"], rows, notes, text_columns=0)


def _checks(run: Run) -> Section | None:
    if not (checks := run.record["ppmc"]):
        return None
    rows = [
        [c["statistic"], c["of"], "saturated" if c["saturated"] else _outcome(c)]
        + [figure(c[column]) for column in ("p", "observed", "replicated")]
        for c in checks
    ]
    notes = [
        "p is the share of replicates at least as large. Under 0.025 is a misfit; so is over "
        "0.975, but not for item fit and odds ratios."
    ]
    if any(check["saturated"] for check in checks):
        notes.append(
            "The structure is saturated, with a parameter for each correlation between the "
            "traits, so reproduced_correlation cannot support it."
        )
    header = ["statistic", "of", "", "p", "observed", "replicated"]
    return Section("Posterior predictive checks", header, rows, notes, text_columns=3)


def _outcome(row: Mapping[Hashable, Any]) -> str:
    return "MISFIT" if row["misfit"] else "ok"


def _items(run: Run) -> Section | None:
    """A row for each item, as an article has them."""
    cells: dict[str, dict[str, str]] = {}
    for row in _of_kind(run, "item").to_dict("records"):
        own, column = cells.setdefault(row["labels"][0], {}), row["family"]
        if len(row["labels"]) > 1:
            column += f" {1 + sum(name.startswith(f'{column} ') for name in own)}"
        style = style_for(10 * row["sd"], 2)
        own[column] = f"{row['mean']:{style}} ({row['sd']:{style}})"
    columns = list(dict.fromkeys(column for own in cells.values() for column in own))
    checked = "fit_p" in (items := run.items)
    misfits = checked and bool(items["misfit"].any())
    rows = [
        [row["item"], row["trait"], row["model"], f"{row['responses']:,}"]
        + [cells.get(row["item"], {}).get(column, "") for column in columns]
        + ([figure(row["fit_p"]), _outcome(row)] if checked else [])
        + ([row["worst_in"] * row["misfit"]] if misfits else [])
        for row in items.to_dict("records")
    ]
    notes = ["Posterior means, with SDs in brackets."]
    notes += ["items.csv has the fixed values."] * run.structure["fixed_items"]
    notes += ["Numbered columns count from the lowest score."] * any(" " in c for c in columns)
    notes += ["MISFIT allows for the number of items; each p is the item's own."] * checked
    header = ["item", "trait", "model", "responses", *columns]
    header += ["fit p", ""] * checked + ["mainly in"] * misfits
    return Section("Items", header, rows, notes, text_columns=3)


def _pairs(run: Run) -> Section | None:
    if (pairs := run.item_pairs).empty or not pairs["misfit"].any():
        return None
    flagged = pairs[pairs["misfit"]].sort_values("z", key=abs, ascending=False)
    rows = [
        [row["item"], row["other"], f"{row['persons']:,}"]
        + [figure(row[column], ".2f") for column in ("odds_ratio", "replicated", "z")]
        for row in flagged.head(_MOST_PAIRS).to_dict("records")
    ]
    note = f"{len(flagged):,} of {len(pairs):,} pairs stand out. item_pairs.csv has them all."
    header = ["item", "with", "persons", "odds ratio", "replicated", "z"]
    return Section("Dependent pairs", header, rows, [note], text_columns=2)
