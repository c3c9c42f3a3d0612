"""Expressions as a graph of the machine's operations, simplified as they are built.

A node is one number, or one number for each lane of a run. Equal expressions are one node, and
whatever does not vary over a run's lanes stays a single number, computed once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
from scipy import special

from mhirt_cli.arrays import Ints
from mhirt_cli.engines.native.tape.ops import Op

type Operand = Node | float

_FOLDS: dict[Op, Callable[..., Any]] = {
    Op.AFFINE: lambda a, b, c: a * b + c,
    Op.AXPY: lambda a, b, c: a * b + c,
    Op.MULTIPLY: np.multiply,
    Op.DIVIDE: np.divide,
    Op.RECIPROCAL: np.reciprocal,
    Op.EXP: np.exp,
    Op.LOG: np.log,
    Op.SQRT: np.sqrt,
    Op.SIGMOID: special.expit,
    Op.PHI: special.ndtr,
    Op.LOG_GAMMA: special.gammaln,
    Op.BETA_CDF: lambda x, a, b: special.betainc(a, b, np.clip(x, 0, 1)),
    Op.LESS: np.less,
    Op.EQUAL: np.equal,
    Op.MAXIMUM: np.maximum,
    Op.WHERE: np.where,
    Op.SUM: np.sum,
}


@dataclass(frozen=True, eq=False)
class Run:
    """Passes of a relation that are computed side by side, such as one item's responses."""

    lanes: int


class Node:
    __slots__ = ("address", "arguments", "graph", "number", "op", "run", "value")
    __array_ufunc__ = None

    def __init__(self, graph: Graph, op: Op | None, arguments: tuple[Node, ...], run: Run | None):
        self.graph, self.op, self.arguments, self.run = graph, op, arguments, run
        self.number = len(graph.nodes)
        self.value: Any = None
        """A constant's value, or its values by lane."""
        self.address: Any = None
        """Where a cell of the state is, or where each lane's is."""

    @property
    def constant(self) -> bool:
        return self.value is not None

    def equals(self, number: float) -> bool:
        return self.run is None and self.value == number

    def __add__(self, other: Operand) -> Node:
        return self.graph.add(self, self.graph.wrap(other))

    def __mul__(self, other: Operand) -> Node:
        return self.graph.multiply(self, self.graph.wrap(other))

    def __truediv__(self, other: Operand) -> Node:
        return self.graph.divide(self, self.graph.wrap(other))

    def __neg__(self) -> Node:
        return self * -1.0

    def __sub__(self, other: Operand) -> Node:
        return self + -self.graph.wrap(other)

    def __rsub__(self, other: Operand) -> Node:
        return -self + other

    def __rtruediv__(self, other: Operand) -> Node:
        return self.graph.wrap(other) / self

    __radd__, __rmul__ = __add__, __mul__


