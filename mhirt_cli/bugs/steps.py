"""A model's relations compiled into steps, in an order in which they can be computed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from mhirt_cli.arrays import Bools, Floats, Ints, Values
from mhirt_cli.bugs.distributions import Law
from mhirt_cli.bugs.functions import INVERSE_LINKS, as_rows
from mhirt_cli.bugs.passes import Compiled, Passes, Read, Shapes
from mhirt_cli.bugs.printer import show, show_relation
from mhirt_cli.bugs.syntax import (
    BugsError,
    Call,
    Draw,
    Expression,
    Number,
    Relation,
    Statements,
    Unsupported,
    relations,
    right_side,
    subexpressions,
)


@dataclass(frozen=True)
class Step:
    """One relation, compiled over passes that can be computed together."""

    relation: Relation
    passes: Passes
    cells: Ints
    operands: list[Compiled] = field(default_factory=list)
    """An assignment's value; or a distribution's parameters, then its two bounds."""
    reads: list[Read] = field(default_factory=list)
    obstacle: str | None = None
    """Why only JAGS can compute it."""

    @property
    def name(self) -> str:
        return self.relation.target.name

    def compute(self, values: Values) -> Floats | Law:
        if self.obstacle:
            raise Unsupported(self.obstacle)
        with blaming(self.relation):
            results = [operand(values) for operand in self.operands]
        if isinstance(self.relation, Draw):
            return Law(self.relation.distribution.function, results[:-2], *results[-2:])
        return results[0]


def about(relation: Relation, problem: str) -> str:
    """A message that gives a relation's place and shows it."""
    stop = "" if problem.endswith((".", "?")) else "."
    return f"{relation.place}: {problem}{stop}\n    {show_relation(relation)}"


@contextmanager
def blaming(relation: Relation) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except BugsError as error:
        raise type(error)(about(relation, str(error))) from None


def ranges_in(relation: Relation) -> list[Call]:
    parts = [*subexpressions(relation.target), *right_side(relation)]
    return list(dict.fromkeys(p for p in parts if isinstance(p, Call) and p.function == ":"))


def compile_steps(statements: Statements, data: Values) -> tuple[list[Step], Shapes]:
    parts = []
    for relation, loops in relations(statements):
        with blaming(relation):
            split = Passes.through(loops, data).by_length(ranges_in(relation))
            parts += [(relation, passes) for passes in split]
    shapes = _shapes(parts)
    _size_whole_arrays([part for part in parts if not part[0].target.indices], shapes)
    steps = [_compile(*part, shapes) for part in parts]
    _require_one_definition(steps, shapes)
    return _in_order(steps, shapes), shapes


def _shapes(parts: list[tuple[Relation, Passes]]) -> dict[str, tuple[int, ...]]:
    """As in BUGS, a variable is as large as the highest index that defines it."""
    shapes: dict[str, tuple[int, ...]] = {}
    for relation, passes in parts:
        target = relation.target
        with blaming(relation):
            if None in target.indices:
                raise BugsError("an index left of the relation must be spelt out, as in 1:3")
            positions = passes.positions(target, (0,) * len(target.indices))
            extent = tuple(int(position.max()) + 1 for position in positions)
            known = shapes.get(target.name, extent)
            if len(known) != len(extent):
                raise BugsError(f"{target.name} has {len(known)} index(es) elsewhere")
        shapes[target.name] = tuple(map(max, known, extent))
    return shapes


def _size_whole_arrays(
    parts: list[tuple[Relation, Passes]], shapes: dict[str, tuple[int, ...]]
) -> None:
    """A variable defined without indices is as large as its value, which may need another's."""
    pending = dict.fromkeys(relation.target.name for relation, _ in parts)
    for name in pending:
        shapes.pop(name, None)
    for _ in parts:
        for relation, passes in parts:
            if relation.target.name not in shapes:
                try:
                    shapes[relation.target.name] = _trial(relation, passes, shapes)[2]
                except Unsupported:
                    continue
    for name in pending:
        shapes.setdefault(name, ())


