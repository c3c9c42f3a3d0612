"""The item blocks rewritten in working variables, by exact changes of variable.

With `origin` and `unit` from the structure, a location b, a distance t and a slope a become

    b.w = origin + unit * b      t.w = unit * t      a.w = a / unit

and the response formula reads those with theta1.w. That is right only if the formula gives the
same probabilities either way, so it is checked on numbers first. Locations and distances are
then sampled as the intercept a.w * (b.w - pivot), which the data determine apart from a.w,
less a multiple of any other parameter of the item that it trades off against, such as guessing.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show
from mhirt_cli.bugs.syntax import (
    Assignment,
    Draw,
    Relation,
    Statement,
    Statements,
    names_read,
    relations,
    rename,
    replace_relations,
)
from mhirt_cli.engines.jags.ridges import ridge
from mhirt_cli.model.blocks import Block
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import Guess
from mhirt_cli.model.item_template import ItemParameter

_WORKING_SLOPE_PRIORS = {
    "dlnorm": "dlnorm(({0}) - log({unit}), {1})",
    "dgamma": "dgamma({0}, ({1}) * {unit})",
}


class ItemTuning:
    def __init__(self, model: Model, guess: Guess) -> None:
        self._model, self._values = model, guess.items | {"theta1": guess.theta}
        self._statements = [r for section in model.sections for r, _ in relations(section)]
        self._moved = {p.random: (b, p) for b in model.blocks for p in b.parameters if p.role}
        self.floats = self._priors_allow() and self._formula_allows()
        """Whether the working scale may differ from the reported one."""
        if not self.floats:
            self._moved = {}
        intercepts = [name for name, (_, p) in self._moved.items() if p.role != "scale"]
        self._pivots = {name: self._pivot(name) for name in intercepts}
        self._shears = {name: self._shear(name) for name in intercepts}

    def sections(self) -> list[Statements]:
        working = self._working_names()
        per_response = self._downstream({"theta1"})

        def rewritten(relation: Relation) -> Iterator[Statement]:
            name, relation = relation.target.name, replace(relation, comments=())
            if isinstance(relation, Draw) and name in self._moved:
                yield from parse(self._working_prior(relation))
                return
            if name in working or name in self._model.evaluator.outcomes:
                yield rename(relation, working)
            if name not in per_response:
                yield relation

        uncommented = (
            tuple(replace(s, comments=()) for s in part) for part in self._model.sections
        )
        return [replace_relations(section, rewritten) for section in uncommented]

    def data(self) -> Values:
        data = {f"{name}.pivot": pivot for name, pivot in self._pivots.items()}
        for name, shears in self._shears.items():
            data |= {f"{name}.per.{other}": shear for other, shear in shears.items()}
        return data

    def inits(self, inits: Values) -> Values:
        """Starting values for the item blocks, with the origin at 0 and the unit at 1."""
        names = {p.random for block in self._model.blocks for p in block.parameters}
        result = {name: inits[name] for name in names - self._moved.keys()}
        result |= {f"{name}.w": inits[name] for name in self._moved.keys() - self._pivots}
        for name, pivot in self._pivots.items():
            offset = inits[name] - pivot
            others = self._model.program.evaluate(inits, self._shears[name])
            traded = sum(shear * others[other] for other, shear in self._shears[name].items())
            result[f"{name}.intercept"] = offset * self._slopes(name, inits) - traded
        return result

    def _downstream(self, names: set[str]) -> set[str]:
        """`names`, the variables computed from them, and the responses."""
        reached = set(names)
        computed = [
            relation
            for relation in self._statements
            if isinstance(relation, Assignment)
            or relation.target.name in self._model.evaluator.outcomes
        ]
        while more := {r.target.name for r in computed if names_read(r) & reached} - reached:
            reached |= more
        return reached

    def _working_names(self) -> dict[str, str]:
        changed = self._downstream({"theta1", *self._moved}) - set(self._model.evaluator.outcomes)
        return {name: f"{name}.w" for name in changed}

    def _priors_allow(self) -> bool:
        """Whether each prior keeps its family on the working scale, and has a slope to go with."""
        for relation in self._statements:
            if relation.target.name in self._moved:
                block, parameter = self._moved[relation.target.name]
                families = _WORKING_SLOPE_PRIORS if parameter.role == "scale" else ["dnorm"]
                if not isinstance(relation, Draw) or relation.lower or relation.upper:
                    return False
                slopes = [p for p in block.parameters if p.role == "scale"]
                if relation.distribution.function not in families or len(slopes) != 1:
                    return False
                if (slopes[0].level, parameter.level) == ("item", "trait"):
                    return False
        return True

    def _formula_allows(self) -> bool:
        model, rng = self._model, np.random.default_rng(0)
        origin, log_unit = rng.normal(0, 0.5, (2, model.structure.trait_count))
        unit = np.exp(log_unit)
        values = {n: v + rng.uniform(0, 0.005, v.shape) for n, v in self._values.items()}
        values["theta1"] = rng.normal(0, 2, model.responses.shape)
        working = values | {"theta1": origin + unit * values["theta1"]}
        for name, (block, parameter) in self._moved.items():
            trait = _trait_of_rows(block, parameter, len(values[name]))
            if parameter.role == "scale":
                working[name] = (values[name].T / unit[trait]).T
            else:
                shift = origin[trait] if parameter.role == "location" else 0
                working[name] = (shift + unit[trait] * values[name].T).T
        before, after = (model.evaluator.probabilities(v) for v in (values, working))
        return np.allclose(before, after, rtol=1e-9, atol=1e-12)

    def _working_prior(self, draw: Draw) -> str:
        block, parameter = self._moved[draw.target.name]
        row = show(draw.target.indices[0])
        trait = row if parameter.level == "trait" else f"{block.name('trait')}[{row}]"
        unit = f"unit[{trait}]"
        true, working, intercept, pivot = (
            show(replace(draw.target, name=draw.target.name + suffix))
            for suffix in ("", ".w", ".intercept", ".pivot")
        )
        arguments = [show(argument) for argument in draw.distribution.arguments]
        if parameter.role == "scale":
            prior = _WORKING_SLOPE_PRIORS[draw.distribution.function].format(*arguments, unit=unit)
            return f"{working} ~ {prior}\n{true} <- {working} * {unit}"
        scale = _scale_of(block)
        slope = f"{scale.random}.w[{trait if scale.level == 'trait' else row}]"
        origin = f"origin[{trait}]" if parameter.role == "location" else "0"
        mean, precision = arguments
        name = draw.target.name
        terms = (f"{name}.per.{other}[{row}] * {other}[{row}]" for other in self._shears[name])
        traded = " + ".join(terms) or "0"
        return f"""
            {intercept} ~ dnorm({slope} * ({origin} + {unit} * ({mean}) - {pivot}) - ({traded}),
                                ({precision}) / ({slope} * {unit})^2)
            {working} <- {pivot} + ({intercept} + {traded}) / {slope}
            {true} <- ({working} - {origin}) / {unit}
        """

    def _slopes(self, name: str, values: Values) -> Floats:
        """The slope that goes with each cell of a location or distance."""
        block, parameter = self._moved[name]
        scale = _scale_of(block)
        rows = np.arange(len(values[name]))
        if scale.level == "trait":
            rows = _trait_of_rows(block, parameter, len(rows))
        return values[scale.random][rows].reshape(-1, *(1,) * (values[name].ndim - 1))

    def _pivot(self, name: str) -> Floats:
        """The point about which the item's curves turn when the data move its slope."""
        block, parameter = self._moved[name]
        if parameter.level == "trait":
            return np.zeros_like(self._values[name])
        per_slope = ridge(self._model, block, self._values, name, _scale_of(block).random)
        return self._values[name] + self._slopes(name, self._values) * per_slope

    def _shear(self, name: str) -> Values:
        """How far an intercept moves with one unit of each of the item's other parameters."""
        block, parameter = self._moved[name]
        others = [p.variable for p in block.parameters if not p.role and p.level == parameter.level]
        values = self._model.program.evaluate(self._values, others)
        return {
            other: self._slopes(name, values) * ridge(self._model, block, values, name, other)
            for other in others
            if parameter.level == "item" and values[other].ndim == values[name].ndim == 1
        }


def _scale_of(block: Block) -> ItemParameter:
    return next(parameter for parameter in block.parameters if parameter.role == "scale")


def _trait_of_rows(block: Block, parameter: ItemParameter, rows: int) -> Ints:
    if parameter.level == "trait":
        return np.arange(rows)
    return np.array([item.trait for item in block.items])
