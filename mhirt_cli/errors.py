"""The errors that users see, and helpers for wording them."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches


class MhirtError(Exception):
    """A failure that is explained by its message alone."""

    exit_status = 1


class InputError(MhirtError):
    """A spec, data file or template that cannot be used as it stands."""

    exit_status = 2


class SamplingError(MhirtError):
    """The engine failed on input that had passed every check."""


class DiskError(MhirtError):
    """A file could not be written."""


def each[T, R](function: Callable[[T], R], things: Iterable[T], most: int = 5) -> list[R]:
    """Like `map`, but one error tells of all the things that are refused."""
    results, problems = [], []
    for thing in things:
        try:
            results.append(function(thing))
        except InputError as error:
            problems.append(str(error))
    if problems := list(dict.fromkeys(problems)):
        # The advice that follows each problem is given once, at the end.
        parts = [problem.partition(". ") for problem in problems[:most]]
        if len({advice for *_, advice in parts}) == 1:
            problems[: len(parts) - 1] = [start + end.strip() for start, end, _ in parts[:-1]]
        rest = [f"There are {len(problems) - most:,} more such problems."] * (len(problems) > most)
        raise InputError("\n".join(problems[:most] + rest))
    return results


def listing(names: Iterable[object], most: int = 12) -> str:
    """`a, b, c`, cut short after `most` names."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggestion(name: str, choices: Iterable[str], otherwise: str = "") -> str:
    """A sentence that offers the closest choice. If none is close: `otherwise`, or a list."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    if close:
        return f"Did you mean '{by_folded[close[0]]}'?"
    return otherwise or f"Choose from: {listing(by_folded.values())}."
