"""The item blocks rewritten in working variables, by exact changes of variable.

With `origin` and `unit` from the structure, a location b, a distance t and a slope a become

    b.w = origin + unit * b      t.w = unit * t      a.w = a / unit

and the response formula reads those with theta1.w. That is right only if the formula gives the
same probabilities either way, so it is checked on numbers first; if it fails, the unit is held
at 1, and if it still fails, nothing moves. Locations and distances are then sampled as the
intercept a.w * (b.w - pivot), which the data determine apart from a.w, less a multiple of any
other parameter of the item that it trades off against, such as guessing.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values
from mhirt_cli.bugs.distributions import DISCRETE
from mhirt_cli.bugs.graph import downstream, parents
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.syntax import (
    Draw,
    Relation,
    Statement,
    Statements,
    definitions,
    rename,
    replace_relations,
)
from mhirt_cli.engines.jags.ridges import ridge
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import Guess
from mhirt_cli.model.priors import support
from mhirt_cli.model.quantities import Quantity
from mhirt_cli.model.starts import make_start

_WORKING_SLOPE_PRIORS = {
    "dlnorm": "dlnorm(({0}) - log({unit}), {1})",
    "dgamma": "dgamma({0}, ({1}) * {unit})",
}
_CHECKED_POINTS = 3


class ItemTuning:
    def __init__(self, model: Model, guess: Guess, statements: Statements, rescale: bool) -> None:
        """`statements` are those about items. Unless `rescale`, the unit stays at 1."""
        self._model, self._statements = model, statements
        self._values = guess.values | {"theta1": guess.theta}
        self._relations = {n: [r for r, _ in found] for n, found in definitions(statements).items()}
        rng = np.random.default_rng(0)
        points = [make_start(model, guess, rng) for _ in range(_CHECKED_POINTS)]
        places, slopes = self._movable("location", "distance"), self._movable("scale")
        smooth = not any(self._discrete(q) for q in model.quantities if not q.latent)
        self.rescales = smooth and rescale and self._invariant(points, places | slopes, True)
        """Whether the working scale may have a unit of its own."""
        self.shifts = self.rescales or (smooth and self._invariant(points, places, False))
        """Whether it may have an origin of its own."""
        self._places = places if self.shifts else {}
        self._moved = self._places | (slopes if self.rescales else {})
        self._dependants = downstream(parents(statements), self._places)
        self._pivots = {name: self._pivot(name) for name in self._places}
        self._shears = {name: self._shear(name) for name in self._places}

    def statements(self) -> Statements:
        """With each variable under both names, of which the caller keeps those that it needs."""
        outcomes = self._model.evaluator.outcomes
        drawn = {n for n, found in self._relations.items() if any(type(r) is Draw for r in found)}
        computed = {n: used for n, used in parents(self._statements).items() if n not in drawn}
        working = {name: f"{name}.w" for name in downstream(computed, ["theta1", *self._moved])}

        def rewritten(relation: Relation) -> Iterator[Statement]:
            name, relation = relation.target.name, replace(relation, comments=())
            if isinstance(relation, Draw) and name in self._moved:
                text = self._working_prior(relation)
                yield from parse(Source(text, (relation.place,) * (text.count("\n") + 1)))
                return
            if name in working or name in outcomes:
                yield rename(relation, working)
            if name not in outcomes:
                yield relation

        return tuple(
            replace(s, comments=()) for s in replace_relations(self._statements, rewritten)
        )

    def data(self) -> Values:
        data = {f"{name}.pivot": pivot for name, pivot in self._pivots.items()}
        for name, shears in self._shears.items():
            data |= {f"{name}.per.{other}": shear for other, shear in shears.items()}
        return data

    def inits(self, start: Values) -> Values:
        """Starting values of the working variables, with the origin at 0 and the unit at 1."""
        result = {f"{name}.w": start[name] for name in self._moved}
        for name, pivot in self._pivots.items():
            others = self._model.program.evaluate(start, self._shears[name])
            traded = sum(shear * others[other] for other, shear in self._shears[name].items())
            result[f"{name}.intercept"] = (start[name] - pivot) * self._slopes(name, start) - traded
        return result

    def _draws(self, quantity: Quantity) -> list[Draw]:
        """Its priors; none unless every cell has one."""
        found = self._relations.get(quantity.random or "", [])
        draws = [relation for relation in found if isinstance(relation, Draw)]
        return draws if draws == found else []

    def _discrete(self, quantity: Quantity) -> bool:
        """A switch could hide a part of the formula from the check."""
        found = self._relations.get(quantity.random or "", [])
        return any(isinstance(r, Draw) and r.distribution.function in DISCRETE for r in found)

    def _movable(self, *roles: str) -> dict[str, Quantity]:
        """Those whose prior keeps its family on the working scale."""

        def keeps(draw: Draw) -> bool:
            if "scale" not in roles:
                return draw.distribution.function == "dnorm"
            bounded = draw.lower or draw.upper
            return draw.distribution.function in _WORKING_SLOPE_PRIORS and not bounded

        return {
            q.random: q
            for q in self._model.quantities
            if q.random and q.role in roles and q.level in ("item", "trait") and len(q.axes) <= 2
            if (draws := self._draws(q)) and all(map(keeps, draws))
        }

    def _invariant(self, points: list[Values], moved: dict[str, Quantity], rescale: bool) -> bool:
        model, rng = self._model, np.random.default_rng(0)
        for point in points:
            origin, log_unit = rng.normal(0, 0.5, (2, model.structure.trait_count))
            unit = np.exp(log_unit * rescale)
            values = point | {"theta1": rng.normal(0, 2, model.responses.shape)}
            working = values | {"theta1": origin + unit * values["theta1"]}
            for name, quantity in moved.items():
                trait = _trait_of_rows(quantity, len(values[name]))
                factor = 1 / unit[trait] if quantity.role == "scale" else unit[trait]
                shift = origin[trait] if quantity.role == "location" else 0
                working[name] = (shift + factor * values[name].T).T
            before, after = (model.evaluator.probabilities(v) for v in (values, working))
            if not np.allclose(before, after, rtol=1e-9, atol=1e-12):
                return False
        return True

    def _working_prior(self, draw: Draw) -> str:
        name, row = draw.target.name, show(draw.target.indices[0])
        quantity = self._moved[name]
        trait = f"trait{quantity.block.suffix}[{row}]" if quantity.block else row
        unit = f"unit.s[{trait}]"
        true, working, intercept, pivot = (
            show(replace(draw.target, name=name + suffix))
            for suffix in ("", ".w", ".intercept", ".pivot")
        )
        arguments = [show(argument) for argument in draw.distribution.arguments]
        if quantity.role == "scale":
            prior = _WORKING_SLOPE_PRIORS[draw.distribution.function].format(*arguments, unit=unit)
            return f"{working} ~ {prior}\n{true} <- {working} * {unit}"
        slope = "1"
        if scale := self._scale_of(quantity):
            suffix = ".w" if scale.variable in self._moved else ""
            slope = f"{scale.variable}{suffix}[{row if scale.block else trait}]"
        origin = f"origin.s[{trait}]" if quantity.role == "location" else "0"
        terms = (f"{name}.per.{other}[{row}] * {other}[{row}]" for other in self._shears[name])
        traded = " + ".join(terms) or "0"

        def as_intercept(value: str) -> str:
            return value and f"{slope} * ({origin} + {unit} * ({value}) - {pivot}) - ({traded})"

        mean, precision = arguments
        bounds = f"T({as_intercept(show(draw.lower))}, {as_intercept(show(draw.upper))})"
        return f"""
            {intercept} ~ dnorm({as_intercept(mean)}, ({precision}) / ({slope} * {unit})^2) {bounds}
            {working} <- {pivot} + ({intercept} + {traded}) / {slope}
            {true} <- ({working} - {origin}) / {unit}
        """

    def _scale_of(self, place: Quantity) -> Quantity | None:
        """The one positive slope that every response with this location has."""
        model = self._model
        fed = [model.program.needs([block.outcome], []) for block in model.blocks]
        fed = [names for names in fed if place.random in names]
        slopes = [
            q
            for q in model.quantities
            if q.role == "scale" and len(q.axes) == 1 and all(q.variable in names for names in fed)
            if q.level == "trait" or (q.level == "item" and q.block is place.block)
            if (draws := self._draws(q)) and all(support(draw)[0] >= 0 for draw in draws)
            if q.variable not in self._dependants
        ]
        return slopes[0] if len(slopes) == 1 else None

    def _slopes(self, name: str, values: Values) -> Floats:
        """The slope that goes with each cell of a location or distance."""
        place, count = self._places[name], len(values[name])
        slopes = np.ones(count)
        if scale := self._scale_of(place):
            rows = np.arange(count) if scale.block else _trait_of_rows(place, count)
            slopes = values[scale.variable][rows]
        return slopes.reshape(-1, *(1,) * (values[name].ndim - 1))

    def _pivot(self, name: str) -> Floats:
        """The point about which the item's curves turn when the data move its slope."""
        place = self._places[name]
        if not (place.block and (scale := self._scale_of(place))):
            return np.zeros_like(self._values[name])
        per_slope = ridge(self._model, place.block, self._values, name, scale.variable)
        return self._values[name] + self._slopes(name, self._values) * per_slope

    def _shear(self, name: str) -> Values:
        """How far an intercept moves with one unit of each of the item's other parameters."""
        model, block = self._model, self._places[name].block
        if not block or self._values[name].ndim > 1:
            return {}
        others = [
            q.variable
            for q in model.quantities
            if q.block is block and q.random and not q.role and q.level == "item"
            if q.variable in self._relations.keys() - self._dependants
            if model.program.defined_cells(q.variable).sum() == len(block.items) and not q.axes[1:]
        ]
        values = model.program.evaluate(self._values, others)
        slopes = self._slopes(name, values)
        return {other: slopes * ridge(model, block, values, name, other) for other in others}


def _trait_of_rows(quantity: Quantity, rows: int) -> Ints:
    if quantity.block:
        return np.array([item.trait for item in quantity.block.items])[:rows]
    return np.arange(rows)
