"""What a report says, as plain text and tables. The terminal and Markdown only lay it out."""

import numpy as np
import pandas as pd

from mhirt_cli.analysis.ppmc import Check
from mhirt_cli.analysis.results import Results
from mhirt_cli.report.description import unavailable_notes
from mhirt_cli.report.layout import Section, figure
from mhirt_cli.spec.schema import Sampling

_RETUNED = "Chains were tuned again on resuming, so the seed alone will not repeat these numbers."


def verdict(results: Results) -> str:
    state, sampling = results.convergence, results.model.structure.spec.sampling
    figures = (
        f"Largest R-hat {state.rhat:.4f} ({state.rhat_of}; target {state.rhat_target:g}), "
        f"smallest bulk ESS {int(state.ess):,} ({state.ess_of}; target {state.ess_target:,})."
    )
    if not state.converged:
        ending, fix = (
            ("the fixed length", "Raise or remove sampling.iterations")
            if sampling.iterations
            else ("the cap", "Raise sampling.max_iterations")
        )
        return (
            f"NOT CONVERGED at {ending} of {results.iterations:,} iterations a chain. {figures} "
            f"Do not report these numbers. {fix}, and go on with --resume."
        )
    usual = Sampling()
    if state.rhat_target > usual.rhat or state.ess_target < usual.ess:
        return (
            f"Converged to the coarser precision that the spec asks for. {figures} To publish, "
            f"use the defaults: R-hat {usual.rhat} and ESS {usual.ess}."
        )
    return f"Converged. {figures}"


def sections(results: Results) -> list[Section]:
    """All but the item parameters."""
    optional = (_structure(results), _shared(results), _reliability(results))
    return list(filter(None, (*optional, _dic(results), _checks(results))))


def item_section(results: Results) -> Section | None:
    note = (
        "model.bug has the formulas. The built-in ones have slope * (theta - location): locations "
        "are not intercepts, and there is no constant 1.7."
    )
    return _estimates("Item parameters", _of_kind(results, "item"), [note])


def item_overview(results: Results) -> Section | None:
    if (table := _of_kind(results, "item")).empty:
        return None
    rows = []
    for family, group in table.groupby(table["name"].str.partition("[")[0], sort=False):
        means = group["mean"]
        figures = [f"{x:.3f}" for x in (means.min(), means.median(), means.max())]
        diagnostics = [figure(group["ess_bulk"].min(), ",.0f"), figure(group["rhat"].max())]
        rows.append([str(family), str(len(group)), *figures, *diagnostics])
    header = ["", "count", "lowest", "median", "highest", "min ESS", "max R-hat"]
    return Section("Item parameters", header, rows, ["estimates.csv and report.md list them all."])


def _of_kind(results: Results, kind: str) -> pd.DataFrame:
    return results.estimates[[parameter.kind == kind for parameter in results.parameters]]


def _estimates(title: str, table: pd.DataFrame, notes: list[str]) -> Section | None:
    if table.empty:
        return None
    rows = []
    for row in table.to_dict("records"):
        # An effect per dollar needs more decimals than one per standard deviation.
        style = f".{max(3, 1 - int(np.floor(np.log10(row['sd'] if row['sd'] > 1e-12 else 1))))}f"
        figures = [figure(row[column], style) for column in ("mean", "sd", "q2.5", "q97.5", "mcse")]
        rows.append([row["name"], *figures, figure(row["ess_bulk"], ",.0f"), figure(row["rhat"])])
    return Section(title, ["", "mean", "SD", "2.5%", "97.5%", "MCSE", "ESS", "R-hat"], rows, notes)


def _shared(results: Results) -> Section | None:
    return _estimates("Shared parameters", _of_kind(results, "shared"), [])


def _structure(results: Results) -> Section | None:
    structure, notes, table = results.model.structure, [], _of_kind(results, "structure")
    if results.model.edits.of_traits:
        return _estimates("Structure", table, ["The structure is edited: model.bug defines these."])
    if structure.pair:
        notes.append("Two traits determine only the product of their loadings: sizes are equated.")
    if structure.dataset.designs:
        notes.append(
            "Effects are per original unit of the covariate, in residual SDs of the trait."
        )
    if structure.dataset.designs and structure.random_intercepts:
        notes.append("icc is what the covariates leave; icc_unconditional includes their share.")
    notes.append("Each fit has its own scale, on which a trait's residual variance is 1.")
    return _estimates("Structure", table, notes)


def _reliability(results: Results) -> Section:
    within = results.reliability_within
    rows = [
        [trait, figure(value), *[figure(within.get(trait, np.nan))] * bool(within)]
        for trait, value in results.reliability.items()
    ]
    header = ["", "reliability", *["within clusters"] * bool(within)]
    notes = []
    if (parent := results.model.structure.parent) and f"{parent}_within" in results.reliability:
        notes.append(f"{parent}_within leaves out what clusters and covariates add to {parent}.")
    return Section("Reliability", header, rows, notes)


def _dic(results: Results) -> Section | None:
    if not (dic := results.dic):
        return None
    notes = [f"Smaller is better. The Monte Carlo error of DIC is about {2 * dic.dbar_mcse:.1f}."]
    if dic.pd < 0:
        notes.append(
            "Warning: pD is negative, so this DIC cannot be trusted. The posterior means fit "
            "badly, as when parameters swap places or signs."
        )
    if dic.torn_persons:
        notes.append(
            f"Warning: the answers of {dic.torn_persons:,} person(s) fit two distant values of a "
            "trait. Their scores are means of the two, and make pD and DIC too small."
        )
    if "Z" in results.model.dataset.designs and results.model.structure.random_intercepts:
        notes.append("Judge a cluster covariate by its interval: cluster effects hide it from DIC.")
    rows = [[f"{value:,.1f}" for value in (dic.dbar, dic.pd, dic.dic)]]
    return Section("Deviance", ["Dbar", "pD", "DIC"], rows, notes, text_columns=0)


def _checks(results: Results) -> Section | None:
    if not results.checks:
        return None

    def outcome(check: Check) -> str:
        return "saturated" if check.saturated else "MISFIT" if check.misfit else "ok"

    rows = [
        [c.statistic, c.of, outcome(c), *map(figure, (c.p, c.observed, c.replicated))]
        for c in results.checks
    ]
    notes = ["p is the share of replicates at least as large; outside 0.025 to 0.975 is a misfit."]
    if any(check.saturated for check in results.checks):
        notes.append(
            "With three traits or fewer the second-order structure is saturated, so "
            "reproduced_correlation cannot support it."
        )
    header = ["statistic", "of", "", "p", "observed", "replicated"]
    return Section("Posterior predictive checks", header, rows, notes, text_columns=3)


def closing_notes(results: Results) -> list[str]:
    sampling = results.model.structure.spec.sampling
    mpsrf = "needs more draws" if results.mpsrf is None else f"{results.mpsrf:.3f}"
    return [
        *unavailable_notes(results.unavailable),
        f"{sampling.chains} chains of {results.iterations:,} iterations after {sampling.burn_in:,} "
        f"of burn-in, seed {sampling.seed}. Brooks-Gelman MPSRF {mpsrf}.",
        *[_RETUNED] * bool(results.draws.engine["retunings"]),
        "Results are unweighted: sampling weights are not used.",
    ]
