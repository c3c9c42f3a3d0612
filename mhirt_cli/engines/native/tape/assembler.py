"""From graph nodes to the machine's instructions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.engines.native.tape.derivatives import Factor, gradient
from mhirt_cli.engines.native.tape.graph import Graph, Node, Run, ancestors
from mhirt_cli.engines.native.tape.machine import TILE, Machine, Op, with_interpreter
from mhirt_cli.engines.native.tape.streams import Streams

_LINE = 8
"""Numbers in a cache line, which is also the widest vector."""
_REGISTER = TILE + _LINE
_FEWEST_LANES = 5
_BY_LANE = {Op.SUM: Op.ADD_TO, Op.FILL: Op.STORE}


@dataclass(frozen=True, eq=False)
class Output:
    op: Op
    node: Node
    target: int | Ints
    """An address, or one for each lane."""
    run: Run | None = None
    block: int = -1


class Assembler:
    """Memory holds the state, its gradient, the results by block, and then all that is scratch."""

    def __init__(self, graph: Graph, state_size: int, most_blocks: int) -> None:
        self._graph, self._state_size, self._size = graph, state_size, 0
        self._reserve(state_size)
        self._gradient = self._reserve(state_size)
        # One block more takes the lanes that belong to none.
        self._width = most_blocks + 1
        self._density, self._product, self._likelihood = (self._reserve(self._width) for _ in "123")
        self._code: list[tuple[int, ...]] = []
        self._phases: list[tuple[int, int, int, int]] = []
        self._programs: list[tuple[int, ...]] = []
        self._streams, self._small_size = Streams(), 0
        self._small = [np.zeros(0, np.int8)]
        self._constants: dict[int, float | Floats] = {}
        self._address: dict[Node, int] = {}
        self._loads: dict[Node, int] = {}
        self._registers: list[int] = []

    def density(
        self,
        factors: Iterable[Factor],
        block_of: Ints,
        derivatives: bool = False,
        also: Iterable[Output] = (),
    ) -> int:
        """A program for the log density by block. `block_of` has one, or -1, for each address."""
        count, outputs, touched = max(int(block_of.max()) + 1, 1), list(also), []
        for factor in factors:
            blocks = blocks_of(factor, block_of)
            if blocks.max() >= 0:
                touched.append(factor)
                outputs.append(self._added(factor, np.where(blocks < 0, count, blocks)))
        if derivatives and touched:
            return self.gradient(touched, block_of, outputs, count)
        return self.program(outputs, count)

    def gradient(
        self, factors: list[Factor], block_of: Ints, also: Iterable[Output] = (), blocks: int = 1
    ) -> int:
        """A program for the log density's gradient in the cells that have a block."""
        found = gradient(factors, lambda cell: bool(np.max(block_of[cell.address]) >= 0))
        outputs = [
            Output(Op.ADD_TO if cell.run else Op.SUM, node, self._gradient + cell.address, cell.run)
            for cell, node in found.items()
        ]
        own = self._gradient + np.flatnonzero(block_of >= 0)
        return self.program([*also, *outputs], blocks, (own[0], own[-1] + 1))

    def storing(self, values: Iterable[tuple[Node, Ints, Run | None]]) -> list[Output]:
        return [
            Output(Op.STORE if run else Op.FILL, n, to if run else int(to[0]), run)
            for n, to, run in values
        ]

    def program(
        self, outputs: list[Output], blocks: int = 1, cleared: tuple[int, int] = (0, 0)
    ) -> int:
        outputs = [self._prepared(output) for output in outputs]
        factors = {o: self._graph.factored(o.node) for o in outputs if o.op == Op.ADD_TO}
        roots = [node for o in outputs for node in factors.get(o, (o.node,))]
        nodes = ancestors(roots)
        sums = [node for node in nodes if node.op is not None and node.op >= Op.SUM]
        first_sum, first_phase = self._reserve(len(sums)), len(self._phases)
        self._address |= {node: first_sum + k for k, node in enumerate(sums)}

        early, late = [], dict.fromkeys(sums)
        by_run: dict[Run | None, list[Node | Output]] = {}
        for node in nodes:
            if node in late or node.run:
                by_run.setdefault(node.run or node.arguments[0].run, []).append(node)
            elif any(argument in late for argument in node.arguments):
                late[node] = None
            elif node.op is not None:
                early.append(node)
        for output in (output for output in outputs if output.run):
            by_run.setdefault(output.run, []).append(output)
        owners = {output.run: output.block for output in outputs if output.block >= 0}
        self._emit_numbers(early, [])
        for run, work in by_run.items():
            first = len(self._code)
            self._emit(work, factors)
            self._phases.append(
                (first, len(self._code), run.lanes if run else 1, owners.get(run, -1))
            )
        self._emit_numbers(
            list(late)[len(sums) :], [output for output in outputs if not output.run]
        )
        phases = (first_phase, len(self._phases))
        self._programs.append((*phases, blocks, *cleared, first_sum, first_sum + len(sums)))
        return len(self._programs) - 1

    def machine(self) -> Machine:
        """One with fresh memory. Its other arrays are never written, so chains can share them."""
        self._small = [np.concatenate(self._small)] if len(self._small) > 1 else self._small
        raw = np.zeros(self._size + 2 * _LINE)
        memory = raw[-raw.ctypes.data // 8 % _LINE :]
        for address, value in self._constants.items():
            memory[address : address + np.size(value)] = value
        tiles, segments, scattered = self._streams.tables()
        machine = Machine(
            memory=memory,
            code=np.array(self._code, dtype=np.intp),
            phases=np.array(self._phases, dtype=np.intp),
            programs=np.array(self._programs, dtype=np.intp),
            tiles=tiles,
            segments=segments,
            scattered=scattered,
            small_data=self._small[0],
            gradient=memory[self._gradient :][: self._state_size],
            density=memory[self._density :][: self._width],
            likelihood=memory[self._likelihood :][: self._width],
            product=memory[self._product :][: self._width],
            product_to_likelihood=self._likelihood - self._product,
            resting=np.zeros(self._width + 1, dtype=bool),
        )
        return with_interpreter(machine)

    def _added(self, factor: Factor, blocks: Ints) -> Output:
        """A factor's way into its blocks' densities."""
        if (blocks == blocks.flat[0]).all():
            if factor.of_responses:
                address = self._likelihood + int(blocks.flat[0])
                return Output(Op.LOG_PRODUCT, factor.node, address, factor.run, int(blocks.flat[0]))
            node = self._graph.total(factor.node, factor.run) if factor.run else factor.node
            return Output(Op.SUM, node, self._density + int(blocks.flat[0]))
        if factor.of_responses:
            return Output(Op.MULTIPLY_TO, factor.node, self._product + blocks, factor.run)
        return Output(Op.ADD_TO, factor.node, self._density + blocks, factor.run)

    def _prepared(self, output: Output) -> Output:
        return (
            replace(output, node=self._graph.spread(output.node, output.run))
            if output.run
            else output
        )

    def _emit_numbers(self, nodes: list[Node], outputs: list[Output]) -> None:
        """Like operations that do not wait for each other, such as one for each item, become the
        lanes of a single instruction."""
        depth: dict[Node, int] = {}
        groups: dict[tuple[float, Op | None], list[Node | Output]] = {}
        for node in nodes:
            depth[node] = 1 + max(depth.get(argument, 0) for argument in node.arguments)
            kind = Op.FUSED if node.op in (Op.AFFINE, Op.AXPY) else node.op
            groups.setdefault((depth[node], kind), []).append(node)
        for output in outputs:
            groups.setdefault((np.inf, output.op), []).append(output)
        for (_, op), group in sorted(groups.items()):
            for tasks in batched(group, TILE):
                first, together = len(self._code), len(tasks) >= _FEWEST_LANES
                if together and op is not None:
                    self._emit_side_by_side(op, tasks)
                else:
                    self._emit(list(tasks), {})
                self._phases.append((first, len(self._code), len(tasks) if together else 1, -1))

    def _emit_side_by_side(self, op: Op, tasks: tuple[Node | Output, ...]) -> None:
        operands = [task.arguments if isinstance(task, Node) else (task.node,) for task in tasks]
        while len(self._registers) < 3:
            self._registers.append(self._reserve(_REGISTER))
        for register, column in zip(self._registers, zip(*operands, strict=True), strict=False):
            addresses = np.array([self._where(node) for node in column])
            self._code.append((Op.LOAD, register, 0, self._streams.add(addresses), 0))
        if targets := [task.target for task in tasks if isinstance(task, Output)]:
            stream, one = self._streams.add(np.array(targets)), self._where(self._graph.one)
            self._code.append((_BY_LANE[op], 0, self._registers[0], stream, one))
            return
        first = self._reserve(len(tasks) + _LINE)
        self._address |= {task: first + k for k, task in enumerate(tasks) if isinstance(task, Node)}
        self._code.append((op, first, *self._registers[:3]))

    def _emit(self, work: list[Node | Output], factors: Mapping[Output, tuple[Node, Node]]) -> None:
        def reads(task: Node | Output) -> tuple[Node, ...]:
            return task.arguments if isinstance(task, Node) else factors.get(task, (task.node,))

        last_read = {node: k for k, task in enumerate(work) for node in reads(task)}
        free = self._registers[::-1]
        for k, task in enumerate(work):
            a, b, c = (*map(self._where, reads(task)), 0, 0, 0)[:3]
            if isinstance(task, Output):
                if isinstance(task.target, int):
                    self._code.append((task.op, task.target, a, 0, 0))
                else:
                    self._code.append((task.op, 0, a, self._streams.add(task.target), b))
            else:
                if task.run:
                    if not free:
                        self._registers.append(self._reserve(_REGISTER))
                    self._address[task] = free.pop() if free else self._registers[-1]
                op, b = (task.op, b) if task.op is not None else self._loading(task)
                self._code.append((op, self._where(task), a, b, c))
            # Only now, since a loop that writes over its input would not be vectorised.
            done = dict.fromkeys(n for n in reads(task) if n.run and last_read[n] == k)
            free += [self._address[node] for node in done]

    def _where(self, node: Node) -> int:
        if node not in self._address:
            self._address[node] = self._reserve(1, 1) if node.address is None else node.address
            if node.constant:
                self._constants[self._address[node]] = node.value
        return self._address[node]

    def _loading(self, node: Node) -> tuple[Op, int]:
        small = node.constant and node.value.dtype == np.int8
        if node not in self._loads:
            if not node.constant:
                addresses = node.address
            elif small:
                addresses = self._small_size + np.arange(len(node.value))
                self._small.append(node.value)
                self._small_size += len(node.value)
            else:
                addresses = self._reserve(len(node.value)) + np.arange(len(node.value))
                self._constants[int(addresses[0])] = node.value
            self._loads[node] = self._streams.add(addresses)
        return Op.LOAD_BYTES if small else Op.LOAD, self._loads[node]

    def _reserve(self, size: int, alignment: int = _LINE) -> int:
        start = self._size + -self._size % alignment
        self._size = start + size
        return start


def blocks_of(factor: Factor, block_of: Ints) -> Ints:
    """The block that each lane, or the whole factor, depends on; -1 for none."""
    blocks = np.array(-1)
    for cell in factor.cells:
        blocks = np.maximum(blocks, block_of[cell.address])
    return blocks
