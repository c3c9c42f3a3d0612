"""The deviance information criterion of Spiegelhalter, Best, Carlin and van der Linde (2002)."""

from dataclasses import dataclass

from mhirt_cli.analysis.convergence import mcse
from mhirt_cli.model.build import Model
from mhirt_cli.model.parameters import item_variables
from mhirt_cli.run.draws import Draws


@dataclass(frozen=True)
class Dic:
    dbar: float
    pd: float
    dic: float
    dbar_mcse: float


def dic(model: Model, draws: Draws) -> Dic:
    """Conditional on the traits, with pD = Dbar - D(posterior means) as in WinBUGS."""
    means = {name: draws.traces[name].mean(axis=(0, 1)) for name in item_variables(model)}
    at_means = model.evaluator.deviance(means | {"theta1": draws.moments["theta1"].mean})
    dbar = float(draws.traces["deviance"].mean())
    return Dic(dbar, dbar - at_means, 2 * dbar - at_means, mcse(draws.traces["deviance"]))
