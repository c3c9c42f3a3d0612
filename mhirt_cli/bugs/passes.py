"""All passes of a relation's loops as arrays, and expressions compiled over them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from mhirt_cli.arrays import Bools, Floats, Ints, Values
from mhirt_cli.bugs.functions import FUNCTIONS, as_rows
from mhirt_cli.bugs.printer import show
from mhirt_cli.bugs.syntax import (
    BugsError,
    Call,
    Expression,
    Loops,
    Number,
    Unsupported,
    Variable,
    names_of,
)

type Shapes = Mapping[str, tuple[int, ...]]
type Compiled = Callable[[Values], Floats]
type Read = tuple[str, Ints]
"""A variable, and the flat cells of it that each pass reads."""


@dataclass(frozen=True)
class Passes:
    """The values that the loop counters take, one element per pass."""

    data: Values
    counters: Values
    count: int = 1

    @classmethod
    def through(cls, loops: Loops, data: Values) -> Passes:
        passes = cls(data, {})
        for loop in loops:
            if not passes.count:
                break
            values, lengths = passes._sequence(loop.over)
            outer = {name: np.repeat(value, lengths) for name, value in passes.counters.items()}
            passes = cls(data, {**outer, loop.counter: values}, len(values))
        return passes

    def subset(self, chosen: Bools) -> Passes:
        counters = {name: value[chosen] for name, value in self.counters.items()}
        return Passes(self.data, counters, int(chosen.sum()))

    def by_length(self, ranges: list[Call]) -> Iterator[Passes]:
        """Split the passes so that each range has one length within each part."""
        if not self.count:
            return
        if not ranges:
            yield self
            return
        _, lengths = self._sequence(ranges[0])
        for length in np.unique(lengths):
            yield from self.subset(lengths == length).by_length(ranges[1:])

    def constant(self, expression: Expression) -> Floats:
        """The value of an expression that may read only data and counters."""
        return self.compile(expression, {}, [])({})

    def positions(self, variable: Variable, shape: tuple[int, ...]) -> list[Ints]:
        """For each axis, the zero-based positions that each pass selects."""
        indices = variable.indices or (None,) * len(shape)
        if len(indices) != len(shape):
            raise BugsError(f"{variable.name} takes {len(shape)} index(es), not {len(indices)}")
        return [
            np.tile(np.arange(size), (self.count, 1))
            if index is None
            else as_rows(self.constant(index)).astype(np.intp) - 1
            for index, size in zip(indices, shape, strict=True)
        ]

    def cells(self, variable: Variable, shape: tuple[int, ...]) -> Ints:
        """The flat cells that each pass selects. As in BUGS, axes of length 1 are dropped."""
        cells = np.zeros(self.count, dtype=np.intp)
        for position, size in zip(self.positions(variable, shape), shape, strict=True):
            if position.size and not 0 <= position.min() <= position.max() < size:
                worst = position.min() if position.min() < 0 else position.max()
                raise BugsError(
                    f"{show(variable)} is out of range: an index is {worst + 1}, where "
                    f"{variable.name} has 1 to {size}"
                )
            across = position.reshape(self.count, *(1,) * (cells.ndim - 1), -1)
            cells = cells[..., None] * size + across
        kept: tuple[int, ...] = cells.shape[1:]
        return cells.reshape(self.count, *(size for size in kept if size != 1))

    def compile(self, expression: Expression, shapes: Shapes, reads: list[Read]) -> Compiled:
        """A function from the variables in `shapes` to the expression's value in each pass.

        The cells that it reads are appended to `reads`.
        """
        if isinstance(expression, Number):
            return _fixed(np.broadcast_to(np.float64(expression.value), self.count))
        if isinstance(expression, Variable):
            return self._compile_variable(expression, shapes, reads)
        if expression.function == ":":
            return _fixed(self._sequence(expression)[0].reshape(self.count, -1))
        if expression.function not in FUNCTIONS:
            raise Unsupported(f"mhirt cannot evaluate {expression.function}()")
        function, reads_before = FUNCTIONS[expression.function], len(reads)
        arguments = [self.compile(part, shapes, reads) for part in expression.arguments]

        def call(values: Values) -> Floats:
            return function(*[argument(values) for argument in arguments])

        return call if len(reads) > reads_before else _fixed(call({}))

    def _compile_variable(self, variable: Variable, shapes: Shapes, reads: list[Read]) -> Compiled:
        name = variable.name
        if name in self.counters:
            return _fixed(self.counters[name])
        if name not in self.data and name not in shapes:
            raise Unsupported(f"mhirt needs to know the size or value of {name} in advance")
        if names_of(*variable.indices) - self.counters.keys() - self.data.keys():
            return self._compile_lookup(variable, shapes, reads)
        if name in self.data:
            return _fixed(self.data[name].take(self.cells(variable, self.data[name].shape)))
        cells = self.cells(variable, shapes[name])
        reads.append((name, cells))
        return lambda values: values[name].take(cells)

    def _compile_lookup(self, variable: Variable, shapes: Shapes, reads: list[Read]) -> Compiled:
        """A variable with an index that is known only at run time, such as a latent class."""
        name, known = variable.name, self.counters.keys() | self.data.keys()
        shape = self.data[name].shape if name in self.data else shapes[name]
        moving = {axis: i for axis, i in enumerate(variable.indices) if i and names_of(i) - known}

        def cells_with(filler: Expression | None) -> Ints:
            indices = (filler if axis in moving else i for axis, i in enumerate(variable.indices))
            return self.cells(replace(variable, indices=tuple(indices)), shape)

        first = cells_with(Number(1))
        indices = {axis: self.compile(index, shapes, reads) for axis, index in moving.items()}
        if name not in self.data:
            reads.append((name, cells_with(None)))

        def look_up(values: Values) -> Floats:
            cells = first.T
            for axis, index in indices.items():
                position = index(values).astype(np.intp) - 1
                if position.ndim > 1 or not 0 <= position.min() <= position.max() < shape[axis]:
                    raise Unsupported(f"mhirt cannot follow the index of {show(variable)}")
                cells = cells + position * np.prod(shape[axis + 1 :], dtype=np.intp)
            return (self.data if name in self.data else values)[name].take(cells.T)

        return look_up

    def _sequence(self, expression: Expression) -> tuple[Floats, Ints]:
        """Every pass's elements end to end, and how many each pass has."""
        if not (isinstance(expression, Call) and expression.function == ":"):
            rows = as_rows(self.constant(expression))
            return rows.ravel(), np.full(self.count, rows.shape[1])
        first, last = map(self.constant, expression.arguments)
        lengths = np.maximum(last - first + 1, 0).astype(np.intp)
        offsets = first - (lengths.cumsum() - lengths)
        return np.arange(lengths.sum()) + np.repeat(offsets, lengths), lengths


def _fixed(value: Floats) -> Compiled:
    return lambda _: value
