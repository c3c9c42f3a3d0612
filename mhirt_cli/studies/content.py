"""A study's verdict and tables, as they are printed."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from mhirt_cli.errors import listing
from mhirt_cli.report.layout import Section, figure
from mhirt_cli.report.verdicts import Verdict
from mhirt_cli.studies.errors import CELL
from mhirt_cli.studies.findings import Findings

type Row = dict[Any, Any]

_STATUSES = ["converged", "unconverged", "failed"]
_ACROSS = {"mean": "mean", "SD": "std", "max": "max", "min": "min"}
_ONE_BY_ONE = ("loading", "path", "effect")
_SIGNED = (*_ONE_BY_ONE, "cor", "cluster_loading")
_ERRORS = ["bias", "MCSE", "RMSE", "MCSE", "coverage", "MCSE"]


def verdict(findings: Findings) -> Verdict:
    counts = findings.fits["status"].value_counts().reindex(_STATUSES, fill_value=0)
    converged, unconverged, failed = counts
    if findings.converged:
        return Verdict("good", f"All {converged:,} fits converged.", "Every figure uses them all.")
    detail = f"{unconverged:,} did not, and count in every figure. " * bool(unconverged)
    detail += f"{failed:,} failed, and have no part in any. " * bool(failed)
    headline = f"{converged:,} of {counts.sum():,} fits converged."
    return Verdict("bad" if failed else "doubtful", headline, detail + "fits.csv lists them.")


def overview(findings: Findings) -> list[Section]:
    found = [_fits(findings), _failures(findings), *_recovery(findings), _persons(findings)]
    return [own for own in (*found, _checks(findings), _dic(findings)) if own.rows]


def of_condition(findings: Findings, condition: str, number: int) -> list[Section]:
    own = findings.parameters[findings.parameters["condition"] == condition]
    found = _across_parameters(own.dropna(subset="true"), number), _structure(own, number)
    return [section for section in found if section.rows]


def _section(
    title: str,
    table: pd.DataFrame,
    words: list[str],
    header: list[str],
    figures: Callable[[Row], list[str]],
    *notes: str,
) -> Section:
    rows = [[*(row[key] for key in words), *figures(row)] for row in table.to_dict("records")]
    return Section(title, [*words, *header], rows, [*filter(None, notes)], len(words))


def _with_errors(row: Row, *names: str) -> list[str]:
    return [figure(row[name + end]) for name in names for end in ("", "_mcse")]


def _fits(findings: Findings) -> Section:
    fits = findings.fits.assign(**{name: findings.fits["status"] == name for name in _STATUSES})
    groups = fits.groupby(CELL, sort=False)
    return _section(
        "Fits",
        groups[_STATUSES].sum().join(groups["seconds"].mean()).reset_index(),
        CELL,
        [*_STATUSES, "seconds"],
        lambda row: [*(f"{row[name]:,}" for name in _STATUSES), figure(row["seconds"], ",.1f")],
        "Seconds are the mean for a fit on one core, with its simulation and checks.",
    )


def _failures(findings: Findings) -> Section:
    counts = findings.fits.groupby([*CELL, "message"], sort=False).size().reset_index(name="fits")
    return _section("Failures", counts, [*CELL, "message"], ["fits"], lambda x: [f"{x['fits']:,}"])


def _recovery(findings: Findings) -> Iterator[Section]:
    table, words = findings.recovery, [*CELL, "group"]
    unknown = listing(findings.parameters.query("true.isna()")["group"].unique())
    yield _section(
        "Recovery",
        table,
        words,
        ["parameters", *_ERRORS],
        lambda row: [f"{row['parameters']:,}", *_with_errors(row, "bias", "rmse", "coverage")],
        "Posterior means and 95% intervals against the generating values as they stand, averaged "
        "over each group's parameters. MCSE is the Monte Carlo error of the figure before it.",
        unknown and f"Some parameters have no generating value, and are left out: {unknown}.",
    )
    yield _section(
        "Recovery on the fitted scale",
        table.merge(findings.persons.query("unit != 1")[CELL].drop_duplicates()),
        words,
        _ERRORS,
        lambda row: _with_errors(row, "rescaled_bias", "rescaled_rmse", "rescaled_coverage"),
        "These models have another origin and unit than the generating one, so here the generating "
        "values are put on their scale first. Standardised parameters stay as they are.",
    )


def _persons(findings: Findings) -> Section:
    return _section(
        "Persons",
        findings.persons,
        [*CELL, "score"],
        ["RMSE", "MCSE", "rescaled", "MCSE", "unit", "reliability", "SD"],
        lambda row: [
            *_with_errors(row, "rmse", "rescaled_rmse"),
            *(figure(row[name]) for name in ("unit", "reliability", "reliability_sd")),
        ],
        "Means over replications. `rescaled` is the RMSE on the fitted scale, where one generating "
        "unit measures `unit`. SD is the reliability's over replications.",
    )


def _checks(findings: Findings) -> Section:
    table = findings.checks
    return _section(
        "Predictive checks",
        table[~table["saturated"].astype(bool)],
        [*CELL, "statistic"],
        ["fits", "rejected", "checks", "misfits"],
        lambda row: [f"{row[name]:,}" for name in ("fits", "rejected", "checks", "misfits")],
        "A fit may have several checks of a statistic, such as one for each trait. It counts as "
        "rejected if any of them shows misfit.",
        "reproduced_correlation is left out where the structure is saturated, and cannot fail it."
        * bool(table["saturated"].any()),
    )


def _dic(findings: Findings) -> Section:
    table = findings.dic
    return _section(
        "DIC choices",
        table[table.duplicated("condition", keep=False)],
        CELL,
        ["compared", "chosen", "gap", "MCSE"],
        lambda row: [
            *(f"{row[name]:,}" for name in ("compared", "chosen")),
            *(figure(row[name], ",.1f") for name in ("gap", "gap_mcse")),
        ],
        "Of the replications in which every model has a DIC: how often each has the smallest, and "
        "its mean distance from the smallest.",
    )


def _across_parameters(parameters: pd.DataFrame, number: int) -> Section:
    """The layout of Huang and Wang's Tables 1, 2 and 5."""
    wide = parameters.pivot_table(["bias", "rmse"], ["group", "name"], "model", sort=False)
    models, rows = parameters["model"].unique(), []
    wide = wide.reindex(columns=[(kind, model) for model in models for kind in ("bias", "rmse")])
    for group, own in wide.groupby("group", sort=False):
        lines = own.droplevel("group")
        if group not in _ONE_BY_ONE and len(own) > 1:
            lines = own.agg(list(_ACROSS.values())).set_axis(list(_ACROSS))
        rows += [[str(group), str(name), *map(figure, line)] for name, line in lines.iterrows()]
    header = [f"{model} {kind}" for model in models for kind in ("bias", "RMSE")]
    note = "Each parameter's bias and RMSE over replications, summarised across its group."
    return Section(f"Parameters in condition {number}", ["group", "of", *header], rows, [note], 2)


def _structure(parameters: pd.DataFrame, number: int) -> Section:
    return _section(
        f"Structure in condition {number}",
        parameters[parameters["kind"] == "structure"],
        ["model", "name"],
        ["true", "mean", "SD", "coverage", "MCSE", "excludes 0", "MCSE"],
        lambda row: [
            *(figure(row[name]) for name in ("true", "mean", "sd")),
            *_with_errors(row, "coverage"),
            *(_with_errors(row, "excludes_zero") if row["group"] in _SIGNED else ["", ""]),
        ],
        "Means over replications; SD is the posterior's. For an effect, the share of 95% intervals "
        "that exclude 0 is the power, or the rate of false alarms if its true value is 0.",
    )
