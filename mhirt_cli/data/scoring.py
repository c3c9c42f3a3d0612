"""What each cell of an item counts as, under the spec's rules for that item."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mhirt_cli.arrays import Bools, Floats, Ints
from mhirt_cli.data.layout import Answers
from mhirt_cli.data.sheet import Cell
from mhirt_cli.errors import InputError, listing
from mhirt_cli.spec.data import Scoring
from mhirt_cli.spec.fields import Code, as_number

WRONG = -np.inf
DECLARE = "List it under `data.missing` or `data.wrong`, or map it under `data.recode`"
_OR_LIST = "Or list it under `data.missing` or `data.wrong`."


@dataclass(frozen=True)
class Rules:
    """For one item."""

    general: Scoring
    own: Scoring | None = None
    """Its group's, which come first, and replace the general ones key by key."""
    key: str | None = None
    scale: range | tuple[str, ...] | None = None
    """As the spec declares it."""

    def setting(self, name: str) -> Any:
        own = self.own and name in self.own.model_fields_set
        return getattr(self.own if own else self.general, name)

    @property
    def words(self) -> tuple[str, ...]:
        return self.scale if isinstance(self.scale, tuple) and self.key is None else ()

    @property
    def declared(self) -> range | None:
        """The codes, if they do not have to be learnt from the data."""
        if self.key is not None:
            return range(2)
        return range(len(self.scale)) if isinstance(self.scale, tuple) else self.scale

    def stated(self, cell: Cell) -> float | None:
        """What the spec itself says of this code."""
        replaced = self.own.model_fields_set if self.own else set()
        for name in sorted(("missing", "wrong", "recode"), key=lambda name: name not in replaced):
            for code in () if name == "recode" and self.key is not None else self.setting(name):
                if cell.matches(code):
                    fixed = {"missing": np.nan, "wrong": WRONG}
                    return fixed[name] if name in fixed else self.setting(name)[code]
        return None

    def meaning(self, cell: Cell) -> float | None:
        """A whole number, NaN if missing or `WRONG`; None if nothing explains it."""
        stated = np.nan if cell.blank else self.stated(cell)
        if stated is not None:
            if not (self.words and np.isfinite(stated)):
                return stated
            cell = Cell(str(stated))
        if cell.user_missing:
            return np.nan
        if self.words:
            return next((k for k, word in enumerate(self.words) if cell.matches(Code(word))), None)
        if self.key is not None and (options := self.setting("options")):
            return float(cell.matches(Code(self.key))) if any(map(cell.matches, options)) else None
        if cell.says_no_answer and cell.text != self.key:
            return None
        if self.key is not None:
            return float(cell.matches(Code(self.key)))
        number = as_number(cell.text)
        return number if number is not None and number.is_integer() and abs(number) < 1e9 else None


@dataclass(frozen=True)
class ItemCodes:
    """One item after keys and recoding."""

    name: str
    answers: Answers
    rules: Rules
    positions: Ints
    """Of each of its rows in the next two."""
    cells: list[Cell]
    meanings: Floats

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.positions, minlength=len(self.cells))

    @cached_property
    def used(self) -> dict[int, int]:
        """How often each code occurs, lowest first."""
        codes = np.unique(self.meanings[np.isfinite(self.meanings) & (self.counts > 0)])
        return {int(code): int(self.counts[self.meanings == code].sum()) for code in codes}

    @property
    def responses(self) -> int:
        return int(self.counts[~np.isnan(self.meanings)].sum())

    def cite(self, cells: Bools) -> str:
        """Where the first of these cells is, and what the file has there."""
        row, answers = cells[self.positions].argmax(), self.answers
        item = f" for '{self.name}'" * (answers.column != self.name)
        cell = self.cells[self.positions[row]]
        return f"{answers.table.where(answers.column, row)} holds {cell}{item}"

    def with_blanks(self, rows: Bools, kind: str, meaning: float) -> Self:
        positions = _compact(np.where(rows, np.intp(len(self.cells)), self.positions))
        cells, meanings = [*self.cells, Cell("", kind)], np.append(self.meanings, meaning)
        return replace(self, positions=positions, cells=cells, meanings=meanings)

    def require_key_chosen(self) -> None:
        if self.rules.key is not None and self.used and 1 not in self.used:
            answered = sorted({cell.text for cell in self.cells if not cell.blank})
            raise InputError(
                f"data.item_table: the key of '{self.name}' is '{self.rules.key}', but its answers "
                f"are {listing(answered)}. Correct the key, or leave the item out under "
                "`data.exclude`."
            )

    def require_within(self, scale: range) -> None:
        codes = self.meanings
        if (outside := np.isfinite(codes) & ((codes < scale[0]) | (codes > scale[-1]))).any():
            raise InputError(
                f"{self.cite(outside)}, outside the declared {scale[0]}..{scale[-1]}. {DECLARE}."
            )

    def scores(self, scale: range, reverse: bool) -> Floats:
        """For each of `cells`."""
        scores = scale[-1] - self.meanings if reverse else self.meanings - scale[0]
        return np.where(self.meanings == WRONG, 0, scores)


def read_codes(name: str, answers: Answers, rules: Rules, spec_key: str) -> ItemCodes:
    positions, cells = answers.table.distinct(answers.column, spec_key)
    meanings = []
    for cell in cells:
        meanings.append(rules.meaning(cell))
        if meanings[-1] is None:
            item = ItemCodes(name, answers, rules, positions, cells, np.zeros(0))
            cited = item.cite(np.arange(len(cells)) == len(meanings) - 1)
            only_first = np.array_equal(np.flatnonzero(positions == len(meanings) - 1), [0])
            hint = " If that row is a second header, delete it." * only_first
            raise InputError(f"{cited}, {_unexplained(cell, rules, spec_key)}{hint}")
    item = ItemCodes(name, answers, rules, _compact(positions), cells, np.array(meanings, float))
    if rules.declared:
        item.require_within(rules.declared)
    return item


def _unexplained(cell: Cell, rules: Rules, spec_key: str) -> str:
    if rules.words:
        return (
            f"which is not among its categories, {listing(rules.words)}. Add it there. {_OR_LIST}"
        )
    if cell.says_no_answer:
        return f"which is no answer. {DECLARE}."
    if rules.key is not None:
        return f"which is not among its `options`. Add it there. {_OR_LIST}"
    return (
        f"which is not a whole number. {DECLARE}. Words in order go under `data.categories`, and "
        f"options need a key in `data.item_table`. If it is no item, narrow {spec_key}."
    )


def _compact(positions: Ints) -> Ints:
    return positions.astype(np.min_scalar_type(positions.max()))
