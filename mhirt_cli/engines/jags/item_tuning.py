"""The item blocks rewritten in working variables, by exact changes of variable.

The response formula reads theta1.w, and the parameters on the working scale that `invariance`
has found. Locations and distances are then sampled as the intercept a.w * (b.w - pivot), which
the data determine apart from the slope a.w, less a multiple of any other parameter of the item
that it trades off against, such as guessing.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.graph import downstream, parents
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.syntax import (
    Assignment,
    Draw,
    Number,
    Relation,
    Statement,
    Statements,
    definitions,
    rename,
    replace_relations,
)
from mhirt_cli.engines.invariance import (
    WORKING_SLOPE_PRIORS,
    find_move,
    movable,
    priors_of,
)
from mhirt_cli.engines.jags.ridges import ridge
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import Guess
from mhirt_cli.model.priors import support
from mhirt_cli.model.quantities import Quantity, trait_of_rows
from mhirt_cli.model.starts import as_inits


class ItemTuning:
    def __init__(self, model: Model, guess: Guess, statements: Statements) -> None:
        """`statements` are those about items."""
        self._model, self._statements = model, statements
        self._values = guess.values | {"theta1": guess.theta}
        self._defined, self._draws = set(definitions(statements)), priors_of(statements)
        self._move = find_move(model, guess, self._draws)
        self._moved = self._move.quantities if self._move else {}
        # Beside fixed items the free ones keep their scale, but still mix better as intercepts.
        tuned = movable(model.quantities, self._draws) if model.anchors else self._moved
        self._places = {n: q for n, q in tuned.items() if q.role in ("location", "distance")}
        self._dependants = downstream(parents(statements), self._places)
        self._pivots = {name: self._pivot(name) for name in self._places}
        self._shears = {name: self._shear(name) for name in self._places}

    @property
    def shifts(self) -> bool:
        """Whether the working scale may have an origin of its own."""
        return self._move is not None

    @property
    def rescales(self) -> bool:
        """Whether it may have a unit of its own."""
        return self._move is not None and self._move.rescales

    def statements(self) -> Statements:
        """With each variable under both names, of which the caller keeps those that it needs."""
        outcomes = self._model.evaluator.outcomes
        drawn = {*self._model.program.unknowns, *self._model.program.observed}
        computed = {n: used for n, used in parents(self._statements).items() if n not in drawn}
        working = {name: f"{name}.w" for name in downstream(computed, ["theta1", *self._moved])}

        def rewritten(relation: Relation) -> Iterator[Statement]:
            name, relation = relation.target.name, replace(relation, comments=())
            if isinstance(relation, Draw) and name in self._moved | self._places:
                text = self._working_prior(relation)
                yield from parse(Source(text, (relation.place,) * (text.count("\n") + 1)))
                return
            if name in self._places:
                # A fixed row, which keeps the intercepts as many as their starting values.
                unused = replace(relation.target, name=f"{name}.intercept")
                yield Assignment(unused, Number(0), place=relation.place)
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
            traded = sum((shear.T * others[other]).T for other, shear in self._shears[name].items())
            intercept = (start[name] - pivot) * self._slopes(name, start) - traded
            result[f"{name}.intercept"] = as_inits(self._model, {name: intercept})[name]
        return result

    def _working_prior(self, draw: Draw) -> str:
        name, row = draw.target.name, show(draw.target.indices[0])
        quantity, moves = (self._moved | self._places)[name], name in self._moved
        trait = f"trait{quantity.block.suffix}[{row}]" if quantity.block else row
        unit = f"unit.s[{trait}]" if moves else "1"
        true, working, intercept, pivot = (
            show(replace(draw.target, name=name + suffix))
            for suffix in ("", ".w", ".intercept", ".pivot")
        )
        arguments = [show(argument) for argument in draw.distribution.arguments]
        if quantity.role == "scale":
            prior = WORKING_SLOPE_PRIORS[draw.distribution.function].format(*arguments, unit=unit)
            return f"{working} ~ {prior}\n{true} <- {working} * {unit}"
        law, (mean, precision, *shape) = draw.distribution.function, arguments
        rest = "".join(f", {part}" for part in shape)
        if self._move and (scale := self._move.slopes.get(name)):
            indices = draw.target.indices[: len(scale.axes)]
            slope = ", ".join(map(show, indices)) if scale.block else trait
            shift = (
                f"{self._move.sign} * {self._working(scale.variable)}[{slope}] * origin.s[{trait}]"
            )
            return f"""
                {working} ~ {law}(({mean}) - {shift}, {precision}{rest})
                {true} <- {working} + {shift}
            """
        slope = "1"
        if scale := self._scale_of(quantity):
            slope = f"{self._working(scale.variable)}[{row if scale.block else trait}]"
        origin = f"origin.s[{trait}]" if moves and quantity.role == "location" else "0"
        cell = ", ".join(map(show, draw.target.indices))
        terms = (f"{name}.per.{x}[{cell}] * {self._working(x)}[{row}]" for x in self._shears[name])
        traded = " + ".join(terms) or "0"

        def as_intercept(value: str) -> str:
            return value and f"{slope} * ({origin} + {unit} * ({value}) - {pivot}) - ({traded})"

        prior = f"{law}({as_intercept(mean)}, ({precision}) / ({slope} * {unit})^2{rest})"
        bounds = f"T({as_intercept(show(draw.lower))}, {as_intercept(show(draw.upper))})"
        back = f"{true} <- ({working} - {origin}) / {unit}" if moves else ""
        return f"""
            {intercept} ~ {prior} {bounds}
            {working if moves else true} <- {pivot} + ({intercept} + {traded}) / {slope}
            {back}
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
            if (draws := self._draws.get(q.variable)) and all(support(d)[0] >= 0 for d in draws)
            if q.variable not in self._dependants
        ]
        return slopes[0] if len(slopes) == 1 else None

    def _slopes(self, name: str, values: Values) -> Floats:
        """The slope that goes with each cell of a location or distance."""
        place, count = self._places[name], len(values[name])
        slopes = np.ones(count)
        if scale := self._scale_of(place):
            rows = np.arange(count) if scale.block else trait_of_rows(place, count)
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
        model, place = self._model, self._places[name]
        if not (block := place.block):
            return {}
        own = downstream(parents(self._statements), [name])

        def free_to_follow(q: Quantity) -> bool:
            if q.role == "location" and place.role == "distance":
                return q.variable in self._places.keys() - own
            return not q.role and q.variable in self._defined - self._dependants

        others = [
            q.variable
            for q in model.quantities
            if q.block is block and q.random and q.level == "item" and free_to_follow(q)
            if model.program.defined_cells(q.variable).sum() == len(block.items) and not q.axes[1:]
        ]
        values = model.program.evaluate(self._values, others)
        slopes = self._slopes(name, values)
        return {other: slopes * ridge(model, block, values, name, other) for other in others}

    def _working(self, name: str) -> str:
        return f"{name}.w" if name in self._moved else name
