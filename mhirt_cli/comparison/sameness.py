"""Criteria compare models only if these explain the very same responses."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from mhirt_cli.data.responses import Responses
from mhirt_cli.errors import InputError, listing

type Answers = tuple[Sequence[str], Mapping[str, Sequence[object]], Responses]
"""The persons' ids, each item's codes, and the responses."""


def require_same_responses(fits: Mapping[str, Answers]) -> None:
    """The order of persons and items does not count, nor does reversing an item."""
    (first, ours), *others = fits.items()
    for name, theirs in others:
        if problem := _difference(first, ours, name, theirs):
            raise InputError(
                f"{first} and {name} are not fits of the same responses, so they cannot be "
                f"compared: {problem}."
            )


def _difference(first: str, ours: Answers, second: str, theirs: Answers) -> str | None:
    for k, kind in enumerate(("person", "item")):
        names = [*ours[k]], [*theirs[k]]  # type: ignore[misc]
        for owner, own, other in ((first, *names), (second, *names[::-1])):
            if only := sorted({*own} - {*other}):
                hint = ". A missing covariate drops persons, unless `if_missing` is `indicator`"
                return f"only {owner} has the {kind}(s) {listing(only, 5)}" + hint * (k == 0)
    counts = _counts(ours, ours).sub(_counts(theirs, ours), fill_value=0)
    if differing := list(counts.index[counts != 0][:1]):
        person, item, _ = differing[0]
        return f"they score {[*ours[1]][item]} differently for person {ours[0][person]}"
    return None


def _counts(answers: Answers, numbered_as: Answers) -> pd.Series:
    persons, items, responses = answers
    person = pd.Index(numbered_as[0]).get_indexer(pd.Index(persons))[responses.person]
    item = pd.Index([*numbered_as[1]]).get_indexer(pd.Index([*items]))[responses.item]
    codes = np.array([str(code) for own in items.values() for code in own], dtype=object)
    first = np.cumsum([0, *map(len, items.values())])
    code = codes[first[responses.item] + responses.score]
    return pd.DataFrame({"person": person, "item": item, "code": code}).value_counts(sort=False)
