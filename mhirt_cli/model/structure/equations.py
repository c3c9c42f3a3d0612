"""The structure as plain values for its templates. Indices count from 1, as in BUGS.

Where all the traits with items have the same equation, one entry stands for them all, and its
indices are in terms of the loop's v.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mhirt_cli.arrays import Bools
from mhirt_cli.data.dataset import Dataset
from mhirt_cli.model.structure.paths import Paths
from mhirt_cli.model.structure.terms import INTERCEPT, Level, Row, Term

type Plain = dict[str, object]


@dataclass(frozen=True)
class Equations:
    paths: Paths
    dataset: Dataset
    masks: dict[str, Bools]
    levels: list[Level]

    def context(self) -> Plain:
        paths = self.paths
        shown = [t for t in paths.order if not (self.alike and 0 < t < paths.measured)]
        tiers = [self._tier(own.suffix, shown) for own in self.dataset.levels]
        return {
            "alike": self.alike,
            "traits": [self._trait(t) for t in shown],
            "levels": [tier for tier in tiers if tier["intercepts"]],
            "effects": {key: _columns_by_trait(mask, paths) for key, mask in self.masks.items()},
            "shifted": bool(self._shifted),
            "loadings": bool(paths.paths),
            "pair": bool(paths.tied),
            "implied": any(map(paths.mixes, range(paths.count))),
            "several": paths.measured > 1,
            "roots": len(paths.roots) > 1 and ("C" if paths.paths else "V"),
            "random_intercepts": bool(self.levels),
        }

    @cached_property
    def alike(self) -> bool:
        everyone = list(range(self.paths.measured))
        rows = ((own.rows, [Row(v, s) for s in own.terms for v in everyone]) for own in self.levels)
        return (
            self.paths.usual
            and all(mask.all() and mask.shape[1] == len(everyone) for mask in self.masks.values())
            and all(ours == usual for ours, usual in rows)
        )

    def subscript(self, t: int) -> int | str:
        return self._index(t) if t < self.paths.measured else t + 1

    @cached_property
    def _shifted(self) -> set[int]:
        """The traits that have an expected value."""
        direct = [t for t in range(self.paths.count) if self._designs(t) or self._tiers(t)]
        direct += [t for level in self.levels for t, term in level.rows if term.parent is None]
        return self.paths.below(direct) | {*range(self.paths.measured * bool(direct))}

    @cached_property
    def _clustered(self) -> set[int]:
        return self.paths.below([t for t in range(self.paths.count) if self._tiers(t)])

    def _name(self, t: int) -> Plain:
        """What the macros need to spell a trait's value."""
        paths = self.paths
        kind = "measured" if t < paths.measured else "upper" if t < paths.count else "product"
        return {
            "t": self.subscript(t),
            "kind": kind,
            "h": t - paths.measured + 1 if len(paths.uppers) > 1 else None,
            "shifted": t in self._shifted,
            "clustered": t in self._clustered,
        }

    def _trait(self, t: int) -> Plain:
        paths = self.paths
        earlier = paths.order[: paths.order.index(t)]
        slopes = (
            {"k": term.covariate + 1} | found
            for term in dict.fromkeys(term for level in self.levels for term in level.terms)
            if term.covariate is not None
            for found in self._rows(Row(t, term))
        )
        return self._name(t) | {
            "root": paths.roots.index(t) + 1 if t in paths.roots and len(paths.roots) > 1 else None,
            "earlier": [s + 1 for s in earlier],
            "mixes": paths.mixes(t),
            "parents": [self._path(j, paths.paths[j].parent) for j in paths.into(t)],
            "children": [self._path(j, paths.paths[j].child) for j in paths.pure(t)],
            "levels": self._tiers(t),
            "designs": self._designs(t),
            "slopes": list(slopes),
            "factors": [self._name(factor) for factor in paths.products.get(t, ())],
            "pairings": {
                s + 1: [[(a + 1, b + 1) for a, b in own] for own in paths.pairings(t, s)]
                for s in [*earlier, t] * (t in paths.products)
            },
        }

    def _path(self, j: int, end: int) -> Plain:
        """`end` is the trait at its far end."""
        child, parent, governs = self.paths.paths[j]
        tied = self.paths.tied
        return self._name(end) | {
            "j": j + 1 if end == child else self._index(j),
            "t": end + 1,
            "may_anchor": governs and j not in tied.values(),
            "tied_to": tied[j] + 1 if j in tied else None,
            "varies": self._rows(Row(child, Term(parent=parent))),
        }

    def _tier(self, suffix: str, shown: list[int]) -> Plain:
        level = next((level for level in self.levels if level.suffix == suffix), None)
        rows = level.rows if level else []
        intercepts = [
            {"t": self.subscript(t), "covariates": self._acts(f"Z{suffix}", t)}
            | {"row": self._index(rows.index(own)) if (own := Row(t, INTERCEPT)) in rows else None}
            for t in sorted(shown)
            if suffix in self._tiers(t)
        ]
        by_trait = rows == [Row(v, INTERCEPT) for v in range(self.paths.measured)]
        return {
            "s": suffix,
            "covariance": level.covariance if level else "none",
            "size": "V" if by_trait else f"Q{suffix}",
            "several": len(rows) > 1,
            "intercepts": intercepts,
            "rows": [self._row(row, suffix) for row in rows],
        }

    def _row(self, row: Row, suffix: str) -> Plain:
        t, (k, parent) = row
        return {
            "t": t + 1,
            "measured": t < self.paths.measured,
            "intercept": k is None and parent is None,
            "k": None if k is None else k + 1,
            "covariates": self._acts(f"Z{suffix}", t),
        }

    def _rows(self, row: Row) -> list[Plain]:
        own = (level for level in self.levels if row in level.rows)
        return [{"s": level.suffix, "row": self._index(level.rows.index(row))} for level in own]

    def _index(self, number: int) -> int | str:
        if not self.alike:
            return number + 1
        return ["v", "V + v", f"{(before := number // self.paths.measured)} * V + v"][
            min(before, 2)
        ]

    def _acts(self, design: str, t: int) -> bool:
        return design in self.masks and bool(self.masks[design][:, t : t + 1].any())

    def _designs(self, t: int) -> list[str]:
        return [design for design in "WX" if self._acts(design, t)]

    def _tiers(self, t: int) -> list[str]:
        """The suffixes of the levels that give the trait an intercept."""
        random = {level.suffix for level in self.levels if Row(t, INTERCEPT) in level.rows}
        suffixes = (clusters.suffix for clusters in self.dataset.levels)
        return [s for s in suffixes if s in random or self._acts(f"Z{s}", t)]


def _columns_by_trait(mask: Bools, paths: Paths) -> list[list[list[int]]] | None:
    """Those that act on each trait, and those that do not. None if all act on all."""
    if mask.all() and mask.shape[1] == paths.measured:
        return None
    return [[(np.flatnonzero(own == on) + 1).tolist() for on in (True, False)] for own in mask.T]
