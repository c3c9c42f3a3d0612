"""One file's table as it was read. A column becomes text only when it is asked for."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Ints
from mhirt_cli.errors import InputError
from mhirt_cli.spec.fields import Code, as_number

BLANKS = ("", "NA")
"""How spreadsheets and R write a cell that has no value."""
NO_VALUE = re.compile(r"\.|NA|#?N/A|NaN|NULL|#[A-Z/0]+[!?]")
"""How other programs write one, or a formula's error."""
_NO_ANSWER = re.compile(
    r"omitted|not (reached|administered|applicable)|no (answer|response)|valid skip|refus(ed|al)$"
    r"|do(n.?t| not) know|^missing$|invalid$",
    re.IGNORECASE,
)
_DECIMAL_COMMA = re.compile(r"^([+-]?\d*),(\d+([eE].\d+)?)$")


class Cell(NamedTuple):
    text: str
    label: str = ""
    user_missing: bool = False
    """Whether an SPSS or Stata file declares it so."""

    @property
    def blank(self) -> bool:
        return self.text in BLANKS

    @property
    def says_no_answer(self) -> bool:
        return bool(_NO_ANSWER.search(self.label or self.text) or NO_VALUE.fullmatch(self.text))

    @property
    def value(self) -> str:
        """The same for all spellings of one number or word."""
        number = as_number(self.text)
        return self.text.casefold() if number is None else f"{number:.15g}"

    def matches(self, code: Code) -> bool:
        """A word may also be the value's label."""
        by_label = bool(self.label) and not code.span and code.matches(self.label.rstrip("* "))
        as_in_stata = self.user_missing and code.text == f".{self.text}"
        return by_label or as_in_stata or code.matches(self.text)

    def __str__(self) -> str:
        return f"'{self.text}'" + (f" ({self.label})" if self.label else "")


@dataclass(frozen=True)
class Sheet:
    name: str
    cells: pd.DataFrame
    """Indexed by the number of the line or row."""
    unit: str = "row"
    thousands_mark: str = ","
    """What the program that saved it might have put between thousands."""
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    user_missing: dict[str, list[Code]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What was passed over in reading it."""

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for column in filter(None, self.cells.columns):
            spellings.setdefault(column.casefold(), []).append(column)
        return spellings

    def has(self, name: str) -> bool:
        return name.casefold() in self._spellings

    def find(self, name: str) -> str:
        """Its own spelling of a column that it has."""
        found = self._spellings[name.casefold()]
        found = [column for column in found if column == name] or found
        if len(found) > 1:
            raise InputError(
                f"{self.name} has {len(found)} columns named '{name}'. Rename all but one."
            )
        return found[0]

    def texts(self, name: str, rows: Ints | slice = slice(None)) -> tuple[Ints, list[str]]:
        """Each row's position in a list of the column's texts, which may repeat."""
        positions, values = pd.factorize(self.cells[self.find(name)].array[rows])
        texts = list(map(as_text, values.tolist()))
        if (absent := positions < 0).any():
            return np.where(absent, len(texts), positions), [*texts, ""]
        return positions, texts

    def described(self, name: str, texts: list[str]) -> list[Cell]:
        own = self.find(name)
        labels, codes = self.labels.get(own, {}), self.user_missing.get(own, [])
        if not (labels or codes):
            return list(map(Cell, texts))
        return [Cell(t, labels.get(t, ""), any(code.matches(t) for code in codes)) for t in texts]


def as_text(value: object) -> str:
    """A whole number has no decimals, so that an id or a code is the same from any format."""
    if isinstance(value, str):
        # So that an accent matches however it was typed.
        return normalize("NFC", value.strip())
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def with_decimal_point(text: str) -> str:
    return _DECIMAL_COMMA.sub(r"\1.\2", text) if "," in text else text


def could_be_thousands(text: str, mark: str) -> bool:
    return bool(re.fullmatch(rf"[+-]?[1-9]\d?\d?[{mark}]\d{{3}}", text))


def blank_rows(cells: pd.DataFrame) -> Ints:
    rows = np.arange(len(cells))
    for k in range(cells.shape[1]):
        if len(rows):
            column = cells.iloc[rows, k]
            rows = rows[(column.isna() | (column.astype(str).str.strip() == "")).to_numpy()]
    return rows
