"""Building blocks of the spec's schema."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)

from mhirt_cli.errors import suggestion


class Section(BaseModel):
    """A mapping in the spec. Unknown keys are errors."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    unsupported: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        if not isinstance(given, dict):
            raise ValueError(f"expected a mapping with keys from: {', '.join(cls.model_fields)}.")
        for key in given:
            if key in cls.unsupported:
                raise ValueError(f"'{key}' is not supported by this version of mhirt. Remove it.")
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggestion(key, cls.model_fields)}")
        return given


def as_number(text: str) -> float | None:
    """The finite number that `text` spells, if it spells one."""
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text):
        return float(text) if math.isfinite(float(text)) else None
    return None


@dataclass(frozen=True)
class Code:
    """A value in a data file, such as `9` or `omitted`, or a range such as `10..19`."""

    text: str

    def __post_init__(self) -> None:
        if self.span and self.span[0] > self.span[1]:
            raise ValueError(f"the range {self.text} runs backwards.")

    @property
    def span(self) -> tuple[float, float] | None:
        first, dots, last = self.text.partition("..")
        low, high = as_number(first.strip()), as_number((last if dots else first).strip())
        return None if low is None or high is None else (low, high)

    def matches(self, value: str) -> bool:
        """Numbers match by value (9 is 9.0) and words in any letter case."""
        number = as_number(value)
        if self.span and number is not None:
            return self.span[0] <= number <= self.span[1]
        return value.casefold() == self.text.casefold()

    def overlaps(self, other: "Code") -> bool:
        if self.span and other.span:
            return self.span[0] <= other.span[1] and other.span[0] <= self.span[1]
        return self.matches(other.text)


def _code(given: Any) -> Code:
    if isinstance(given, list | dict):
        raise ValueError("expected one code, such as 9, or a range, such as 10..19.")
    return Code(str(given))


def _scale(given: Any) -> range:
    ends = re.fullmatch(r"(-?\d+) *\.\. *(-?\d+)", str(given))
    if not ends or int(ends[1]) >= int(ends[2]):
        raise ValueError("expected the lowest and the highest code, such as 1..5.")
    return range(int(ends[1]), int(ends[2]) + 1)


def _beside_spec(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | dict) else [given]


Listed = BeforeValidator(_listed)
"""Lets a list of one be written without brackets."""

Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], Listed]
OneCode = Annotated[Code, PlainValidator(_code)]
Codes = Annotated[list[OneCode], Listed]
Scale = Annotated[range, PlainValidator(_scale)]
File = Annotated[Path, AfterValidator(_beside_spec)]

type ItemSelection = list[str] | dict[str, list[str]]
"""Names, patterns and ranges; or the values wanted in columns of the item table."""

_NAMES = TypeAdapter[list[str]](Annotated[Texts, Field(min_length=1)])
_MATCH = TypeAdapter[dict[str, list[str]]](Annotated[dict[Text, Texts], Field(min_length=1)])


def _selection(given: Any) -> ItemSelection:
    return (_MATCH if isinstance(given, dict) else _NAMES).validate_python(given)


Selection = Annotated[ItemSelection, PlainValidator(_selection)]
