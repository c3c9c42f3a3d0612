"""Building blocks of the spec's schema."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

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

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, extra="forbid", use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        if not isinstance(given, dict):
            raise ValueError(f"expected a mapping with keys from: {', '.join(cls.model_fields)}.")
        for key in given:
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

    @cached_property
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


MAX_CATEGORIES = 50


def _scale(given: Any) -> range | tuple[str, ...]:
    scale: range | tuple[str, ...] = ()
    if isinstance(given, list):
        scale = tuple(_code(word).text for word in given)
        if len({word.casefold() for word in scale}) < len(scale):
            raise ValueError("a category is listed twice.")
    elif ends := re.fullmatch(r"(-?\d{1,9}) *\.\. *(-?\d{1,9})", str(given)):
        scale = range(int(ends[1]), int(ends[2]) + 1)
    if len(scale) < 2:
        raise ValueError(
            "expected the lowest and the highest code, such as 1..5, or the categories from the "
            "lowest up, such as [no, perhaps, yes]."
        )
    if len(scale) > MAX_CATEGORIES:
        raise ValueError(f"that is {len(scale):,} categories; the limit is {MAX_CATEGORIES}.")
    return scale


def _beside_spec(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def _distinct(paths: list[Path]) -> list[Path]:
    if len(set(paths)) < len(paths):
        raise ValueError("a file is listed twice.")
    return paths


def listed(also: Any) -> BeforeValidator:
    """Lets a list of one be written without brackets. `also` is its element's type for editors."""
    return BeforeValidator(
        lambda given: given if isinstance(given, list | dict) else [given], also | list[also]
    )


# The last argument of each validator is the type that an editor sees in the YAML.
Scalar = str | float | bool
Text = Annotated[str, Field(min_length=1), BeforeValidator(lambda given: given, Scalar)]
Texts = Annotated[list[Text], listed(Scalar)]
OneCode = Annotated[Code, PlainValidator(_code, Scalar)]
Codes = Annotated[list[OneCode], listed(Scalar)]
Scale = Annotated[range | tuple[str, ...], PlainValidator(_scale, str | list[Scalar])]
File = Annotated[Path, AfterValidator(_beside_spec)]
Files = Annotated[list[File], Field(min_length=1), AfterValidator(_distinct), listed(str)]

type ItemSelection = list[str] | dict[str, list[str]]
"""Names, patterns and ranges; or the values wanted in columns of the item table."""

_NAMES = TypeAdapter[list[str]](Annotated[Texts, Field(min_length=1)])
_MATCH = TypeAdapter[dict[str, list[str]]](Annotated[dict[Text, Texts], Field(min_length=1)])


def _selection(given: Any) -> ItemSelection:
    return (_MATCH if isinstance(given, dict) else _NAMES).validate_python(given)


Selection = Annotated[ItemSelection, PlainValidator(_selection, Texts | dict[str, Texts])]
