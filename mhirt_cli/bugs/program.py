"""The evaluator: computes or draws any variable of a BUGS model from any others."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from mhirt_cli.arrays import Bools, Floats, Ints, Values
from mhirt_cli.bugs.distributions import Law
from mhirt_cli.bugs.graph import downstream, parents, upstream
from mhirt_cli.bugs.steps import Step, about, blaming, compile_steps, ranges_in
from mhirt_cli.bugs.syntax import (
    Assignment,
    BugsError,
    Draw,
    Statements,
    names_in,
    names_of,
    only,
    relations,
)
from mhirt_cli.errors import suggestion

type Chooser = Callable[[str, Ints, Law], Floats]
"""Gives values to some flat cells of a random variable, knowing their distribution."""


class Program:
    """A BUGS model bound to its data, with each relation vectorised over its loops.

    A relation that only JAGS can compute raises `Unsupported` once its value is needed.
    """

    def __init__(self, statements: Statements, data: Values) -> None:
        self.parents = parents(statements)
        _require_defined(statements, [*self.parents, *data])
        self._data = data | self._sizes(statements, data)
        self._steps, self.shapes = compile_steps(statements, self._data)
        drawn = dict.fromkeys(s.name for s in self._steps if isinstance(s.relation, Draw))
        self.unknowns = [name for name in drawn if name not in data]
        """The variables that a sampler must supply."""
        self.observed = [name for name in drawn if name in data]

    def evaluate(
        self, given: Values, wanted: Iterable[str], rng: np.random.Generator | None = None
    ) -> Values:
        """`given`, plus `wanted` and whatever lies between them.

        Random variables that are needed but not given are drawn with `rng`.
        """

        def draw(name: str, _: Ints, law: Law) -> Floats:
            if rng is None:
                raise ValueError(f"{name} is random, so it needs a value or a generator")
            return law.draw(rng)

        return self.choose(given, wanted, draw)

    def choose(self, given: Values, wanted: Iterable[str], chooser: Chooser) -> Values:
        """As `evaluate`, with the random variables from `chooser`, parents first."""
        needed = self.needs(wanted, given)
        values = given | {name: np.full(self.shapes[name], np.nan) for name in needed}
        for step in self._steps:
            if step.name in needed:
                result = step.compute(values)
                if isinstance(result, Law):
                    with blaming(step.relation):
                        result = chooser(step.name, step.cells, result)
                values[step.name].reshape(-1)[step.cells] = result.reshape(step.cells.shape)
        return values

    def needs(self, wanted: Iterable[str], given: Iterable[str]) -> set[str]:
        """The variables that must be computed or drawn. Data are read as they stand."""
        wanted = set(wanted)
        known = {*given, *(self._data.keys() - wanted)}
        return upstream(self.parents, wanted, known) & self.shapes.keys()

    def obstacle(self, wanted: Iterable[str], given: Iterable[str]) -> str | None:
        """What keeps `wanted` from being computed or drawn, if anything does."""
        needed = self.needs(wanted, given)
        return next((s.obstacle for s in self._steps if s.obstacle and s.name in needed), None)

    @property
    def obstacles(self) -> list[str]:
        return list(dict.fromkeys(step.obstacle for step in self._steps if step.obstacle))

    def blocked(self) -> set[str]:
        """The variables that only JAGS can compute or draw, and all that depends on them."""
        return downstream(self.parents, (step.name for step in self._steps if step.obstacle))

    def steps_of(self, name: str) -> list[Step]:
        return [step for step in self._steps if step.name == name]

    def laws(self, name: str, given: Values) -> Iterator[tuple[Ints, Law]]:
        """The distribution of a random variable, in parts, each with its flat cells."""
        values = self.evaluate(given, self.parents[name] - self._data.keys())
        for step in self._steps:
            if step.name == name and isinstance(law := step.compute(values), Law):
                yield step.cells, law

    def probabilities(self, name: str, given: Values) -> Floats:
        """Category probabilities for each cell of a categorical variable, padded with zeros."""
        with np.errstate(all="ignore"):
            parts = [(cells, law.probabilities()) for cells, law in self.laws(name, given)]
        table = np.zeros((np.prod(self.shapes[name]), max(part.shape[1] for _, part in parts)))
        for cells, part in parts:
            table[cells, : part.shape[1]] = part
        return table

    def defined_cells(self, name: str, by: type[Assignment | Draw] | None = None) -> Bools:
        """Which cells of a variable the model defines, optionally `by` one kind of relation."""
        defined = np.zeros(self.shapes[name], dtype=bool)
        for step in self._steps:
            if step.name == name and (by is None or isinstance(step.relation, by)):
                defined.reshape(-1)[step.cells] = True
        return defined

    def _sizes(self, statements: Statements, data: Values) -> Values:
        """The model's own constants that loops, ranges and defining indices rely on."""
        names: set[str] = set()
        for relation, loops in relations(statements):
            parts = [*relation.target.indices, *ranges_in(relation), *(x.over for x in loops)]
            names |= names_of(*parts) - {loop.counter for loop in loops} - data.keys()
        needed = upstream(self.parents, names, data)
        constants = only(statements, needed)
        drawn = any(isinstance(relation, Draw) for relation, _ in relations(constants))
        if not names or drawn or constants == statements:
            return {}
        return Program(constants, data).evaluate({}, names)


def _require_defined(statements: Statements, known: list[str]) -> None:
    for relation, loops in relations(statements):
        for name in sorted(names_in(relation, loops) - set(known)):
            advice = suggestion(name, known, "Give it a prior or a formula.")
            raise BugsError(about(relation, f"{name} is not defined. {advice}"))
