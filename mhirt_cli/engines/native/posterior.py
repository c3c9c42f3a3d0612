"""A model's text as factors on a tape: one for each item's responses, and one for each prior."""

from collections.abc import Iterator

import numpy as np

from mhirt_cli.arrays import Ints
from mhirt_cli.bugs.distributions import CATEGORICAL, DISCRETE
from mhirt_cli.bugs.steps import Step, about, blaming
from mhirt_cli.bugs.syntax import Draw, Unsupported
from mhirt_cli.engines.native.layout import Layout
from mhirt_cli.engines.native.tape.densities import chance, log_density, support
from mhirt_cli.engines.native.tape.derivatives import Factor
from mhirt_cli.engines.native.tape.functions import Nodes, as_nodes, log
from mhirt_cli.engines.native.tape.graph import Graph, Node, Run
from mhirt_cli.engines.native.tape.tracing import Tracer
from mhirt_cli.model.build import Model
from mhirt_cli.model.structure.paths import Table


class Posterior:
    def __init__(self, model: Model, layout: Layout) -> None:
        self._model, self._layout, self.graph = model, layout, Graph()
        self._known_runs: dict[int, list[tuple[Ints, Run | None]]] = {}
        self.leaves = layout.leaves()
        self._tracer = Tracer(model.program, self.graph, self.leaves)
        program, usual = model.program, model.structure.variables
        self.own = [name for name in program.unknowns if name not in usual]
        self.within = [name for name in program.unknowns if name in ("loading", "alone", "partial")]
        """What the traits' covariance within clusters is made from."""
        self.bounds = np.repeat([[-np.inf], [np.inf]], layout.size, axis=1)
        """By address: the lower and the upper bound that a prior fixes."""
        self.binary: dict[Factor, Ints] = {}
        """The prior of each column of persons' variables that are 0 or 1, and its addresses."""
        self.item_factors = list(self._factors([*program.observed, *self.own]))
        self.within_factors = list(self._factors(self.within))
        self.lambda_factors = list(self._factors(model.present("lambda")))

    def cells(self, names: list[str]) -> Ints:
        """The addresses of these variables' random cells."""
        cells = np.concatenate([np.zeros(0, np.intp), *(self.leaves[n].ravel() for n in names)])
        return cells[cells >= 0]

    def person_of(self) -> Ints:
        """By address, for the traits and the binary variables; or else -1."""
        rows = np.vstack([self._layout.arrays["theta"], *self.binary.values()])
        return self._layout.marked(rows, np.arange(rows.shape[1]))

    def covariance(self) -> Iterator[tuple[Node, Ints, None]]:
        """Of all the traits, with each entry's address."""
        paths = self._model.structure.paths
        table = paths.covariances(self._entries("loading"), self._entries("cor"))
        return self._stored(table, "covariance")

    def directions(self) -> Iterator[tuple[Node, Ints, None]]:
        structure = self._model.structure
        table = np.array(structure.paths.reach(self._entries("loading")), dtype=object)
        table = table[:, : structure.trait_count]
        for level in (level for level in structure.levels if level.covariance == "factor"):
            rows = self._entries(f"lambda{level.suffix}")[:, None] * table[level.traits]
            terms = [rows[level.term_of_row == s].sum(axis=0) for s in range(len(level.terms))]
            table = np.vstack([table, terms])
        return self._stored(table.tolist(), "directions")

    def _entries(self, name: str) -> Nodes:
        shape = self._model.program.shapes[name] if self._model.has(name) else (0,)
        cells = np.arange(np.prod(shape))[:, None]
        return as_nodes(*(self._tracer.value(name, cell, None) for cell in cells)).reshape(shape)

    def _stored(self, table: Table, array: str) -> Iterator[tuple[Node, Ints, None]]:
        for (i, j), address in np.ndenumerate(self._layout.arrays[array]):
            yield self.graph.wrap(table[i][j]), np.array([address]), None

    def reported(self) -> Iterator[tuple[Node, Ints, Run | None]]:
        """The recorded cells that are computed from the unknowns, with their addresses."""
        for name in self._layout.computed():
            for step in self._model.program.steps_of(name):
                if not isinstance(step.relation, Draw):
                    for rows, run in self._runs(step):
                        for cells in step.cells[rows].reshape(len(rows), -1).T:
                            addresses = self._layout.addresses[name].take(cells)
                            yield self._tracer.value(name, cells, run), addresses, run

    def category_chances(self) -> Iterator[tuple[Ints, Run, list[Node]]]:
        """For each run of responses: their numbers, and the chance of each of their categories."""
        responses = self._model.responses
        for block in self._model.blocks:
            numbers = block.rows(responses)
            for step in self._model.program.steps_of(block.outcome):
                assert isinstance(step.relation, Draw)
                law = step.relation.distribution.function
                for rows, run in self._runs(step):
                    own, arguments = (
                        numbers[step.cells[rows]],
                        self._tracer.operands(step, rows, run),
                    )
                    codes = np.arange(responses.categories_of_item[responses.item[own[0]]])
                    ys = map(self.graph.wrap, codes + CATEGORICAL[law].lowest)
                    yield own, run or Run(1), [chance(law, y, arguments[:-2]) for y in ys]

    def _factors(self, names: list[str]) -> Iterator[Factor]:
        model = self._model
        for step in (step for name in names for step in model.program.steps_of(name)):
            if not isinstance(step.relation, Draw):
                continue
            law, data = step.relation.distribution.function, model.evaluator.data.get(step.name)
            for rows, run in self._runs(step):
                *arguments, lower, upper = self._tracer.operands(step, rows, run)
                cells = step.cells[rows]
                if cells.ndim > 1:
                    raise Unsupported(about(step.relation, f"it has no {law}"))
                if data is None:
                    x = self._tracer.value(step.name, cells, run)
                    if law in DISCRETE:
                        yield self._binary_prior(step, x, arguments[0])
                        continue
                else:
                    x = self.graph.data(data.take(cells), run)
                with blaming(step.relation):
                    if law not in CATEGORICAL:
                        node = log_density(law, x, arguments, lower.item(), upper.item())
                        if x.address is not None:
                            found = support(law, arguments, lower.item(), upper.item())
                            self.bounds[0, x.address], self.bounds[1, x.address] = found
                    elif step.name in model.evaluator.outcomes:
                        yield Factor(chance(law, x, arguments), run, of_responses=True)
                        continue
                    else:
                        node = log(chance(law, x, arguments))
                yield Factor(node, run)

    def _binary_prior(self, step: Step, x: Node, chances: Nodes) -> Factor:
        everyone = x.run and x.run.lanes == len(self._layout.rank)
        if not (everyone and step.name in self._model.binary_of_persons):
            problem = f"{step.name} is discrete, and not a dbern of every person"
            raise Unsupported(about(step.relation, problem))
        p = chances.item()
        self.binary[factor := Factor(log(x * p + (1 - x) * (1 - p)), x.run)] = x.address
        return factor

    def _runs(self, step: Step) -> list[tuple[Ints, Run | None]]:
        if id(step) not in self._known_runs:
            self._known_runs[id(step)] = list(self._find_runs(step))
        return self._known_runs[id(step)]

    def _find_runs(self, step: Step) -> Iterator[tuple[Ints, Run | None]]:
        """A step's passes: side by side across persons, in memory's order; or else one by one."""
        model, rank, responses = self._model, self._layout.rank, self._model.responses
        axes, shape = self._layout.axes(step.name), model.program.shapes[step.name]
        first = step.cells.reshape(len(step.cells), -1)[:, 0]
        place = np.unravel_index(first, shape) if shape else ()
        kinds = [axis.kind for axis in axes]
        if "response" in kinds:
            along = kinds.index("response")
            rows = (axes[along].block or model.blocks[0]).rows(responses)[place[along]]
            person, group = responses.person[rows], responses.item[rows]
        elif "person" in kinds:
            along = kinds.index("person")
            person, group = place[along], np.zeros_like(first)
        else:
            yield from ((np.array([row]), None) for row in range(len(first)))
            return
        for k, size in enumerate(shape):
            group = group if k == along else group * size + place[k]
        order = np.argsort(group * len(rank) + rank[person], kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
            yield rows, Run(len(rows))
