"""The evaluator: computes or draws any variable of a BUGS model from any others."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Bools, Floats, Ints, Values
from mhirt_cli.bugs.distributions import CATEGORICAL, DRAWABLE, draw
from mhirt_cli.bugs.functions import INVERSE_LINKS, as_rows
from mhirt_cli.bugs.passes import Compiled, Passes, Read, Shapes
from mhirt_cli.bugs.printer import show_relation
from mhirt_cli.bugs.syntax import (
    Assignment,
    BugsError,
    Call,
    Draw,
    Expression,
    Number,
    Relation,
    Statements,
    relations,
    right_side,
    subexpressions,
)


@dataclass(frozen=True)
class _Step:
    """One relation, compiled over passes that can be computed together."""

    relation: Relation
    passes: Passes
    cells: Ints
    operands: list[Compiled]
    """An assignment's value; or a distribution's parameters, then its two bounds."""
    reads: list[Read]

    @property
    def name(self) -> str:
        return self.relation.target.name


class Program:
    """A BUGS model bound to its data, with each relation vectorised over its loops."""

    def __init__(self, statements: Statements, data: Values) -> None:
        parts = list(_rectangular_parts(statements, data))
        self.shapes = _shapes(parts)
        self._steps = _in_order([_compile(*part, self.shapes) for part in parts], self.shapes)
        self._parents: dict[str, set[str]] = {name: set() for name in self.shapes}
        for step in self._steps:
            self._parents[step.name].update(name for name, _ in step.reads)
        drawn = (step.name for step in self._steps if isinstance(step.relation, Draw))
        self.unknowns = [name for name in dict.fromkeys(drawn) if name not in data]
        """The variables that a sampler must supply."""

    def evaluate(
        self, given: Values, wanted: Iterable[str], rng: np.random.Generator | None = None
    ) -> Values:
        """`given`, plus `wanted` and whatever lies between them.

        Random variables that are needed but not given are drawn with `rng`.
        """
        needed = self._ancestors(wanted, given)
        values = given | {name: np.full(self.shapes[name], np.nan) for name in needed}
        for step in self._steps:
            if step.name in needed:
                result = _run(step, values, rng)
                values[step.name].reshape(-1)[step.cells] = result.reshape(step.cells.shape)
        return values

    def probabilities(self, name: str, given: Values) -> Floats:
        """Category probabilities for each cell of a categorical variable, padded with zeros."""
        values = self.evaluate(given, self._parents[name])
        parts = []
        for step in self._steps:
            if step.name == name and isinstance(step.relation, Draw):
                family = CATEGORICAL[step.relation.distribution.function]
                parameters = [operand(values) for operand in step.operands[:-2]]
                parts.append((step.cells, family.probabilities(*parameters)))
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

    def _ancestors(self, wanted: Iterable[str], given: Values) -> set[str]:
        needed: set[str] = set()
        frontier = set(wanted)
        while frontier := frontier - needed - given.keys():
            needed |= frontier
            frontier = {parent for name in frontier for parent in self._parents[name]}
        return needed


@contextmanager
def _blaming(relation: Relation) -> Iterator[None]:
    try:
        yield
    except BugsError as error:
        raise BugsError(f"line {relation.line}: {error}: {show_relation(relation)}") from None


def _rectangular_parts(statements: Statements, data: Values) -> Iterator[tuple[Relation, Passes]]:
    for relation, loops in relations(statements):
        parts = [*subexpressions(relation.target), *right_side(relation)]
        ranges = [part for part in parts if isinstance(part, Call) and part.function == ":"]
        with _blaming(relation):
            split = list(Passes.through(loops, data).by_length(list(dict.fromkeys(ranges))))
        yield from ((relation, passes) for passes in split)


def _shapes(parts: list[tuple[Relation, Passes]]) -> Shapes:
    """As in BUGS, a variable is as large as the highest index that defines it."""
    shapes: dict[str, tuple[int, ...]] = {}
    for relation, passes in parts:
        target = relation.target
        with _blaming(relation):
            if None in target.indices:
                raise BugsError("an index left of the relation must be spelt out")
            positions = passes.positions(target, (0,) * len(target.indices))
            extent = tuple(int(position.max()) + 1 for position in positions)
            known = shapes.get(target.name, extent)
            if len(known) != len(extent):
                raise BugsError(f"{target.name} has {len(known)} indices elsewhere")
        shapes[target.name] = tuple(map(max, known, extent))
    return shapes


def _operands(relation: Relation) -> list[Expression]:
    if isinstance(relation, Draw):
        bounds = [relation.lower or Number(-np.inf), relation.upper or Number(np.inf)]
        return [*relation.distribution.arguments, *bounds]
    if relation.link is None:
        return [relation.value]
    if relation.link not in INVERSE_LINKS:
        raise BugsError(f"{relation.link} is not a link function")
    return [Call(INVERSE_LINKS[relation.link], (relation.value,))]


def _compile(relation: Relation, passes: Passes, shapes: Shapes) -> _Step:
    reads: list[Read] = []
    with _blaming(relation):
        operands = [passes.compile(part, shapes, reads) for part in _operands(relation)]
        cells = passes.cells(relation.target, shapes[relation.target.name])
    return _Step(relation, passes, cells, operands, reads)


def _in_order(pending: list[_Step], shapes: Shapes) -> list[_Step]:
    """Order steps so that each reads only finished cells, splitting those that feed themselves."""
    finished = {name: np.zeros(shape, dtype=bool).reshape(-1) for name, shape in shapes.items()}

    def ready(step: _Step) -> Bools:
        passes = np.ones(step.passes.count, dtype=bool)
        for name, cells in step.reads:
            passes &= as_rows(finished[name][cells]).all(axis=1)  # type: ignore[arg-type]
        return passes

    ordered = []
    while pending:
        index = next((k for k, step in enumerate(pending) if ready(step).all()), None)
        if index is None:
            index = next((k for k, step in enumerate(pending) if ready(step).any()), None)
        if index is None:
            with _blaming(pending[0].relation):
                raise BugsError("this depends on itself or on a cell that is never defined")
        step = pending.pop(index)
        if not (now := ready(step)).all():
            pending.append(_compile(step.relation, step.passes.subset(~now), shapes))
            step = _compile(step.relation, step.passes.subset(now), shapes)
        finished[step.name][step.cells] = True
        ordered.append(step)
    return ordered


def _run(step: _Step, values: Values, rng: np.random.Generator | None) -> Floats:
    operands = [operand(values) for operand in step.operands]
    if isinstance(step.relation, Assignment):
        return operands[0]
    distribution = step.relation.distribution.function
    if rng is None:
        raise ValueError(f"{step.name} is random, so it needs a value or a generator")
    if distribution not in DRAWABLE:
        with _blaming(step.relation):
            raise BugsError(f"values cannot be drawn from {distribution}")
    return draw(distribution, operands[:-2], (operands[-2], operands[-1]), rng)