def operands_of(relation: Relation) -> list[Expression]:
    if isinstance(relation, Draw):
        bounds = [relation.lower or Number(-np.inf), relation.upper or Number(np.inf)]
        return [*relation.distribution.arguments, *bounds]
    if relation.link is None:
        return [relation.value]
    if relation.link not in INVERSE_LINKS:
        raise BugsError(f"{relation.link} is not a link. Choose from {', '.join(INVERSE_LINKS)}")
    return [Call(INVERSE_LINKS[relation.link], (relation.value,))]


def _trial(
    relation: Relation, passes: Passes, shapes: Shapes
) -> tuple[list[Compiled], list[Read], tuple[int, ...]]:
    """Compile a relation, and run it on ones to learn the shape of one pass's result."""
    reads: list[Read] = []
    with blaming(relation):
        try:
            operands = [passes.compile(part, shapes, reads) for part in operands_of(relation)]
            ones = {name: np.ones(shapes[name]) for name, _ in reads}
            results = [operand(ones) for operand in operands]
            if not isinstance(relation, Draw):
                return operands, reads, results[0].shape[1:]
            first = [result[:1] for result in results]
            law = Law(relation.distribution.function, first[:-2], *first[-2:])
            law.require_known()
            return operands, reads, law.typical().shape[1:]
        except (TypeError, ValueError, IndexError):
            raise BugsError("the number or the sizes of the arguments do not fit") from None


def _compile(relation: Relation, passes: Passes, shapes: Shapes) -> Step:
    with blaming(relation):
        cells = passes.cells(relation.target, shapes[relation.target.name])
    try:
        operands, reads, shape = _trial(relation, passes, shapes)
    except Unsupported as error:
        return Step(relation, passes, cells, obstacle=str(error))
    if np.prod(shape) != cells[0].size:
        problem = f"{show(relation.target)} is {cells[0].size} value(s), but the right side gives"
        raise BugsError(
            about(relation, f"{problem} {np.prod(shape, dtype=int)}. Check its indices")
        )
    return Step(relation, passes, cells, operands, reads)


def _require_one_definition(steps: list[Step], shapes: Shapes) -> None:
    counts = {name: np.zeros(shape, dtype=np.intp).reshape(-1) for name, shape in shapes.items()}
    for step in steps:
        np.add.at(counts[step.name], step.cells, 1)
        if counts[step.name].max() > 1:
            first = next(other.relation for other in steps if other.name == step.name)
            cause = f"It has another definition in {first.place}"
            if first is step.relation:
                cause = "Inside a loop it needs the loop's index"
            elif type(first) is not type(step.relation):
                cause += ", and JAGS does not let computed data have a distribution"
            problem = f"{show(step.relation.target)} is defined more than once. {cause}"
            raise BugsError(about(step.relation, problem))


def _in_order(pending: list[Step], shapes: Shapes) -> list[Step]:
    """Order steps so that each reads only finished cells, splitting those that feed themselves."""
    finished = {name: np.zeros(shape, dtype=bool).reshape(-1) for name, shape in shapes.items()}

    def ready(step: Step) -> Bools:
        passes = np.ones(step.passes.count, dtype=bool)
        for name, cells in step.reads:
            passes &= as_rows(finished[name][cells]).all(axis=1)
        return passes

    ordered = []
    while pending:
        index = next((k for k, step in enumerate(pending) if ready(step).all()), None)
        if index is None:
            index = next((k for k, step in enumerate(pending) if ready(step).any()), None)
        if index is None:
            raise _stuck(pending, finished)
        step = pending.pop(index)
        if not (now := ready(step)).all():
            pending.append(_compile(step.relation, step.passes.subset(~now), shapes))
            step = _compile(step.relation, step.passes.subset(now), shapes)
        finished[step.name][step.cells] = True
        ordered.append(step)
    return ordered


def _stuck(pending: list[Step], finished: dict[str, Bools]) -> BugsError:
    defined = {name: cells.copy() for name, cells in finished.items()}
    for step in pending:
        defined[step.name][step.cells] = True
    gaps = ((s, name) for s in pending for name, cells in s.reads if not defined[name][cells].all())
    step, name = next(gaps, (pending[0], None))
    problem = f"reads a cell of {name} that is never defined" if name else "depends on itself"
    return BugsError(about(step.relation, f"this {problem}"))
