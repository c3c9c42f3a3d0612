"""Raw codes to scores counted from 0, and each item's categories."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mhirt_cli.arrays import Bools, Floats
from mhirt_cli.data.layout import Answers
from mhirt_cli.data.table import BLANKS
from mhirt_cli.errors import InputError, listing
from mhirt_cli.spec.fields import Code, as_number
from mhirt_cli.spec.schema import Data

MAX_CATEGORIES = 20
_WRONG = -np.inf
_DECLARE = "List it under `data.missing` or `data.wrong`, or map it under `data.recode`"


@dataclass(frozen=True)
class ItemCodes:
    """One item after keys and recoding: whole numbers, NaN if missing, -inf if `wrong`."""

    name: str
    answers: Answers
    codes: Floats

    @property
    def used(self) -> list[int]:
        return [int(code) for code in np.unique(self.codes[np.isfinite(self.codes)])]

    def cite(self, rows: Bools) -> str:
        """Where the first of these rows is, and what the file has there."""
        row, table, column = int(rows.argmax()), self.answers.table, self.answers.column
        return f"{table.where(column, row)} holds '{table.cells[column].iloc[row]}'"

    def scores(self, scale: range, reverse: bool) -> Floats:
        outside = np.isfinite(self.codes) & ((self.codes < scale[0]) | (self.codes > scale[-1]))
        if outside.any():
            raise InputError(
                f"{self.cite(outside)}, outside the declared {scale[0]}..{scale[-1]}. {_DECLARE}."
            )
        scores = scale[-1] - self.codes if reverse else self.codes - scale[0]
        return np.where(self.codes == _WRONG, 0, scores)


def read_codes(
    name: str, answers: Answers, key: str | None, rules: Data, spec_key: str
) -> ItemCodes:
    positions, values = answers.table.distinct(answers.column, spec_key)
    meanings = [meaning(value, key, rules) for value in values]
    item = ItemCodes(name, answers, np.array(meanings, dtype=np.float64)[positions])
    if None in meanings:
        cited = item.cite(positions == meanings.index(None))
        raise InputError(
            f"{cited}, which is not a whole number. {_DECLARE}. "
            f"If the column is not an item, narrow {spec_key}."
        )
    if np.isnan(item.codes).all():
        raise InputError(f"{spec_key}: nobody answered the item '{name}'. Leave it out.")
    if key is not None and 1 not in item.used:
        raise InputError(
            f"data.item_table: the key of '{name}' is '{key}', but its answers are "
            f"{listing(sorted(set(values) - set(BLANKS)))}. Correct the key."
        )
    return item


def meaning(value: str, key: str | None, rules: Data) -> float | None:
    """What one cell counts as, in the terms of `ItemCodes`; None if nothing explains it."""
    if value in BLANKS or any(code.matches(value) for code in rules.missing):
        return np.nan
    if any(code.matches(value) for code in rules.wrong):
        return _WRONG
    if key is not None:
        return float(Code(key).matches(value))
    for code, score in rules.recode.items():
        if code.matches(value):
            return score
    number = as_number(value)
    return number if number is not None and number.is_integer() else None


def infer_scales(items: list[ItemCodes]) -> dict[str, range]:
    """Each item's lowest to highest code, for items of one trait.

    An item may skip a code that others use. A code that all of them skip means that the
    codes beyond it are probably not scores.
    """
    used = sorted({code for item in items for code in item.used})
    for below, above in pairwise(used):
        if above - below > 1:
            raise _stray_code(items, below, above)
    for item in items:
        if len(item.used) < 2:
            raise InputError(
                f"Everyone who answered the item '{item.name}' has the same code, so its "
                "categories are unknown. Leave it out, or declare them under `data.categories`."
            )
    return {item.name: range(item.used[0], item.used[-1] + 1) for item in items}


def _stray_code(items: list[ItemCodes], below: int, above: int) -> InputError:
    low = [np.isfinite(item.codes) & (item.codes <= below) for item in items]
    high = [item.codes >= above for item in items]
    rarer = min(high, low, key=np.count_nonzero)
    item, rows = next(pair for pair in zip(items, rarer, strict=True) if pair[1].any())
    return InputError(
        f"{item.cite(rows)}, but no item of its trait has a code between {below} and {above}. "
        f"{_DECLARE}. If it is a real category, declare the scale under `data.categories`."
    )
