"""Codes that nobody declared and that are unlikely to be answers, among the items of one trait."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from mhirt_cli.arrays import Bools
from mhirt_cli.data.scoring import DECLARE, ItemCodes
from mhirt_cli.errors import InputError, listing
from mhirt_cli.spec.fields import as_number

_RARE = 50
"""A code this many times rarer than the next one is no tail of the same scale."""
_IF_REAL = "If it is a real category, declare the scale under `data.categories`."
_TWO_DIGITS = " For two-digit codes, try `recode: {10..19: 1, 20..29: 2, 70..79: 0}`."


def require_no_stray_codes(items: list[ItemCodes]) -> None:
    """An item may skip a code that others use. A code that all of them skip means that the
    codes beyond it are probably not scores."""
    pooled: Counter[int] = sum((Counter(item.used) for item in items), Counter())
    for below, above in pairwise(sorted(pooled)):
        if above - below > 1:
            low, high = [c for c in pooled if c <= below], [c for c in pooled if c >= above]
            rarer = min(high, low, key=lambda codes: sum(map(pooled.__getitem__, codes)))
            item = next(item for item in items if item.used.keys() & rarer)
            two_digits = pooled.keys() & range(10, 30) and pooled.keys() & range(70, 80)
            hint = _TWO_DIGITS * bool(two_digits)
            raise InputError(
                f"{item.cite(np.isin(item.meanings, rarer))}, but no item of its trait has a code "
                f"between {below} and {above}. {DECLARE}. {_IF_REAL}{hint}"
            )
    ends = [_rare_ends(item) for item in items]
    usual = {code for item, own in zip(items, ends, strict=True) for code in item.used.keys() - own}
    for item, own in zip(items, ends, strict=True):
        for code, neighbour in own.items():
            if code not in usual or abs(code - neighbour) > 2:
                raise InputError(
                    f"{item.cite(item.meanings == code)}, which only {item.used[code]:,} of its "
                    f"{item.responses:,} responses do. {DECLARE}. {_IF_REAL}"
                )


def _rare_ends(item: ItemCodes) -> dict[int, int]:
    """Each with the code next to it. One that the spec gives by `recode` is meant."""
    codes, used = list(item.used), item.used
    meant = set(map(item.rules.stated, item.cells))
    ends = {codes[0]: codes[1], codes[-1]: codes[-2]} if len(codes) > 2 else {}
    return {c: near for c, near in ends.items() if used[c] * _RARE <= used[near] and c not in meant}


def require_no_stray_options(items: list[ItemCodes]) -> None:
    """Options are all numbers or all letters, in even steps; anything else would score 0 unseen.
    Answers in words are taken as they come."""
    counts: Counter[tuple[str, float]] = Counter()
    for item in items:
        for cell, count, meaning in zip(item.cells, item.counts, item.meanings, strict=True):
            if np.isfinite(meaning):
                counts[_option(cell.text)] += count
    kinds = _kinds(counts)
    if not kinds or (kind := kinds.most_common(1)[0][0]) == "word":
        return
    keys = [_option(item.rules.key or "") for item in items]
    places = sorted(place for own, place in counts if own == kind)
    step = min(np.diff(places), default=0)
    runs = np.split(places, np.flatnonzero(np.diff(places) > step) + 1)
    main = max(runs, key=lambda run: sum(counts[kind, place] for place in run))
    known = {(kind, p) for run in runs if run is main or _has_key(run, kind, keys) for p in run}
    for item in items:
        if (strays := _answers(item, lambda text: _option(text) not in known)).any():
            raise InputError(
                f"{item.cite(strays)}, which stands apart from the other options of its trait. "
                "List it under `data.missing` or `data.wrong` or, if it is a real option, list "
                "them all under `data.options`."
            )


def answered_options(item: ItemCodes) -> set[str]:
    """Answers in words are all one."""
    cells = zip(item.cells, np.isfinite(item.meanings), strict=True)
    return {_as_option(cell.text) for cell, answered in cells if answered}


def require_known_options(item: ItemCodes, known: list[str]) -> None:
    if (strays := _answers(item, lambda text: _as_option(text) not in known)).any():
        raise InputError(
            f"{item.cite(strays)}, but the fit knew only the options {listing(known)}. List it "
            "under `data.missing` or `data.wrong` or, if it is real, list all under `data.options`."
        )


def _as_option(text: str) -> str:
    kind, place = _option(text)
    return {"number": f"{place:.15g}", "letter": text.upper(), "word": "words"}[kind]


def _kinds(counts: Counter[tuple[str, float]]) -> Counter[str]:
    kinds: Counter[str] = Counter()
    for (kind, _), count in counts.items():
        kinds[kind] += count
    return kinds


def _has_key(run: np.ndarray, kind: str, keys: list[tuple[str, float]]) -> bool:
    return any((kind, place) in keys for place in run)


def _answers(item: ItemCodes, test: Callable[[str], bool]) -> Bools:
    return np.array([test(cell.text) for cell in item.cells]) & (item.meanings == 0)


def _option(text: str) -> tuple[str, float]:
    if (number := as_number(text)) is not None:
        return "number", number
    return ("letter", ord(text.casefold()[0])) if len(text) == 1 else ("word", 0)
