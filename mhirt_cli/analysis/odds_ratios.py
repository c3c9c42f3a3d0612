"""Item-pair odds ratios, the check of local dependence and dimensionality (Sinharay, Johnson and
Stern, 2006). A pair is counted only among the persons who answered both items."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg, sparse

from mhirt_cli.analysis.checks import Check, standardised, worst_of
from mhirt_cli.arrays import Bools, Floats, Ints
from mhirt_cli.data.responses import Responses

_FEWEST_PERSONS, _MOST_PAIRS = 30, 100_000
_WORDS_AT_A_TIME = 100_000
_KEPT_TYPE: type = np.float32
"""Every pair of every replicate is kept."""

type Bits = NDArray[np.uint64]
"""Items by persons, 64 to a word."""


class OddsRatios:
    def __init__(self, responses: Responses, values: Floats) -> None:
        """Each item is split at the mean of `values`, its scores for its categories."""
        self._responses = responses
        means = responses.item_means(values[responses.item, responses.score])
        self._high, self._first_category = values > means[:, None], responses.item * values.shape[1]
        self._shape = len(values), -(-responses.shape[0] // 64) * 64
        self._place = responses.item * self._shape[1] + responses.person
        self._given = self._bits(np.ones(len(responses), dtype=bool))
        self.first, self.second = np.triu_indices(len(values), 1)
        persons = self._in_common(self._given, self._given)
        kept = np.sort(np.argsort(-persons, kind="stable")[:_MOST_PAIRS])
        kept = kept[persons[kept] >= _FEWEST_PERSONS]
        self.first, self.second, self._persons = self.first[kept], self.second[kept], persons[kept]
        self._logs = [self.log_ratios(responses.score)]

    def log_ratios(self, scores: Ints) -> Floats:
        """And their standard errors. A half is added to each cell, since one may be empty."""
        high = self._bits(self._high.take(self._first_category + scores))
        both = self._in_common(high, high)
        first = self._in_common(high, self._given) - both
        second = self._in_common(self._given, high) - both
        neither = self._persons - both - first - second
        cells = np.array([both, neither, first, second]) + 0.5
        logs = [1, 1, -1, -1] @ np.log(cells), np.sqrt((1 / cells).sum(axis=0))
        return np.array(logs, dtype=_KEPT_TYPE)

    def add(self, replicate: Ints) -> None:
        self._logs.append(self.log_ratios(replicate))

    def result(self, items: list[str], traits: list[str]) -> tuple[list[Check], pd.DataFrame]:
        if not len(self.first):
            return [], pd.DataFrame()
        logs, errors = np.stack(self._logs, axis=1)
        # Each in its own error first, or tables with an empty cell would jump furthest.
        z = standardised((logs - logs.mean(axis=0)) / errors)
        checks, trait_of = [], self._responses.trait_of_item
        for v, trait in enumerate(traits):
            own = (trait_of[self.first] == v) & (trait_of[self.second] == v)
            if own.sum() > (trait_of == v).sum():
                rest = without_item_effects(z[:, own], self.first[own], self.second[own])
                z[:, own] = standardised(rest)
                rms = np.sqrt((z[:, own] ** 2).mean(axis=1))
                checks.append(Check("odds_ratio_spread", trait, rms[:1], rms[1:], one_sided=True))
        # Between two traits, what all the pairs share is their correlation, which was fitted too.
        lower, upper = np.sort([trait_of[self.first], trait_of[self.second]], axis=0)
        for v, w in combinations(range(len(traits)), 2):
            if (own := (lower == v) & (upper == w)).sum() > 1:
                z[:, own] = standardised(z[:, own] - z[:, own].mean(axis=1, keepdims=True))
        worst, flagged = worst_of("odds_ratio_max", "worst pair", np.abs(z))
        names, usual = np.array(items, dtype=object), logs[1:].mean(axis=0)
        table = {"item": names[self.first], "other": names[self.second], "persons": self._persons}
        table |= {"odds_ratio": np.exp(logs[0]), "replicated": np.exp(usual)}
        table |= {"z": z[0], "p": (logs[1:] >= logs[0]).mean(axis=0)}
        return [worst, *checks], pd.DataFrame(table).assign(misfit=flagged)

    def _bits(self, by_response: Bools) -> Bits:
        flags = np.zeros(self._shape, dtype=bool)
        flags.reshape(-1)[self._place] = by_response
        return np.packbits(flags, axis=1).view(np.uint64)

    def _in_common(self, of_first: Bits, of_second: Bits) -> Ints:
        counts = np.empty(len(self.first), dtype=np.intp)
        step = max(_WORDS_AT_A_TIME // of_first.shape[1], 1)
        for part in (slice(start, start + step) for start in range(0, len(counts), step)):
            shared = of_first[self.first[part]] & of_second[self.second[part]]
            counts[part] = np.bitwise_count(shared).sum(axis=1)
        return counts


def without_item_effects(by_pair: Floats, first: Ints, second: Ints) -> Floats:
    """Each row less its least-squares fit by one term for each item of a pair. A slope raises all
    its item's odds ratios alike: that part is the concern of item fit, and would hide a pair."""
    _, item = np.unique(np.append(first, second), return_inverse=True)
    design = sparse.csr_array((np.ones(len(item)), (np.tile(np.arange(len(first)), 2), item)))
    effects = linalg.pinvh((design.T @ design).toarray()) @ (design.T @ by_pair.T)
    return by_pair - (design @ effects).T
