"""The traits as a path diagram, and what its loadings imply.

Traits are numbered: those with items, then the higher-order ones, then any products of traits.
The arithmetic takes numbers, arrays of draws and the native engine's nodes alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import permutations
from math import comb, prod
from typing import Any, NamedTuple, Self

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.spec.schema import Spec
from mhirt_cli.spec.traits import factors

type Table = list[list[Any]]


class Path(NamedTuple):
    child: int
    parent: int
    governs: bool
    """Or else the parent is one of the child's `predictors`."""


@dataclass(frozen=True)
class Paths:
    names: list[str]
    measured: int
    """How many have items."""
    paths: list[Path]
    """In the order of `loading`."""
    products: dict[int, tuple[int, ...]]
    tied: dict[int, int] = field(default_factory=dict)
    """For a parent whose two loadings share one size: the anchor's path, and the other."""

    @classmethod
    def of(cls, spec: Spec) -> Self:
        names = [*spec.first_order, *(name for name, own in spec.traits.items() if own.governs)]
        paths, products = [], dict[tuple[int, ...], int]()
        for child, name in enumerate(list(names)):
            governors = (p for p, own in spec.traits.items() if name in own.governs)
            paths += [Path(child, names.index(parent), True) for parent in governors]
            for predictor in spec.traits[name].predictors:
                parts = tuple(map(names.index, factors(predictor, spec.traits)))
                if len(parts) > 1 and parts not in products:
                    products[parts] = len(names)
                    names.append(_product_name([names[part] for part in parts]))
                paths.append(Path(child, products.get(parts, parts[0]), False))
        return cls(names, len(spec.first_order), paths, {t: own for own, t in products.items()})

    @property
    def count(self) -> int:
        """Of the traits proper."""
        return len(self.names) - len(self.products)

    @property
    def uppers(self) -> range:
        return range(self.measured, self.count)

    @cached_property
    def roots(self) -> list[int]:
        """The traits without a parent, which correlate freely."""
        return [t for t in range(self.count) if not self.into(t)]

    @property
    def usual(self) -> bool:
        """Whether there are no paths, or only those of one parent of all."""
        one_parent = [Path(v, self.measured, True) for v in range(self.measured)]
        return self.paths in ([], one_parent)

    @property
    def saturated(self) -> bool:
        """Whether there is a free parameter for each correlation of the traits with items."""
        linear = sum(path.parent < self.count for path in self.paths) - len(self.tied)
        return linear + comb(len(self.roots), 2) >= comb(self.measured, 2)

    def into(self, trait: int) -> list[int]:
        return [j for j, path in enumerate(self.paths) if path.child == trait]

    def governed(self, parent: int) -> list[int]:
        return [j for j, path in enumerate(self.paths) if path.parent == parent and path.governs]

    def pure(self, parent: int) -> list[int]:
        """Its paths to the children on which no other trait acts."""
        others = {p.child for p in self.paths if p.parent != parent and p.parent < self.count}
        return [j for j in self.governed(parent) if self.paths[j].child not in others]

    def mixes(self, trait: int) -> bool:
        """Whether its loadings are not simply correlations."""
        parents = [self.paths[j].parent for j in self.into(trait)]
        return len(parents) > 1 or bool(self.products.keys() & parents)

    def below(self, traits: Sequence[int]) -> set[int]:
        """These, and all that they act on."""
        found = set(traits)
        for path in (self.paths[j] for t in self.order for j in self.into(t)):
            found |= {path.child} if path.parent in found else set()
        return found

    @cached_property
    def order(self) -> list[int]:
        """Parents first; and the products after all traits that are normal."""
        graph = {t: [self.paths[j].parent for j in self.into(t)] for t in range(len(self.names))}
        order, stage = list(TopologicalSorter(graph).static_order()), dict[int, int]()
        for t in order:
            bent = any(stage[parent] > 1 for parent in graph[t])
            stage[t] = 2 if t in self.products else 3 if bent else int(bool(graph[t]))
        return sorted(order, key=lambda t: (stage[t], 0 if graph[t] else t))

    def covariances(self, loading: Any, cor: Any) -> Table:
        """Within clusters, by the rules of path analysis. A product is taken less its regression
        on all of lower degree, so that its moments are sums over pairings (Isserlis' theorem)."""
        table: Table = [[0] * len(self.names) for _ in self.names]
        for place, t in enumerate(self.order):
            parents = [(j, self.paths[j].parent) for j in self.into(t)]
            for s in self.order[: place + 1]:
                if t in self.products:
                    value = sum(prod(table[a][b] for a, b in own) for own in self.pairings(t, s))
                elif s == t:
                    value = 1
                elif parents:
                    value = sum(loading[j] * table[parent][s] for j, parent in parents)
                else:
                    value = cor[self.roots.index(s)][self.roots.index(t)]
                table[t][s] = table[s][t] = value
        return table

    def pairings(self, product: int, other: int) -> list[list[tuple[int, int]]]:
        ours, theirs = self.products[product], self.products.get(other, ())
        orders = permutations(theirs) if len(ours) == len(theirs) else ()
        return [list(zip(ours, order, strict=True)) for order in orders]

    def reach(self, loading: Any) -> Table:
        """How far a shift of 1 in a row's trait moves a column's, along all paths."""
        table: Table = [[int(s == t) for t in range(self.count)] for s in range(self.count)]
        for j in (j for t in self.order for j in self.into(t)):
            child, parent, _ = self.paths[j]
            for row in table if parent < self.count else ():
                row[child] = row[child] + loading[j] * row[parent]
        return table

    def projections(self, loading: Any) -> Table:
        """A row's trait is shifted by these multiples of the shifts in the traits with items:
        for a higher-order one, the least-squares fit to those of its pure children."""
        table: Table = [[int(t == v) for v in range(self.measured)] for t in range(self.count)]
        for t in (t for t in reversed(self.order) if t in self.uppers):
            own = [(loading[j], table[self.paths[j].child]) for j in self.pure(t)]
            size = sum(weight * weight for weight, _ in own)
            table[t] = [sum(w * row[v] for w, row in own) / size for v in range(self.measured)]
        return table

    def covariance_at(self, values: Values) -> Floats:
        """Of the traits proper. The values may have leading axes of draws."""
        cor = np.moveaxis(values.get("cor", np.ones((1, 1))), (-2, -1), (0, 1))
        return _array(self.covariances(_loadings(values), cor))[..., : self.count, : self.count]

    def reach_at(self, values: Values) -> Floats:
        return _array(self.reach(_loadings(values)))

    def projections_at(self, values: Values) -> Floats:
        return _array(self.projections(_loadings(values)))


def _loadings(values: Values) -> Floats:
    return np.moveaxis(values.get("loading", np.zeros(0)), -1, 0)


def _array(table: Table) -> Floats:
    cells = np.stack(np.broadcast_arrays(*(cell for row in table for cell in row)), -1, dtype=float)
    return cells.reshape(*cells.shape[:-1], len(table), -1)


def _product_name(names: list[str]) -> str:
    powers = ((name, names.count(name)) for name in dict.fromkeys(names))
    return "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers)
