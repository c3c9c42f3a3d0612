"""Unknowns whose order makes no difference, such as graded steps before they are sorted.

The sampler keeps them in order, and proposes the logarithm of a narrow gap. Left free to cross, the
two around a category that nobody chose would stick at the kink where they tie.
"""

from collections.abc import Iterator
from dataclasses import replace

from mhirt_cli.arrays import Ints
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.steps import ranges_in
from mhirt_cli.bugs.syntax import Assignment, Call, Draw, names_of, right_side


def exchangeable_cells(program: Program, name: str) -> Iterator[Ints]:
    """In rows that have one prior, and that the model reads only to sort them."""
    steps = program.steps_of(name)
    draws = {step.relation for step in steps if isinstance(step.relation, Draw)}
    readers = [reader for reader, read in program.parents.items() if name in read]
    if len(draws) != 1 or len(readers) != 1:
        return
    draw = draws.pop()
    counter, row = names_of(*draw.target.indices[-1:]), draw.target.indices[:-1]
    if counter & names_of(*right_side(draw), *row):
        return
    sorts = [s for s in program.steps_of(readers[0]) if name in names_of(*right_side(s.relation))]
    if program.shapes[readers[0]] == program.shapes[name] and all(
        _sorts_a_row(step.relation, name) for step in sorts
    ):
        yield from (step.cells for step in sorts if step.cells.ndim == 2)


def _sorts_a_row(relation: Draw | Assignment, name: str) -> bool:
    target = relation.target
    return (
        isinstance(relation, Assignment)
        and relation.value == Call("sort", (replace(target, name=name),))
        and ranges_in(relation) == [*target.indices[-1:]]
    )
