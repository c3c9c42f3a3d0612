"""One regression for each outcome, with every outcome standardised to a total variance of 1."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.errors import InputError, listing, suggestion
from mhirt_cli.model.anchoring.names import SD
from mhirt_cli.regressions.outcomes import file_values, our_values, posterior_means, raw_scores
from mhirt_cli.regressions.regression import explained, pooled, regress
from mhirt_cli.report.verdicts import displaced_origin_warnings, low_icc_warning
from mhirt_cli.run.saved import Run

LATENT, OURS, FILES, RAW = "latent model", "plausible values", "file's values", "raw scores"
VARIANCES = ("variance within", "variance between", "ICC", "R2 of persons", "R2 of clusters")
_COLUMNS = ["estimate", "se", "lower", "upper"]


@dataclass(frozen=True, eq=False)
class Hlm:
    table: pd.DataFrame
    """Indexed by outcome and term, with `estimate`, `se`, `lower` and `upper`."""
    trait: str
    notes: list[str]
    values: dict[str, Floats] = field(repr=False)
    """Each outcome as sets by persons; for the latent model, the posterior means."""


@dataclass(frozen=True)
class _Design:
    names: list[str]
    matrix: Floats
    units: Floats
    of_clusters: list[bool]
    cluster: Ints

    @property
    def size(self) -> float:
        """The harmonic mean of the clusters' sizes."""
        return float(1 / (1 / np.bincount(self.cluster)).mean())


def compare_with_hlm(
    run: Run, trait: str | None, columns: list[str], covariates: list[str] | None, file: Path | None
) -> Hlm:
    trait = _trait(run, trait)
    design, notes = _design(run, covariates), []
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
    tables = {name: _observed(own, design) for name, own in values.items()}
    if design.names == run.record["scores"]["conditioned_on"]["covariates"]:
        tables = {LATENT: _latent(run, trait, design)} | tables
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
    if not structure["random_intercepts"]:
        raise InputError(
            "This run has no cluster effects, so its plausible values are not conditioned on "
            "clusters, and would understate their variance. Fit it with `clusters`, and "
            "without `covariance: none`."
        )
    traits = [*filter(None, [structure["parent"]]), *structure["traits"]]
    if name is None and not structure["parent"] and len(traits) > 1:
        raise InputError(f"Choose one of {listing(traits)} with --trait.")
    if name is not None and name not in traits:
        raise InputError(f"--trait: the run has no '{name}'. {suggestion(name, traits)}")
    return name or traits[0]


def _design(run: Run, wanted: list[str] | None) -> _Design:
    known, data = run.precedent, run.fitted.data
    cluster, names = (
        np.array(known.cluster_of_person),
        [n for d in known.designs.values() for n in d.covariates],
    )
    spellings = {name.casefold(): name for name in names}
    wanted = wanted and [spellings.get(name.casefold(), name) for name in wanted]
    for name in wanted or ():
        if name not in names:
            raise InputError(
                f"--covariates: the plausible values were not conditioned on '{name}', so its "
                f"effect would be biased towards 0. Add it to the spec and fit again. The run "
                f"has {listing(names) or 'no covariates'}."
            )
    terms, columns, units, of_clusters = [], [], [], []
    for level, design in known.designs.items():
        own = [c for name, c in design.covariates.items() if wanted is None or name in wanted]
        labels = {label for covariate in own for label in (*covariate.columns, covariate.indicator)}
        for k in (k for k, name in enumerate(design.names) if name in labels):
            terms.append(design.names[k])
            columns.append(data[level][cluster if level == "Z" else slice(None), k])
            units.append(design.units[k])
            of_clusters.append(level == "Z")
    matrix = np.reshape(columns, (-1, len(cluster))).T
    return _Design(terms, matrix, np.array(units), of_clusters, cluster)


def _signs(run: Run, trait: str) -> Floats:
    traits = run.structure["traits"]
    if trait in traits:
        return np.array([name == trait for name in traits], dtype=float)
    return np.sign([run.estimates["mean"][f"loading[{child},{trait}]"] for child in traits])


def _observed(values: Floats, design: _Design) -> pd.DataFrame:
    present = ~np.isnan(values[0])
    matrix, cluster = design.matrix[present], design.cluster[present]
    fits = [regress(outcome[present], matrix, cluster) for outcome in values]
    nulls = [regress(y[present], matrix[:, :0], cluster) for y in values] if design.names else fits
    clusters, above = len(np.unique(cluster)), sum(design.of_clusters)
    df = np.where(
        design.of_clusters,
        clusters - above - 1,
        len(cluster) - clusters - len(design.names) + above,
    )
    effects, errors = (
        np.array([getattr(f, n)[1:] for f in fits]) / design.units for n in ("effects", "errors")
    )
    estimate, error, reach = pooled(effects, errors, np.maximum(df, 1))
    rows = dict(
        zip(
            design.names,
            zip(estimate, error, estimate - reach, estimate + reach, strict=True),
            strict=True,
        )
    )
    model, null = (np.array([(fit.within, fit.between) for fit in own]).T for own in (fits, nulls))
    shares = _variances(model[0], model[1], (null[0], null[1]), design)
    return _frame(
        rows | {name: (each.mean(), np.nan, np.nan, np.nan) for name, each in shares.items()}
    )


def _latent(run: Run, trait: str, design: _Design) -> pd.DataFrame:
    """The null model's variances come from this same fit, since each fit has its own scale."""
    clusters, traits, sd = (
        run.structure["clusters"],
        run.structure["traits"],
        run.record["scores"]["sd"][trait],
    )
    icc = run.draws(f"icc[{clusters},{trait}]")

    def unit(name: str) -> Floats:
        if not run.structure["fixed_items"] or name not in traits:
            return np.ones_like(icc)
        if f"sd[{name}]" in run.estimates.index:
            return run.draws(f"sd[{name}]")
        return np.full_like(icc, run.fitted.draws[SD][0, traits.index(name)])

    weights = {trait: np.ones_like(icc)}
    if trait not in traits:
        loadings = {child: run.draws(f"loading[{child},{trait}]") for child in traits}
        squares = sum(loading**2 for loading in loadings.values())
        weights = {child: loading / squares / unit(child) for child, loading in loadings.items()}
    draws = {
        name: sum(
            weight * run.draws(f"effect[{child},{name}]") for child, weight in weights.items()
        )
        / sd
        for name in design.names
    }
    within = (unit(trait) / sd) ** 2
    null = within, (between := within * icc / (1 - icc))
    if design.names:
        total = (within + between) / (1 - run.draws(f"r2[{trait}]"))
        share = run.draws(f"icc_unconditional[{clusters},{trait}]")
        null = total * (1 - share), total * share
    draws |= _variances(within, between, null, design)
    rows = {
        name: (
            np.mean(d),
            np.std(d, ddof=1) if np.ptp(d) else np.nan,
            *np.quantile(d, [0.025, 0.975]),
        )
        for name, d in draws.items()
    }
    return _frame(rows)


def _variances(
    within: Floats, between: Floats, null: tuple[Floats, Floats], design: _Design
) -> dict[str, Floats]:
    values = [within, between, between / (within + between)]
    values += [explained(within, between, null, size) for size in (1, design.size) if design.names]
    return dict(zip(VARIANCES, values, strict=False))


def _frame(rows: dict[str, tuple[float, ...]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, "index", float, _COLUMNS)
