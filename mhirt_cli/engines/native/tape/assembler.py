"""From graph nodes to the machine's programs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.engines.native.tape.derivatives import Factor, gradient
from mhirt_cli.engines.native.tape.functions import log
from mhirt_cli.engines.native.tape.graph import Graph, Node, Run, ancestors
from mhirt_cli.engines.native.tape.linking import address_of
from mhirt_cli.engines.native.tape.machine import Machine
from mhirt_cli.engines.native.tape.ops import Instruction, Loop, Op
from mhirt_cli.engines.native.tape.streams import WIDTH, Pile, stretches


@dataclass(frozen=True, eq=False)
class Output:
    op: Op
    node: Node
    target: int | Ints
    """An address, or one for each lane."""
    run: Run | None = None


class Assembler:
    """Memory holds the state, its gradient, the results by block, and then all that is scratch."""

    def __init__(self, graph: Graph, state_size: int, most_blocks: int) -> None:
        self._graph, self._state_size, self._size = graph, state_size, 0
        self.reserve(state_size)
        self._gradient = self.reserve(state_size)
        # One block more takes the lanes that belong to none.
        self._width = most_blocks + 1
        self._density, self._product, self._likelihood = (self.reserve(self._width) for _ in "123")
        self._phases: list[tuple[int, int, int, int]] = []
        self._programs: list[tuple[int, ...]] = []
        self._tables, self._listed, self._small = Pile(np.intp), Pile(np.uint32), Pile(np.int8)
        self._constants: dict[int, float | Floats] = {}
        self._address: dict[Node, int] = {}

    def density(
        self,
        factors: Iterable[Factor],
        block_of: Ints,
        gradient_of: Iterable[Factor] = (),
        also: Iterable[Output] = (),
    ) -> int:
        """A program for the log density by block, and for some factors' gradient in the cells that
        have a block. `block_of` has one, or -1, for each address."""
        count, outputs, steering = max(int(block_of.max()) + 1, 1), list(also), []
        for factor in factors:
            if (blocks := blocks_of(factor, block_of)).max() >= 0:
                outputs.append(self._added(factor, np.where(blocks < 0, count, blocks)))
        for factor in gradient_of:
            if (blocks := blocks_of(factor, block_of)).max() >= 0:
                steering.append((factor, blocks))
        if not steering:
            return self.program(outputs, count)
        found = gradient([f for f, _ in steering], lambda c: bool(_at(block_of, c).max() >= 0))
        for cell, node in found.items():
            outputs.append(Output(Op.ADD_TO, node, self._gradient + cell.address, cell.run))
        own = self._gradient + np.flatnonzero(block_of >= 0)
        owners = {f.run: int(b.max()) for f, b in steering if f.of_responses and b.min() == b.max()}
        return self.program(outputs, count, (own[0], own[-1] + 1), owners)

    def storing(self, values: Iterable[tuple[Node, Ints, Run | None]]) -> list[Output]:
        return [Output(Op.STORE, n, to if run else int(to[0]), run) for n, to, run in values]

    def program(
        self,
        outputs: list[Output],
        blocks: int = 1,
        cleared: tuple[int, int] = (0, 0),
        owners: Mapping[Run | None, int] = {},
    ) -> int:
        """`owners` has the runs that are about one block only."""
        first, graph, run, own = len(self._phases), self._graph, Run(blocks), np.arange(blocks)
        self._schedule(outputs, owners)
        if any(output.op == Op.MULTIPLY_TO for output in outputs):
            logs = log(graph.cell(self._product + own, run))
            self._schedule([Output(Op.ADD_TO, logs, self._likelihood + own, run)])
        if any(output.op in (Op.MULTIPLY_TO, Op.LOG_PRODUCT) for output in outputs):
            likelihood = graph.cell(self._likelihood + own, run)
            self._schedule([Output(Op.ADD_TO, likelihood, self._density + own, run)])
        self._programs.append((first, len(self._phases), blocks, *cleared))
        return len(self._programs) - 1

    def machine(self) -> Machine:
        """One with fresh memory. Its other arrays are never written, so chains can share them."""
        raw = np.zeros(self._size + 2 * WIDTH)
        memory = raw[-raw.ctypes.data // 8 % WIDTH :]
        for address, value in self._constants.items():
            memory[address : address + np.size(value)] = value
        return Machine(
            memory=memory,
            phases=np.array(self._phases, dtype=np.intp).reshape(-1, 4),
            programs=np.array(self._programs, dtype=np.intp),
            tables=self._tables.whole(),
            listed=self._listed.whole(),
            small_data=self._small.whole(),
            gradient=memory[self._gradient :][: self._state_size],
            density=memory[self._density :][: self._width],
            likelihood=memory[self._likelihood :][: self._width],
            product=memory[self._product :][: self._width],
            product_to_likelihood=self._likelihood - self._product,
            resting=np.zeros(self._width + 1, dtype=bool),
        )

    def _added(self, factor: Factor, blocks: Ints) -> Output:
        """A factor's way into its blocks' densities."""
        if (blocks == blocks.flat[0]).all():
            if factor.of_responses:
                address = self._likelihood + int(blocks.flat[0])
                return Output(Op.LOG_PRODUCT, factor.node, address, factor.run)
            node = self._graph.total(factor.node, factor.run) if factor.run else factor.node
            return Output(Op.ADD_TO, node, self._density + int(blocks.flat[0]))
        if factor.of_responses:
            return Output(Op.MULTIPLY_TO, factor.node, self._product + blocks, factor.run)
        return Output(Op.ADD_TO, factor.node, self._density + blocks, factor.run)

    def _schedule(self, outputs: list[Output], owners: Mapping[Run | None, int] = {}) -> None:
        """First the single numbers, then a loop for each run, then what follows from their sums."""
        early: list[Node] = []
        sums: set[Node] = set()
        late: dict[Node, None] = {}
        by_run: dict[Run | None, list[Node | Output]] = {}
        for node in ancestors(output.node for output in outputs):
            if node.run or node.op in (Op.SUM, Op.DOT):
                by_run.setdefault(node.run or node.arguments[0].run, []).append(node)
                sums.update([] if node.run else [node])
            elif any(argument in late or argument in sums for argument in node.arguments):
                late[node] = None
            elif node.op is not None:
                early.append(node)
        for output in (output for output in outputs if output.run):
            by_run.setdefault(output.run, []).append(output)
        self._emit_numbers(early, [])
        for run, work in by_run.items():
            self._emit_run(work, run.lanes if run else 1, owners.get(run, -1))
        self._emit_numbers(list(late), [output for output in outputs if not output.run])

    def _emit_numbers(self, nodes: list[Node], outputs: list[Output]) -> None:
        """Like operations that do not wait for each other, such as one for each item, are the
        stretches of a single loop, one lane long."""
        depth: dict[Node, int] = {}
        groups: dict[tuple[float, Op], list[list[int]]] = {}
        for node in nodes:
            assert node.op is not None
            depth[node] = 1 + max(depth.get(argument, 0) for argument in node.arguments)
            row = [1, *map(self._where, (*node.arguments, node))]
            groups.setdefault(
                (depth[node], Op.AXPY if node.op == Op.AFFINE else node.op), []
            ).append(row)
        for output in outputs:
            row = [1, self._where(output.node), int(output.target)]
            groups.setdefault((np.inf, output.op), []).append(row)
        for (_, op), rows in sorted(groups.items()):
            count = len(rows[0]) - 2
            steps = [Instruction(Op.LOAD)] * count + [Instruction(op, tuple(range(count)))]
            steps += [Instruction(Op.STORE, (count,))] * (op < Op.STORE)
            self._add_phase(Loop(tuple(steps), 1), [], np.array(rows), -1)

    def _emit_run(self, work: list[Node | Output], lanes: int, block: int) -> None:
        steps: list[Instruction] = []
        place: dict[Node | Output, int] = {}
        numbers: list[int] = []
        streams: dict[int, Ints] = {}

        def add(
            task: Node | Output, op: Op, operands: Iterable[Node], at: int | Ints | None
        ) -> None:
            operands = list(operands)
            for number in operands:
                if number not in place:
                    add(number, Op.NUMBER, (), self._where(number))
            place[task] = len(steps)
            steps.append(Instruction(op, tuple(place[operand] for operand in operands)))
            if isinstance(at, np.ndarray):
                streams[place[task]] = at
            elif at is not None:
                numbers.append(at)

        for task in work:
            if isinstance(task, Output):
                add(task, task.op, [task.node], task.target)
            elif task.op is not None:
                add(task, task.op, task.arguments, None if task.run else self._where(task))
            elif task.constant:
                op = Op.LOAD_BYTES if task.value.dtype == np.int8 else Op.LOAD
                add(task, op, (), self._where(task) + np.arange(lanes))
            else:
                add(task, Op.LOAD, (), task.address)
        rows, listed = stretches(list(streams.values()), lanes, self._listed)
        for k, own in zip(streams, listed, strict=True):
            steps[k] = steps[k]._replace(listed=own)
        self._add_phase(Loop(tuple(steps), WIDTH), numbers, rows, block)

    def _add_phase(self, loop: Loop, numbers: list[int], rows: Ints, block: int) -> None:
        start = self._tables.add(np.append(np.array(numbers, dtype=np.intp), rows))
        self._phases.append((address_of(loop), start, len(rows), block))

    def _where(self, node: Node) -> int:
        """The address of a single number, or of the first lane of data."""
        if node.address is not None:
            return node.address
        if node not in self._address:
            if node.run and node.value.dtype == np.int8:
                self._address[node] = self._small.add(node.value)
            else:
                self._address[node] = self.reserve(np.size(node.value), 1)
                if node.constant:
                    self._constants[self._address[node]] = node.value
        return self._address[node]

    def reserve(self, size: int, alignment: int = WIDTH) -> int:
        start = self._size + -self._size % alignment
        self._size = start + size
        return start


def blocks_of(factor: Factor, block_of: Ints) -> Ints:
    """The block that each lane, or the whole factor, depends on; -1 for none."""
    blocks = np.array(-1)
    for cell in factor.cells:
        blocks = np.maximum(blocks, _at(block_of, cell))
    return blocks


def _at(block_of: Ints, cell: Node) -> Ints:
    """Cells beyond the state belong to no block."""
    return block_of[cell.address] if np.min(cell.address) < len(block_of) else np.array(-1)
