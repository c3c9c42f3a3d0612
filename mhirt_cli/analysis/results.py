"""Everything that a fit reports."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mhirt_cli.analysis.anatomy import fitted_model
from mhirt_cli.analysis.convergence import Convergence, estimates, mpsrf
from mhirt_cli.analysis.curves import Curves, item_curves
from mhirt_cli.analysis.dic import Dic, dic, dic_obstacle
from mhirt_cli.analysis.items import item_table
from mhirt_cli.analysis.ppmc import Predictive, predictive_checks
from mhirt_cli.analysis.replicates import Replicator, replication_obstacle
from mhirt_cli.analysis.scores import (
    Scales,
    SetScales,
    cluster_table,
    person_table,
    plausible_table,
    reliabilities,
    reporting_scales,
)
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.model.build import Model
from mhirt_cli.model.parameters import Parameter, reported_parameters
from mhirt_cli.model.scores import person_scores, within_scores
from mhirt_cli.run.draws import Draws
from mhirt_cli.run.fitted import Fitted


@dataclass(frozen=True)
class Results:
    model: Model
    draws: Draws
    parameters: list[Parameter]
    estimates: pd.DataFrame
    convergence: Convergence
    mpsrf: float | None
    dic: Dic | None
    predictive: Predictive
    curves: Curves | None
    reliability: dict[str, float]
    reliability_within: dict[str, float]
    scores: pd.DataFrame
    plausible_values: pd.DataFrame
    set_scales: SetScales
    scales: Scales
    cluster_effects: pd.DataFrame
    items: pd.DataFrame
    fitted: Fitted
    unavailable: dict[str, str]
    """What cannot be derived from this model, and why."""

    @property
    def iterations(self) -> int:
        return self.draws.traces["deviance"].shape[1]


def analyse(
    model: Model, draws: Draws, rng: np.random.Generator, replicator: Replicator | None
) -> Results:
    missing, parameters = unavailable(model), reported_parameters(model, draws.traces)
    table, fitted = estimates(parameters), fitted_model(model, draws)
    scales = reporting_scales(model, draws)

    def unless_unsupported[T](name: str, compute: Callable[[], T]) -> T | None:
        try:
            return compute()
        except Unsupported as error:
            missing[name] = str(error)
            return None

    return Results(
        model,
        draws,
        parameters,
        table,
        Convergence.of(table, model.structure.spec.sampling),
        mpsrf(np.stack([p.draws for p in parameters if not p.derived] or [parameters[0].draws])),
        unless_unsupported("dic", lambda: dic(model, draws)),
        unless_unsupported("ppmc", lambda: predictive_checks(model, draws, rng, replicator))
        or Predictive(),
        unless_unsupported("curves", lambda: item_curves(model, draws, fitted)),
        reliabilities(person_scores(model), draws),
        reliabilities(within_scores(model), draws),
        person_table(model, draws, scales),
        *plausible_table(model, draws, scales),
        scales,
        cluster_table(model, draws),
        item_table(model, draws),
        fitted,
        missing,
    )


def unavailable(model: Model) -> dict[str, str]:
    """As far as it is known before sampling."""
    reasons = {"dic": dic_obstacle(model), "ppmc": replication_obstacle(model)}
    if where := model.edits.of_traits:
        structure = model.structure
        applies = {
            "icc": bool(structure.levels),
            "r2": bool(structure.dataset.designs),
            "reproduced_correlation": bool(structure.paths.paths),
        }
        reason = f"{where} changes the structure that mhirt's formula is for."
        reasons |= {name: reason for name, wanted in applies.items() if wanted}
    return {name: reason for name, reason in reasons.items() if reason}
