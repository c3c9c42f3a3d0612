"""Everything that a fit reports."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mhirt_cli.analysis.convergence import Convergence, estimates, mpsrf
from mhirt_cli.analysis.dic import Dic, dic
from mhirt_cli.analysis.ppmc import Check, predictive_checks
from mhirt_cli.analysis.scores import cluster_effects, person_scores, reliabilities
from mhirt_cli.model.build import Model
from mhirt_cli.model.parameters import Parameter
from mhirt_cli.run.draws import Draws


@dataclass(frozen=True)
class Results:
    model: Model
    draws: Draws
    parameters: list[Parameter]
    estimates: pd.DataFrame
    convergence: Convergence
    mpsrf: float | None
    dic: Dic
    checks: list[Check]
    reliability: dict[str, float]
    reliability_within: dict[str, float]
    scores: pd.DataFrame
    cluster_effects: pd.DataFrame | None

    @property
    def iterations(self) -> int:
        return self.draws.traces["deviance"].shape[1]


def analyse(
    model: Model,
    draws: Draws,
    parameters: list[Parameter],
    convergence: Convergence,
    rng: np.random.Generator,
) -> Results:
    return Results(
        model,
        draws,
        parameters,
        estimates(parameters),
        convergence,
        mpsrf(np.stack([p.draws for p in parameters if p.kind != "derived"])),
        dic(model, draws),
        predictive_checks(model, draws, rng),
        *reliabilities(model, draws),
        person_scores(model, draws),
        cluster_effects(model, draws),
    )