class Graph:
    def __init__(self) -> None:
        self.nodes: dict[object, Node] = {}
        self.zero, self.one = self.wrap(0.0), self.wrap(1.0)

    def wrap(self, operand: Operand) -> Node:
        return operand if isinstance(operand, Node) else self.data(np.float64(operand), None)

    def data(self, values: Any, run: Run | None) -> Node:
        if values.ndim and not (values == values[0]).all():
            small = values.astype(np.int8) if np.abs(values).max() < 128 else values
            values = small if (small == values).all() else values.astype(np.float64)
            node = self._node(("data", run, values.dtype.char, digest(values)), None, (), run)
            node.value = values
            return node
        number = float(values.flat[0])
        node = self._node(number, None, (), None)
        node.value = number
        return node

    def cell(self, addresses: Ints, run: Run | None) -> Node:
        uniform = len(addresses) == 1 or (addresses == addresses[0]).all()
        address = int(addresses[0]) if uniform else addresses
        key = ("cell", address) if uniform else ("cells", run, digest(addresses))
        node = self._node(key, None, (), None if uniform else run)
        node.address = address
        return node

    def apply(self, op: Op, *operands: Operand) -> Node:
        arguments = tuple(map(self.wrap, operands))
        run = next((argument.run for argument in arguments if argument.run), None)
        if all(argument.constant for argument in arguments) and op in _FOLDS:
            with np.errstate(all="ignore"):
                value = _FOLDS[op](*(np.asarray(a.value, np.float64) for a in arguments))
            return self.data(np.asarray(value, np.float64), run)
        if op == Op.WHERE and arguments[0].constant and not arguments[0].run:
            return arguments[1 if arguments[0].value else 2]
        if op == Op.LOG and arguments[0].op == Op.EXP:
            return arguments[0].arguments[0]
        if run and op not in (Op.AFFINE, Op.AXPY):
            arguments = tuple(self.spread(argument, run) for argument in arguments)
        return self._node((op, *arguments), op, arguments, None if op >= Op.SUM else run)

    def spread(self, node: Node, run: Run) -> Node:
        return node if node.run else self._node((Op.FILL, node, run), Op.FILL, (node,), run)

    def affine(self, node: Node, factor: Node, offset: Node) -> Node:
        """`factor` and `offset` are single numbers."""
        if node.op == Op.AFFINE and node.run:
            node, inner, shift = node.arguments
            factor, offset = inner * factor, shift * factor + offset
        if factor.equals(1) and offset.equals(0):
            return node
        return self.apply(Op.AFFINE, node, factor, offset)

    def add(self, first: Node, second: Node) -> Node:
        if first.equals(0) or second.equals(0):
            return first if second.equals(0) else second
        if bool(first.run) != bool(second.run):
            vector, number = (first, second) if first.run else (second, first)
            return self.affine(vector, self.one, number)
        if second.op in (Op.AFFINE, Op.MULTIPLY) and first.op != Op.AFFINE:
            first, second = second, first
        if first.op == Op.MULTIPLY and not first.run:
            return self.apply(Op.AXPY, *first.arguments, second)
        node, factor, offset = self._parts(first)
        if second.op == Op.AFFINE and second.run and second.arguments[1].equals(1):
            second, offset = second.arguments[0], offset + second.arguments[2]
        return self.apply(Op.AXPY, node, factor, second) + offset

    def multiply(self, first: Node, second: Node) -> Node:
        if first.equals(0) or second.equals(1):
            return first
        if second.equals(0) or first.equals(1):
            return second
        if bool(first.run) != bool(second.run):
            vector, number = (first, second) if first.run else (second, first)
            return self.affine(vector, number, self.zero)
        (first, one), (second, other) = self.factored(first), self.factored(second)
        product = self.apply(Op.MULTIPLY, *sorted((first, second), key=lambda node: node.number))
        return product * (one * other) if first.run else product

    def divide(self, first: Node, second: Node) -> Node:
        if first.run and second.run and not second.constant:
            return self.apply(Op.DIVIDE, first, second)
        return first * self.apply(Op.RECIPROCAL, second)

    def total(self, node: Node, run: Run) -> Node:
        """Over the lanes of a run."""
        if not node.run:
            return node * float(run.lanes)
        node, factor, offset = self._parts(node)
        paired = node.op == Op.MULTIPLY
        summed = self.apply(Op.DOT, *node.arguments) if paired else self.apply(Op.SUM, node)
        return summed * factor + offset * float(run.lanes)

    def replaced(self, root: Node, leaves: dict[Node, Node], run: Run) -> Node:
        """The same formula on another run, given all its leaves that vary by lane."""
        new = dict(leaves)
        for node in ancestors([root]):
            arguments = [new.get(argument, argument) for argument in node.arguments]
            if node.op == Op.FILL:
                new[node] = self.spread(arguments[0], run)
            elif node.run and node.op is not None:
                new[node] = self.apply(node.op, *arguments)
        return new[root]

    def factored(self, node: Node) -> tuple[Node, Node]:
        """The node as another times a single number."""
        inner, factor, offset = self._parts(node)
        return (inner, factor) if offset.equals(0) else (node, self.one)

    def _parts(self, node: Node) -> tuple[Node, ...]:
        return node.arguments if node.op == Op.AFFINE and node.run else (node, self.one, self.zero)

    def _node(
        self, key: object, op: Op | None, arguments: tuple[Node, ...], run: Run | None
    ) -> Node:
        if key not in self.nodes:
            self.nodes[key] = Node(self, op, arguments, run)
        return self.nodes[key]


def digest(values: np.ndarray) -> bytes:
    return sha256(np.ascontiguousarray(values).data).digest()


def ancestors(roots: Iterable[Node]) -> list[Node]:
    """The roots and all that they are computed from, each after its arguments."""
    seen, frontier = set(), list(roots)
    while frontier:
        if (node := frontier.pop()) not in seen:
            seen.add(node)
            frontier += node.arguments
    return sorted(seen, key=lambda node: node.number)
