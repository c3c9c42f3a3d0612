"""Which variables of a model depend on which, by name."""

from collections.abc import Iterable, Mapping, Set

from mhirt_cli.bugs.syntax import Statements, names_in, relations

type Graph = Mapping[str, Set[str]]


def parents(statements: Statements) -> dict[str, set[str]]:
    """For each variable that is defined, the names that its relations and their loops use."""
    graph: dict[str, set[str]] = {}
    for relation, loops in relations(statements):
        graph.setdefault(relation.target.name, set()).update(names_in(relation, loops))
    return graph


def upstream(graph: Graph, names: Iterable[str], known: Iterable[str] = ()) -> set[str]:
    """`names` and all that they depend on, short of those that are `known`."""
    reached: set[str] = set()
    frontier, stop = set(names), set(known)
    while frontier := frontier - reached - stop:
        reached |= frontier
        frontier = {parent for name in frontier for parent in graph.get(name, ())}
    return reached


def downstream(graph: Graph, names: Iterable[str]) -> set[str]:
    """`names` and all that depends on them."""
    reached = set(names)
    while more := {name for name, used in graph.items() if used & reached} - reached:
        reached |= more
    return reached
