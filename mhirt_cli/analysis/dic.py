"""The deviance information criterion of Spiegelhalter, Best, Carlin and van der Linde (2002)."""

from dataclasses import dataclass
from itertools import batched

import numpy as np

from mhirt_cli.analysis.convergence import mcse
from mhirt_cli.arrays import Values
from mhirt_cli.bugs.distributions import DISCRETE
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Draw, Unsupported, relations
from mhirt_cli.model.build import Model
from mhirt_cli.model.locating import describe_response, response_relation
from mhirt_cli.model.valleys import find_valleys
from mhirt_cli.run.draws import Draws

_BATCHES, _STEP = 64, 1e-3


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
    dic_error = error * _error_ratio(model, draws, means, at_means)
    return Dic(
        dbar, dbar - at_means, 2 * dbar - at_means, error, dic_error, int(torn.any(axis=1).sum())
    )


def _error_ratio(model: Model, draws: Draws, means: Values, at_means: float) -> float:
    """Of the Monte Carlo error of DIC to that of Dbar, by the delta method on batches of draws.
    The posterior means err too, and mostly so as to cancel a part of Dbar's error."""
    program, kept = model.program, [*draws.traces, *draws.thinned]
    outcomes = model.evaluator.outcomes
    read = {name for child in program.needs(outcomes, means) for name in program.parents[child]}
    # A template's variables of persons have no saved draws, and stay at their means.
    names = [n for n in read & means.keys() if not program.needs([n], kept) & {*program.unknowns}]
    deviances, slopes = [], []
    for batch in batched(draws.joint(), max(len(draws) // _BATCHES, 1)):
        values = [program.evaluate(draw, names) for draw in batch]
        gaps = {name: np.mean([v[name] for v in values], axis=0) - means[name] for name in names}
        moved = means | {name: means[name] + _STEP * gap for name, gap in gaps.items()}
        slopes.append((model.evaluator.deviance(moved) - at_means) / _STEP)
        deviances.append(np.mean([draw["deviance"] for draw in batch]))
    return float(np.std(2 * np.array(deviances) - slopes) / np.std(deviances))


def dic_obstacle(model: Model) -> str | None:
    if model.evaluator.obstacle:
        return model.evaluator.obstacle
    program = model.program
    between = program.needs(model.evaluator.outcomes, [*program.unknowns, "theta1"])
    plugged_in = {name for child in between for name in program.parents[child]} - {"theta1"}
    for draw, _ in relations(model.evaluator.statements):
        discrete = isinstance(draw, Draw) and draw.distribution.function in DISCRETE
        if discrete and draw.target.name in plugged_in & {*program.unknowns}:
            problem = f"{draw.target.name} is discrete, so its mean is no possible value"
            if draw.target.name in model.binary_of_persons:
                problem += ". Use the WAIC or LOO of `mhirt compare`, which sum over its values"
            return about(draw, problem)
    return None
