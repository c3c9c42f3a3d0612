"""A study's outcomes as tables, with all their digits."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mhirt_cli.studies.errors import CELL, person_rmse, recovery
from mhirt_cli.studies.plan import Job
from mhirt_cli.studies.replication import Outcome
from mhirt_cli.studies.scales import links, on_fitted_scale

FIT = [*CELL, "replication"]
_OF_A_FIT = ["status", "iterations", "rhat", "ess", "dic", "seconds", "message"]
_OF_AN_ESTIMATE = ["group", "name", "true", "true_rescaled", "mean", "sd", "q2.5", "q97.5"]


@dataclass(frozen=True)
class Findings:
    """docs/studies.md describes the tables."""

    path: Path
    conditions: pd.DataFrame
    fits: pd.DataFrame
    estimates: pd.DataFrame
    parameters: pd.DataFrame
    recovery: pd.DataFrame
    persons: pd.DataFrame
    checks: pd.DataFrame
    dic: pd.DataFrame

    @property
    def converged(self) -> bool:
        """Whether every fit did."""
        return bool((self.fits["status"] == "converged").all())

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: own for name, own in vars(self).items() if isinstance(own, pd.DataFrame)}


def summarise(jobs: list[Job], outcomes: list[Outcome], path: Path) -> Findings:
    order = {id(job.cell): k for k, job in reversed(list(enumerate(jobs)))}
    pairs = sorted(zip(jobs, outcomes, strict=True), key=lambda pair: order[id(pair[0].cell)])

    def stacked(part: str) -> pd.DataFrame:
        return pd.DataFrame(
            _keys(job) | {"own_scale": not job.cell.on_generating_scale} | row
            for job, outcome in pairs
            for row in outcome.get(part, ())
        )

    fits = pd.DataFrame(
        _keys(job)
        | {"data_seed": job.data_seed, "sampling_seed": job.sampling_seed}
        | dict.fromkeys(_OF_A_FIT)
        | outcome["fit"]
        for job, outcome in pairs
    ).astype({"iterations": "Int64"} | dict.fromkeys(["rhat", "ess", "dic", "seconds"], float))
    estimates, scores = stacked("parameters").astype({"true": float}), stacked("scores")
    estimates["true_rescaled"] = on_fitted_scale(estimates, maps := links(scores))
    levels = {job.cell.condition: job.cell.levels for job in jobs}
    return Findings(
        path,
        pd.DataFrame(own | {"condition": name} for name, own in levels.items()),
        fits,
        estimates[[*FIT, *_OF_AN_ESTIMATE]],
        _parameters(estimates),
        _recovery(estimates),
        _persons(scores.join(maps, on=[*CELL, "score"])),
        _checks(stacked("checks")),
        _dic_choices(fits),
    )


def _keys(job: Job) -> dict[str, object]:
    return dict(zip(FIT, (job.cell.condition, job.cell.model, job.replication), strict=True))


def _on_both_scales(estimates: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    rescaled = recovery(estimates, "true_rescaled", by).add_prefix("rescaled_")
    return recovery(estimates, "true", by).join(rescaled)


def _parameters(estimates: pd.DataFrame) -> pd.DataFrame:
    by, clear = [*CELL, "group", "kind", "name"], estimates["q2.5"] * estimates["q97.5"] > 0
    groups = estimates.assign(excludes_zero=clear).groupby(by, sort=False)
    table = groups[["true", "true_rescaled", "mean", "sd", "excludes_zero"]].mean()
    table.insert(0, "replications", groups.size())
    table["excludes_zero_mcse"] = groups["excludes_zero"].sem()
    return table.join(_on_both_scales(estimates, by)).reset_index()


def _recovery(estimates: pd.DataFrame) -> pd.DataFrame:
    by = [*CELL, "group"]
    counts = estimates.dropna(subset="true").groupby(by, sort=False)["name"].nunique()
    return counts.to_frame("parameters").join(_on_both_scales(estimates, by)).reset_index()


def _persons(scores: pd.DataFrame) -> pd.DataFrame:
    groups = scores.assign(
        rmse=person_rmse(scores, 0, 1),
        rescaled_rmse=person_rmse(scores, scores["origin"], scores["unit"]),
        reliability=scores["reliability"].astype(float),
    ).groupby([*CELL, "score"], sort=False)
    figures = groups[["rmse", "rescaled_rmse", "reliability"]]
    table = figures.mean().join(figures.sem().add_suffix("_mcse"))
    table["reliability_sd"] = groups["reliability"].std()
    return table.join(groups[["origin", "unit"]].first()).reset_index()


def _checks(checks: pd.DataFrame) -> pd.DataFrame:
    """A fit has a check of a statistic for each trait, say. It is rejected if any of them is."""
    checks = checks.reindex(columns=[*FIT, "statistic", "misfit", "saturated"])
    of_fits = checks.groupby([*CELL, "statistic", "replication"], sort=False).agg(
        rejected=("misfit", "any"),
        checks=("misfit", "size"),
        misfits=("misfit", "sum"),
        saturated=("saturated", "all"),
    )
    groups = of_fits.groupby([*CELL, "statistic"], sort=False)
    table = groups.size().to_frame("fits").join(groups[["rejected", "checks", "misfits"]].sum())
    return table.join(groups["saturated"].all()).reset_index()


def _dic_choices(fits: pd.DataFrame) -> pd.DataFrame:
    """Among the replications in which every model has a DIC."""
    rivals = fits.groupby(["condition", "replication"])["dic"]
    whole = rivals.transform("count") == rivals.transform("size")
    gaps = (fits["dic"] - rivals.transform("min")).where(whole)
    groups = fits.assign(gap=gaps, chosen=gaps == 0).groupby(CELL, sort=False)
    table = groups.agg(compared=("gap", "count"), chosen=("chosen", "sum"), gap=("gap", "mean"))
    return table.assign(gap_mcse=groups["gap"].sem()).reset_index()
