"""Reverse-mode derivatives of a log density, as further nodes of its graph.

They only shape proposals, so one that is approximate or left out costs speed alone.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from mhirt_cli.engines.native.tape.functions import exp, less, log, log_gamma, normal_density, where
from mhirt_cli.engines.native.tape.graph import Node, Operand, Run, ancestors
from mhirt_cli.engines.native.tape.ops import Op


@dataclass(frozen=True, eq=False)
class Factor:
    """A term of the posterior in each lane of a run, or a single one."""

    node: Node
    """A chance, if it is that of responses; or else a log density."""
    run: Run | None
    of_responses: bool = False
    weight: Operand = 1.0
    """How many responses each lane stands for."""

    @cached_property
    def cells(self) -> list[Node]:
        return [node for node in ancestors([self.node]) if node.address is not None]


def gradient(factors: list[Factor], wanted: Callable[[Node], bool]) -> dict[Node, Node]:
    """For each wanted cell; by lane if the cell differs by lane."""
    nodes = ancestors(factor.node for factor in factors)
    active: set[Node] = set()
    for node in nodes:
        if wanted(node) if node.address is not None else not active.isdisjoint(node.arguments):
            active.add(node)
    adjoints: dict[Node, Node] = {}

    def pass_back(node: Node, adjoint: Node, run: Run | None) -> None:
        if run and not node.run:
            adjoint = node.graph.total(adjoint, run)
        adjoints[node] = adjoints[node] + adjoint if node in adjoints else adjoint

    def through_log(node: Node, weight: Node, run: Run | None) -> None:
        """The log of a product is a sum, which spares divisions and cannot overflow."""
        inner, factor = node.graph.factored(node)
        if node not in active:
            return
        if node.op in (Op.MULTIPLY, Op.DIVIDE) or inner is not node:
            first, second = (inner, factor) if inner is not node else node.arguments
            through_log(first, weight, run)
            through_log(second, -weight if node.op == Op.DIVIDE else weight, run)
        elif node.op == Op.SIGMOID:
            pass_back(node.arguments[0], weight * (1 - node), run)
        else:
            pass_back(node, weight / node, run)

    for factor in factors:
        if factor.of_responses:
            through_log(factor.node, factor.node.graph.wrap(factor.weight), factor.run)
        else:
            pass_back(factor.node, factor.node.graph.one, factor.run)
    for node in reversed(nodes):
        if node in adjoints and node in active and node.op is not None:
            for argument, share in _shares(node, adjoints[node]):
                if argument in active:
                    pass_back(argument, share(), node.run)
    return {n: adjoint for n, adjoint in adjoints.items() if n in active and n.address is not None}


def _shares(node: Node, adjoint: Node) -> Iterator[tuple[Node, Callable[[], Node]]]:
    """Each argument, with a way to build its part of the adjoint if that is needed."""
    a, b, c = (*node.arguments, node, node)[:3]
    match node.op:
        case Op.AFFINE | Op.AXPY:
            yield from ((a, lambda: adjoint * b), (b, lambda: adjoint * a), (c, lambda: adjoint))
        case Op.MULTIPLY:
            yield from ((a, lambda: adjoint * b), (b, lambda: adjoint * a))
        case Op.DIVIDE:
            yield from ((a, lambda: adjoint / b), (b, lambda: -(adjoint / b) * node))
        case Op.RECIPROCAL:
            yield a, lambda: -adjoint * node * node
        case Op.EXP:
            yield a, lambda: adjoint * node
        case Op.LOG if a.op not in (Op.LESS, Op.EQUAL):
            yield a, lambda: adjoint / a
        case Op.SQRT:
            yield a, lambda: 0.5 * (adjoint / node)
        case Op.SIGMOID:
            yield a, lambda: adjoint * node * (1 - node)
        case Op.PHI:
            yield a, lambda: adjoint * normal_density(a)
        case Op.LOG_GAMMA:
            yield a, lambda: adjoint * (log_gamma(a * 1.0001) - node) / (a * 0.0001)
        case Op.BETA_CDF:
            log_beta = log_gamma(b) + log_gamma(c) - log_gamma(b + c)
            yield a, lambda: adjoint * exp((b - 1) * log(a) + (c - 1) * log(1 - a) - log_beta)
        case Op.MAXIMUM:
            yield a, lambda: where(less(a, b), 0.0, adjoint)
            yield b, lambda: where(less(a, b), adjoint, 0.0)
        case Op.WHERE:
            yield from ((b, lambda: where(a, adjoint, 0.0)), (c, lambda: where(a, 0.0, adjoint)))
        case Op.FILL:
            yield a, lambda: adjoint
