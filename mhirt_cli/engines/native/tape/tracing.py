"""From the evaluator's compiled relations to graph nodes, with all that is computed inlined."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from mhirt_cli.arrays import Ints
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.steps import Step, blaming, operands_of
from mhirt_cli.bugs.syntax import Call, Draw, Expression, Unsupported, Variable, names_of
from mhirt_cli.engines.native.tape.functions import FUNCTIONS, Nodes, as_nodes, where
from mhirt_cli.engines.native.tape.graph import Graph, Node, Run, digest

type Traced = Callable[[Ints, Run | None], Nodes]
"""An expression's value in some passes of its relation, which are the lanes of a run."""


class Tracer:
    def __init__(self, program: Program, graph: Graph, leaves: Mapping[str, Ints]) -> None:
        """`leaves` gives the addresses of the variables that the sampler keeps; -1 for a cell
        that is to be computed."""
        self._program, self._graph, self._leaves = program, graph, leaves
        self._traced: dict[int, list[Traced]] = {}
        self._values: dict[object, list[Nodes]] = {}
        self._owners = cache(self._find_owners)

    def operands(self, step: Step, rows: Ints, run: Run | None) -> list[Nodes]:
        if len(rows) > 1 and (rows == rows[0]).all():
            rows, run = rows[:1], None
        key = (id(step), run if len(rows) > 1 else None, digest(rows))
        if key not in self._values:
            if step.obstacle:
                raise Unsupported(step.obstacle)
            if id(step) not in self._traced:
                with blaming(step.relation):
                    parts = [self._trace(part, step) for part in operands_of(step.relation)]
                self._traced[id(step)] = parts
            self._values[key] = [traced(rows, run) for traced in self._traced[id(step)]]
        return self._values[key]

    def value(self, name: str, cells: Ints, run: Run | None) -> Node:
        """One cell of a variable in each lane."""
        if name in self._leaves and (addresses := self._leaves[name].take(cells)).min() >= 0:
            return self._graph.cell(addresses, run)
        steps, step_of, place_of = self._owners(name)
        width = max(step.cells[0].size for step in steps)
        owner, (rows, column) = step_of[cells], np.divmod(place_of[cells], width)
        kinds, result = owner * width + column, None
        # Lanes may be defined by different relations, as a testlet's effect and its absence are.
        for kind in kinds[:1] if (kinds == kinds[0]).all() else np.unique(kinds):
            own, step = kinds == kind, steps[kind // width]
            if isinstance(step.relation, Draw):
                if name not in self._leaves:
                    with blaming(step.relation):
                        raise Unsupported(f"it integrates {name} out, so items cannot read it")
                node = self.value(name, np.where(own, cells, cells[own][0]), run)
            else:
                (nodes,) = self.operands(step, np.where(own, rows, rows[own][0]), run)
                node = nodes.flat[kind % width]
            mask = self._graph.data(own.astype(float), run)
            result = node if result is None else where(mask, node, result)
        assert result is not None
        return result

    def _find_owners(self, name: str) -> tuple[list[Step], Ints, Ints]:
        """The steps that define a variable; and for each cell, its step and its place there."""
        steps = self._program.steps_of(name)
        width = max(step.cells[0].size for step in steps)
        step_of, place_of = np.zeros((2, int(np.prod(self._program.shapes[name]))), dtype=np.intp)
        for number, step in enumerate(steps):
            cells = step.cells.reshape(len(step.cells), -1)
            step_of[cells] = number
            place_of[cells] = np.arange(len(cells))[:, None] * width + np.arange(cells.shape[1])
        return steps, step_of, place_of

    def _trace(self, expression: Expression, step: Step) -> Traced:
        passes, graph = step.passes, self._graph
        known = passes.counters.keys() | passes.data.keys()
        if names_of(expression) <= known:
            return _by_element(passes.constant(expression), graph.data)
        if isinstance(expression, Variable):
            if not names_of(*expression.indices) <= known:
                raise Unsupported("it needs every index to be data")
            name = expression.name
            cells = passes.cells(expression, self._program.shapes[name])
            return _by_element(cells, lambda lanes, run: self.value(name, lanes, run))
        assert isinstance(expression, Call)
        if not (function := FUNCTIONS.get(expression.function)):
            raise Unsupported(f"it has no {expression.function}() of an unknown")
        arguments = [self._trace(argument, step) for argument in expression.arguments]

        def call(rows: Ints, run: Run | None) -> Nodes:
            result = function(*(argument(rows, run) for argument in arguments))
            return as_nodes(result).reshape(()) if isinstance(result, Node) else result

        return call


def _by_element(table: Any, make: Callable[[Any, Run | None], Node]) -> Traced:
    """`table` has a row for each pass."""

    def traced(rows: Ints, run: Run | None) -> Nodes:
        columns = table[rows].reshape(len(rows), -1).T
        return as_nodes(*(make(column, run) for column in columns)).reshape(table.shape[1:])

    return traced
