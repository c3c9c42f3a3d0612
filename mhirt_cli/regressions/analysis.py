"""One regression for each outcome, with every outcome standardised to a total variance of 1."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Floats
from mhirt_cli.errors import InputError, listing, suggestion
from mhirt_cli.regressions.design import choose_design
from mhirt_cli.regressions.estimates import latent_estimates, observed_estimates
from mhirt_cli.regressions.outcomes import file_values, our_values, posterior_means, raw_scores
from mhirt_cli.report.verdicts import displaced_origin_warnings, low_icc_warning
from mhirt_cli.run.saved import Run

LATENT, OURS, FILES, RAW = "latent model", "plausible values", "file's values", "raw scores"


@dataclass(frozen=True, eq=False)
class Hlm:
    table: pd.DataFrame
    """Indexed by outcome and term, with `estimate`, `se`, `lower` and `upper`."""
    trait: str
    notes: list[str]
    values: dict[str, Floats] = field(repr=False)
    """Each outcome as sets by persons; for the latent model, the posterior means."""


def compare_with_hlm(
    run: Run, trait: str | None, columns: list[str], covariates: list[str] | None, file: Path | None
) -> Hlm:
    trait = _trait(run, trait)
    design, notes = choose_design(run, covariates), []
    values = {OURS: our_values(run, trait)}
    if columns:
        names, values[FILES] = file_values(run, columns, file)
        notes.append(f"The file's values are {listing(names)}.")
        if len(names) == 1:
            notes.append(
                "Warning: a single column gives standard errors without measurement error."
            )
        if both := {name.casefold() for name in names} & {n.casefold() for n in design.names}:
            raise InputError(f"--values: {listing(both)} is a covariate.")
    elif file:
        raise InputError("--data holds the columns that --values names. Add --values.")
    if run.record["anchor_items"]:
        notes.append("Raw scores are left out: these items' categories are not in order.")
    else:
        values[RAW] = raw_scores(run.fitted.responses, _signs(run, trait))[None]
        if absent := int(np.isnan(values[RAW]).sum()):
            notes.append(f"{absent:,} person(s) have no raw score.")
    values = {
        name: (own - np.nanmean(own, axis=1)[:, None]) / np.nanstd(own, axis=1)[:, None]
        for name, own in values.items()
    }
    tables = {name: observed_estimates(own, design) for name, own in values.items()}
    if design.names == run.record["scores"]["conditioned_on"]["covariates"]:
        tables = {LATENT: latent_estimates(run, trait, design)} | tables
    else:
        notes.append("The latent model is left out, since it has other covariates.")
    if LATENT in tables and RAW in tables:
        ours, raw = (tables[name].loc["ICC"].to_dict() for name in (LATENT, RAW))
        notes += low_icc_warning(trait, ours["estimate"], ours["upper"], raw["estimate"])
    notes += displaced_origin_warnings(run)
    values = {LATENT: posterior_means(run, trait)[None]} | values
    notes += ["Warning: the run has NOT CONVERGED."] * (not run.converged)
    return Hlm(pd.concat(tables, names=["outcome", "term"]), trait, notes, values)


def _trait(run: Run, name: str | None) -> str:
    structure = run.structure
    if structure["edited"]:
        raise InputError("This run's structure is edited, so no usual regression is the same one.")
    if not structure["usual"]:
        raise InputError(
            "`hlm` fits one level of random intercepts, with the same covariates for every trait "
            "and at most one parent of them all. This run has more: analyse its plausible values."
        )
    if not structure["levels"]:
        raise InputError(
            "This run has no cluster effects, so its plausible values are not conditioned on "
            "clusters, and would understate their variance. Fit it with `clusters`, and "
            "without `covariance: none`."
        )
    traits = [*structure["governs"], *structure["traits"]]
    if name is None and not structure["governs"] and len(traits) > 1:
        raise InputError(f"Choose one of {listing(traits)} with --trait.")
    if name is not None and name not in traits:
        raise InputError(f"--trait: the run has no '{name}'. {suggestion(name, traits)}")
    return name or traits[0]


def _signs(run: Run, trait: str) -> Floats:
    traits = run.structure["traits"]
    if trait in traits:
        return np.array([name == trait for name in traits], dtype=float)
    return np.sign([run.estimates["mean"][f"loading[{child},{trait}]"] for child in traits])
