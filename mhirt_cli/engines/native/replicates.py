"""Replicated responses from the tape, for the predictive checks."""

import numpy as np

from mhirt_cli.arrays import Ints, Values
from mhirt_cli.engines.native.layout import Layout
from mhirt_cli.engines.native.posterior import Posterior
from mhirt_cli.engines.native.reference import by_reference
from mhirt_cli.engines.native.sweep import run_program
from mhirt_cli.engines.native.tape.assembler import Assembler, Output
from mhirt_cli.engines.native.tape.functions import less
from mhirt_cli.engines.native.tape.ops import Op
from mhirt_cli.model.build import Model


class Replicator:
    def __init__(self, model: Model, layout: Layout, posterior: Posterior) -> None:
        self._layout, graph = layout, posterior.graph
        self._names = list(model.program.unknowns)
        self._faults, outputs = layout.size, []
        self._scores = np.empty(len(model.responses), dtype=np.intp)
        end = self._faults + 1
        for responses, run, chances in posterior.category_chances():
            self._scores[responses] = cells = end + np.arange(run.lanes)
            uniform = graph.cell(cells, run)
            below, score, end = graph.zero, graph.zero, end + run.lanes
            for chance in chances[:-1]:
                below += chance
                score += less(below, uniform)
            outputs.append(Output(Op.STORE, score, cells + len(self._scores), run))
            # Counts the chances that are negative or not numbers, or that fall short of 1.
            valid = sum((less(graph.wrap(-1e-12), chance) for chance in chances), graph.zero)
            valid += less(graph.wrap(1 - 1e-9), below + chances[-1])
            outputs.append(
                Output(Op.ADD_TO, graph.total(len(chances) + 1 - valid, run), self._faults)
            )
        assembler = Assembler(graph, end + len(self._scores), 1)
        self._program = assembler.program(outputs, cleared=(layout.size, self._faults + 1))
        self._machine = by_reference(assembler.machine())
        self._uniforms = self._machine.memory[self._faults + 1 : end]
        self._scores += len(self._scores)

    def __call__(self, values: Values, rng: np.random.Generator) -> Ints | None:
        """Each response's score, or None if some chances are not probabilities."""
        memory = self._machine.memory
        for name in values.keys() & self._names:
            memory[self._layout.addresses[name]] = values[name]
        rng.random(out=self._uniforms)
        run_program(self._machine, self._program)
        return None if memory[self._faults] else memory.take(self._scores).astype(np.intp)
