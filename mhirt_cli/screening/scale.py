"""Classical statistics of one trait's items. They are the textbook ones when everyone answered
everything, and stay comparable across booklets because each score is taken from its item's mean.

All of it goes item by item, so a large file is never held as a list of responses.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mhirt_cli.arrays import Floats, Ints, group_means
from mhirt_cli.data.items import Item

_PERSONS_FOR_SIGNS = 10_000
_ROUNDS = 50


@dataclass(frozen=True)
class Answered:
    """One item's responses."""

    person: Ints
    cell: Ints
    """Each one's place among the item's cells."""
    deviation: Floats
    """Its score less the item's mean."""


@dataclass(frozen=True)
class Scale:
    items: list[Item]
    person_of_row: Ints
    persons: int

    def answered(self) -> Iterator[Answered]:
        for item in self.items:
            source, scores = item.source, item.cell_scores
            rows = np.flatnonzero(~np.isnan(scores).take(source.positions))
            cell = source.positions.take(rows).astype(np.intp)
            person = self.person_of_row.take(source.answers.rows.take(rows))
            yield Answered(person, cell, (scores - item.mean).take(cell))

    @cached_property
    def _counts_and_totals(self) -> tuple[Floats, Floats]:
        counts, totals = np.zeros((2, self.persons))
        for own in self.answered():
            np.add.at(counts, own.person, 1.0)
            np.add.at(totals, own.person, own.deviation)
        return counts, totals

    @property
    def counts(self) -> Floats:
        """How many responses each person gave."""
        return self._counts_and_totals[0]

    @cached_property
    def raw_scores(self) -> Floats:
        """Each person's mean deviation; NaN for one without responses."""
        return self._counts_and_totals[1] / np.where(self.counts, self.counts, np.nan)

    @cached_property
    def alpha(self) -> float:
        """From the mean variance of a response and the mean covariance of two."""
        counts, totals = self._counts_and_totals
        squares = sum(item.source.responses * item.sd**2 for item in self.items)
        if not (pairs := counts @ (counts - 1)) or not squares:
            return np.nan
        variance, covariance = squares / counts.sum(), (totals @ totals - squares) / pairs
        length = counts[counts > 0].mean()
        total = variance + (length - 1) * covariance
        return float(length * covariance / total) if total > 1e-12 else np.nan

    def rest_correlations(self, signs: Floats | None = None) -> list[tuple[float, Floats]]:
        """How each item's score, and the choice of each of its cells, correlates with the mean of
        the person's other responses. `signs` turns some of those others round."""
        counts, totals = self._counts_and_totals
        if signs is not None:
            totals = np.zeros(self.persons)
            for sign, own in zip(signs, self.answered(), strict=True):
                np.add.at(totals, own.person, sign * own.deviation)
        found, others = [], np.maximum(counts - 1, 1)
        for k, (item, own) in enumerate(zip(self.items, self.answered(), strict=True)):
            itself = own.deviation if signs is None else signs[k] * own.deviation
            rest = (totals.take(own.person) - itself) / others.take(own.person)
            rest -= rest.mean()
            share = item.source.counts / len(rest)
            products = np.bincount(own.cell, rest, len(share)) / len(rest)
            with np.errstate(invalid="ignore", divide="ignore"):
                products /= (
                    spread if (spread := np.sqrt(rest @ rest / len(rest))) > 1e-9 else np.nan
                )
                whole = np.nan_to_num(item.cell_scores) @ products / (item.sd or np.nan)
                found.append((float(whole), products / np.sqrt(share * (1 - share))))
        return found

    @cached_property
    def signs(self) -> Floats:
        """Of the items' first principal component, turned so that most are positive. Item-rest
        correlations alone would all be near 0 if half of the items were reversed."""
        step, parts = -(-self.persons // _PERSONS_FOR_SIGNS), []
        for k, (item, own) in enumerate(zip(self.items, self.answered(), strict=True)):
            chosen = np.flatnonzero(own.person % step == 0)
            z = own.deviation[chosen] / ((item.sd or 1) * max(len(chosen), 1) ** 0.5)
            parts.append((z, own.person[chosen] // step, np.full(len(chosen), k)))
        z, person, column = map(np.concatenate, zip(*parts, strict=True))
        table = coo_array((z, (person, column)), (_PERSONS_FOR_SIGNS, len(self.items))).tocsr()
        weights = np.linspace(2, 1, len(self.items))
        for _ in range(_ROUNDS):
            weights = table.T @ (table @ weights)
            weights /= np.abs(weights).max() or 1
        signs = np.where(weights < 0, -1.0, 1.0)
        return signs * (np.sign(signs.sum()) or signs[0])

    @cached_property
    def linked_sets(self) -> list[list[str]]:
        """The items, in sets that no person joins."""
        count, latest = len(self.items), np.full(self.persons, len(self.items))
        links = []
        for k, own in enumerate(self.answered()):
            earlier = np.flatnonzero(np.bincount(latest.take(own.person))[:count])
            links.append([earlier, np.full(len(earlier), k)])
            latest[own.person] = k
        first, second = np.concatenate(links, axis=1)
        graph = coo_array((np.ones(len(first)), (first, second)), (count, count))
        sets, of_item = connected_components(graph, directed=False)
        return [[self.items[k].name for k in np.flatnonzero(of_item == s)] for s in range(sets)]

    def icc(self, cluster_of_person: Ints) -> float:
        """Of the raw scores, by a one-way analysis of variance."""
        took = self.counts > 0
        scores = self.raw_scores[took]
        _, cluster, sizes = np.unique(
            cluster_of_person[took], return_inverse=True, return_counts=True
        )
        if not 1 < len(sizes) < len(scores) or not np.ptp(scores):
            return np.nan
        means = group_means(scores, cluster, len(sizes))
        within = ((scores - means[cluster]) ** 2).sum() / (len(scores) - len(sizes))
        between = sizes @ (means - scores.mean()) ** 2 / (len(sizes) - 1)
        size = (len(scores) - sizes @ sizes / len(scores)) / (len(sizes) - 1)
        return float((between - within) / (between + (size - 1) * within))
