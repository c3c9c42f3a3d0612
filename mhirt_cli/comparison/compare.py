"""The table of criteria, and what the runs say about clusters and covariates."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Ints
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.comparison.criteria import Criterion, standard_error, waic_and_loo
from mhirt_cli.comparison.marginal import marginal_log_likelihood
from mhirt_cli.comparison.sameness import Answers, require_same_responses
from mhirt_cli.errors import InputError
from mhirt_cli.run.saved import Run

_FEWEST_CLUSTERS = 20
_OF_DIC = ["dbar", "pd", "dic", "dic_mcse", "dic_gap", "dic_gap_mcse"]


@dataclass(frozen=True, eq=False)
class Comparison:
    """docs/python.md lists the columns."""

    table: pd.DataFrame
    """A row for each run. A gap is the distance from the smallest value of its criterion."""
    effects: pd.DataFrame
    """The covariates' effects and the ICCs, of the runs that have them."""
    unavailable: dict[str, str]
    """By run, why it has no WAIC and LOO."""
    runs: Mapping[str, Run] = field(repr=False)
    by_cluster: bool = field(repr=False)
    """Whether the standard errors take clusters as their units."""


def compare_runs(runs: Mapping[str, Run]) -> Comparison:
    if len(runs) < 2:
        raise InputError("Name two or more runs, or the folder of a spec's variants.")
    require_same_responses({name: _answers(run) for name, run in runs.items()})
    persons, cluster = _persons(runs)
    criteria: dict[str, dict[str, Criterion]] = {}
    unavailable = {}
    for name, run in runs.items():
        try:
            order = pd.Index(run.precedent.persons).get_indexer(persons)
            each = marginal_log_likelihood(run.fitted)[:, order]
            criteria[name] = waic_and_loo(each, run.fitted.anatomy.chains)
        except Unsupported as error:
            unavailable[name] = str(error)
    table = _dics(runs)
    for kind in ("waic", "loo"):
        table = table.join(
            _of_criterion(kind, {n: own[kind] for n, own in criteria.items()}, cluster)
        )
    table["converged"] = [run.converged for run in runs.values()]
    wanted = "family in ('effect', 'icc')"
    effects = pd.concat(
        {n: run.parameters.query(wanted) for n, run in runs.items()}, names=["model"]
    )
    columns = ["family", "mean", "sd", "q2.5", "q97.5"]
    return Comparison(table, effects[columns], unavailable, runs, cluster is not None)


def _answers(run: Run) -> Answers:
    items = {item["name"]: item["codes"] for item in run.record["items"]}
    return run.precedent.persons, items, run.fitted.responses


def _persons(runs: Mapping[str, Run]) -> tuple[pd.Index, Ints | None]:
    """With the coarsest clusters that any of the runs knows, and of which there are enough."""
    known = [(level, run.precedent) for run in runs.values() for level in run.precedent.levels]
    if not known:
        return pd.Index(next(iter(runs.values())).precedent.persons), None
    enough = [pair for pair in known if len(pair[0].labels) >= _FEWEST_CLUSTERS]
    level, precedent = min(enough, key=lambda pair: len(pair[0].labels), default=known[0])
    return pd.Index(precedent.persons), np.array(level.of_person)


def _dics(runs: Mapping[str, Run]) -> pd.DataFrame:
    rows = [run.record["dic"] or {} for run in runs.values()]
    table = pd.DataFrame(rows, pd.Index(runs, name="model"), _OF_DIC, dtype=float)
    if table["dic"].notna().any():
        best = str(table["dic"].idxmin())
        table["dic_gap"] = table["dic"] - table["dic"][best]
        error = np.hypot(table["dic_mcse"], table["dic_mcse"][best])
        table["dic_gap_mcse"] = error * (table.index != best)
    return table


def _of_criterion(kind: str, values: dict[str, Criterion], cluster: Ints | None) -> pd.DataFrame:
    best, rows = min(values.values(), key=lambda own: own.total, default=None), {}
    for name, own in values.items():
        assert best
        gap_mcse = np.hypot(own.mcse, best.mcse) * (own is not best)
        error = standard_error(own.by_person - best.by_person, cluster)
        rows[name] = (
            own.total,
            own.parameters,
            own.mcse,
            own.total - best.total,
            error,
            gap_mcse,
            own.doubtful,
        )
    columns = [kind, f"p_{kind}"]
    columns += [f"{kind}_{end}" for end in ("mcse", "gap", "gap_se", "gap_mcse", "doubtful")]
    return pd.DataFrame.from_dict(rows, "index", float, columns)
