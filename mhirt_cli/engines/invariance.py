"""Whether the responses are blind to the traits' origin and unit, if the parameters follow.

A location b, a distance t, a slope a and an intercept c would become

    b.w = origin + unit * b     t.w = unit * t     a.w = a / unit     c.w = c -+ a.w * origin

Templates declare these roles, but a formula may have been edited, so each is checked on numbers.

With fixed items, the items read trait_mean + trait_sd * theta1. Those two then follow as an
intercept and a slope, and every item stays where it is.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.distributions import DISCRETE
from mhirt_cli.bugs.graph import downstream
from mhirt_cli.bugs.syntax import Draw, Statements, definitions, relations
from mhirt_cli.model.anchoring.names import MEAN, SD, over_fixed_rows
from mhirt_cli.model.build import Model
from mhirt_cli.model.facts import Role
from mhirt_cli.model.guess import Guess
from mhirt_cli.model.quantities import Quantity, trait_of_rows
from mhirt_cli.model.starts import make_start

WORKING_SLOPE_PRIORS = {
    "dlnorm": "dlnorm(({0}) - log({unit}), {1})",
    "dgamma": "dgamma({0}, ({1}) * {unit})",
}
_BY_MEAN_AND_PRECISION = ("dnorm", "dt")
_CHECKED_POINTS = 3
_LINK_ROLES: dict[str, Role] = {MEAN: "intercept", SD: "scale"}


@dataclass(frozen=True)
class Move:
    quantities: dict[str, Quantity]
    """Those that follow the origin or the unit, by their random variables."""
    rescales: bool
    slopes: dict[str, Quantity]
    """The slope that goes with each intercept."""
    sign: int
    """Whether intercepts are added to slope * theta, or taken from it."""

    def applied(self, values: Values, origin: Floats, unit: Floats) -> Values:
        working = values | {"theta1": origin + unit * values["theta1"]}
        for name, quantity in sorted(self.quantities.items(), key=lambda q: q[0] in self.slopes):
            trait = trait_of_rows(quantity, len(values[name]))
            if scale := self.slopes.get(name):
                slope = working[scale.variable][slice(len(trait)) if scale.block else trait]
                working[name] = (values[name].T - self.sign * slope.T * origin[trait]).T
            else:
                working[name] = quantity.moved(values[name], origin[trait], unit[trait])
        return working


def find_move(model: Model, guess: Guess, priors: dict[str, list[Draw]]) -> Move | None:
    """The widest that leaves the probabilities alone: origin and unit, the origin, or none."""
    if _has_switch(model) or not (model.anchors or any(q.role for q in model.quantities)):
        return None
    if model.anchors:
        link = {q.variable: q for q in model.quantities if q.variable in _LINK_ROLES}
        own = movable([replace(q, role=_LINK_ROLES[name]) for name, q in link.items()], priors)
        slopes = {MEAN: link[SD]} if MEAN in own and SD in link else {}
    else:
        own = movable(model.quantities, priors)
        intercepts = {name: q for name, q in own.items() if q.role == "intercept"}
        slopes = {name: s for name, q in intercepts.items() if (s := _slope_of(model, q))}
    rng = np.random.default_rng(0)
    points = [make_start(model, guess, rng) for _ in range(_CHECKED_POINTS)]
    for rescales, sign in product([True, False], [1, -1][: 1 + bool(slopes)]):
        roles = ("location", "distance", "scale") if rescales else ("location", "distance")
        moved = {name: q for name, q in own.items() if q.role in roles or name in slopes}
        move = Move(moved, rescales, slopes, sign)
        if all(_leaves_alone(model, move, point, rng) for point in points):
            return move
    return None


def priors_of(statements: Statements) -> dict[str, list[Draw]]:
    """For each variable that is random in every cell that a table does not fix."""
    priors = {}
    for name, found in definitions(statements).items():
        free = [relation for relation, loops in found if not over_fixed_rows(loops)]
        if free and len(draws := [r for r in free if isinstance(r, Draw)]) == len(free):
            priors[name] = draws
    return priors


def movable(quantities: list[Quantity], priors: dict[str, list[Draw]]) -> dict[str, Quantity]:
    return {q.random: q for q in quantities if q.random and _movable(q, priors.get(q.random))}


def _leaves_alone(model: Model, move: Move, point: Values, rng: np.random.Generator) -> bool:
    origin, log_unit = rng.normal(0, 0.5, (2, model.structure.trait_count))
    values = point | {"theta1": rng.normal(0, 2, model.responses.shape)}
    working = move.applied(values, origin, np.exp(log_unit * move.rescales))
    before, after = (model.evaluator.probabilities(v) for v in (values, working))
    return np.allclose(before, after, rtol=1e-9, atol=1e-12)


def _has_switch(model: Model) -> bool:
    """A discrete parameter could hide a part of the formula from the check."""
    parameters = {quantity.random for quantity in model.quantities if not quantity.latent}
    return any(
        isinstance(r, Draw) and r.distribution.function in DISCRETE and r.target.name in parameters
        for r, _ in relations(model.evaluator.statements)
    )


def _movable(quantity: Quantity, draws: list[Draw] | None) -> bool:
    """Whether its prior keeps its family on the working scale."""
    if not draws or not quantity.by_trait:
        return False
    families = WORKING_SLOPE_PRIORS if quantity.role == "scale" else _BY_MEAN_AND_PRECISION
    if quantity.role in ("scale", "intercept") and any(d.lower or d.upper for d in draws):
        return False
    return bool(quantity.role) and all(d.distribution.function in families for d in draws)


def _slope_of(model: Model, intercept: Quantity) -> Quantity | None:
    shapes = model.program.shapes
    dependants = downstream(model.program.parents, [intercept.random or ""])
    slopes = [
        q
        for q in model.quantities
        if q.role == "scale" and q.variable not in dependants and intercept.block
        if (q.level == "trait" and len(q.axes) == 1) or q.block is intercept.block
        if q.level == "trait" or shapes[q.variable] == shapes[intercept.variable][: len(q.axes)]
    ]
    slopes = [q for q in slopes if q.block] or slopes
    return slopes[0] if len(slopes) == 1 else None
