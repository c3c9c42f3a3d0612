"""The `simulate:` section: sizes, design and generating values."""

from typing import Annotated, Any, Self

from pydantic import Field, FiniteFloat, PlainValidator, TypeAdapter, model_validator

from mhirt_cli.spec.fields import Section, Selection, Text, Texts
from mhirt_cli.spec.priors import ItemPrior


class Exchangeable(Section):
    """A covariance matrix with one variance and one correlation."""

    variance: float = Field(gt=0)
    correlation: float = Field(0, gt=-1, lt=1)


type Value = float | list[float] | ItemPrior | Exchangeable


def _value(given: Any) -> Value:
    if isinstance(given, dict):
        return (Exchangeable if "variance" in given else ItemPrior).model_validate(given)
    kind = list[FiniteFloat] if isinstance(given, list) else FiniteFloat
    return TypeAdapter[Any](kind).validate_python(given)


def _column(given: Any) -> list[str] | ItemPrior:
    if isinstance(given, dict):
        return ItemPrior.model_validate(given)
    return TypeAdapter[list[str]](Annotated[Texts, Field(min_length=2)]).validate_python(given)


type Counts = int | dict[str, int]


def _counts(given: Any) -> Counts:
    count: Any = Annotated[int, Field(ge=2)]
    kind = dict[str, count] if isinstance(given, dict) else count
    return TypeAdapter[Any](kind).validate_python(given)


class Raters(Section):
    column: Text = "rater"
    count: int = Field(ge=2)
    per_person: int = Field(2, ge=1)

    @model_validator(mode="after")
    def _enough(self) -> Self:
        if self.per_person > self.count:
            raise ValueError("`per_person` cannot exceed `count`.")
        return self


class Simulation(Section):
    persons: int = Field(ge=2, le=10_000_000)
    clusters: Annotated[Counts | None, PlainValidator(_counts, Counts)] = None
    """Their number; with several levels, the number at each."""
    seed: int = Field(1, ge=0)
    items: Texts = Field(default_factory=list)
    booklets: list[Selection] = Field(default_factory=list)
    missing: float = Field(0, ge=0, lt=1)
    position: Text | None = None
    raters: Raters | None = None
    columns: dict[
        Text, Annotated[list[str] | ItemPrior, PlainValidator(_column, Texts | ItemPrior)]
    ] = Field(default_factory=dict)
    values: dict[Text, Annotated[Value, PlainValidator(_value, Value)]] = Field(
        default_factory=dict
    )
