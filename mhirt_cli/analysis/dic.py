"""The deviance information criterion of Spiegelhalter, Best, Carlin and van der Linde (2002)."""

from dataclasses import dataclass

import numpy as np

from mhirt_cli.analysis.convergence import mcse
from mhirt_cli.bugs.distributions import DISCRETE
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Draw, Unsupported, relations
from mhirt_cli.model.build import Model
from mhirt_cli.model.locating import describe_response, response_relation
from mhirt_cli.model.valleys import find_valleys
from mhirt_cli.run.draws import Draws


@dataclass(frozen=True)
class Dic:
    dbar: float
    pd: float
    dic: float
    dbar_mcse: float
    dic_mcse: float
    torn_persons: int
    """Those whose posterior mean may fall between two distant values that fit their answers."""


def dic(model: Model, draws: Draws) -> Dic:
    """Conditional on the traits, with pD = Dbar - D(posterior means) as in WinBUGS."""
    if obstacle := dic_obstacle(model):
        raise Unsupported(obstacle)
    means = {name: trace.mean(axis=(0, 1)) for name, trace in draws.traces.items()}
    means |= {name: moments.mean for name, moments in draws.moments.items()}
    only_reported = {q.variable for q in model.quantities if not q.random}
    means = {name: mean for name, mean in means.items() if name not in only_reported}
    each = model.evaluator.log_likelihood(means)
    if impossible := np.flatnonzero(~np.isfinite(each)).tolist():
        where = describe_response(model, impossible[0])
        problem = f"at the posterior means, the answer of {where} is impossible"
        raise Unsupported(about(response_relation(model, impossible[0]), problem))
    at_means, dbar = float(-2 * each.sum()), float(draws.traces["deviance"].mean())
    torn = np.isfinite(find_valleys(model, means)) & (draws.moments["theta1"].variance > 1)
    error = mcse(draws.traces["deviance"])
    return Dic(
        dbar, dbar - at_means, 2 * dbar - at_means, error, 2 * error, int(torn.any(axis=1).sum())
    )


def dic_obstacle(model: Model) -> str | None:
    if model.evaluator.obstacle:
        return model.evaluator.obstacle
    program = model.program
    between = program.needs(model.evaluator.outcomes, [*program.unknowns, "theta1"])
    plugged_in = {name for child in between for name in program.parents[child]} - {"theta1"}
    for draw, _ in relations(model.evaluator.statements):
        discrete = isinstance(draw, Draw) and draw.distribution.function in DISCRETE
        if discrete and draw.target.name in plugged_in & {*program.unknowns}:
            return about(draw, f"{draw.target.name} is discrete, so its mean is no possible value")
    return None
