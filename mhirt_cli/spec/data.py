"""The `data:` section: the files, their layout, and how answers are scored."""

from itertools import combinations
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from mhirt_cli.spec.covariates import Columns, IfMissing
from mhirt_cli.spec.fields import (
    Codes,
    File,
    Files,
    OneCode,
    Scale,
    Section,
    Selection,
    Text,
    Texts,
)


class ItemRule(Section):
    items: Selection | None = None
    """By default, those that no other rule covers."""


class CategoryRule(ItemRule):
    codes: Scale


def _category_rules(given: Any) -> Any:
    rules = isinstance(given, list) and all(isinstance(part, dict) for part in given)
    return given if rules else [{"codes": given}]


class Scoring(Section):
    missing: Codes = Field(default_factory=list)
    """Codes that mean no response."""
    wrong: Codes = Field(default_factory=list)
    """Codes that get the lowest score."""
    recode: dict[OneCode, int] = Field(default_factory=dict)
    """Codes to whole numbers, for items without a key."""
    options: Codes = Field(default_factory=list)
    """The answers that items with a key offer."""
    omitted: Literal["wrong", "missing"] | None = None
    """What a blank counts as, if the person answered a later item."""
    not_reached: Literal["wrong", "missing"] | None = None
    """What a blank counts as, if it comes after the person's last answer."""

    @field_validator("omitted", "not_reached", mode="before")
    @classmethod
    def _about_blanks(cls, given: Any) -> Any:
        if given not in ("wrong", "missing"):
            raise ValueError(
                "this says what a blank counts as: wrong or missing. List a code, such as 9, "
                "under `wrong` or `missing`."
            )
        return given

    @model_validator(mode="after")
    def _one_meaning_per_code(self) -> Self:
        keys = ("missing", "wrong", "recode")
        codes = [(key, code) for key in keys for code in getattr(self, key)]
        for (key, code), (other_key, other) in combinations(codes, 2):
            if (key != other_key or key == "recode") and code.overlaps(other):
                raise ValueError(
                    f"{code.text} under `{key}` and {other.text} under `{other_key}` cover the "
                    "same code. Give each code one meaning."
                )
        return self


class ScoringRule(Scoring, ItemRule):
    pass


class Long(Section):
    item: Text
    response: Text


class Booklets(Section):
    id: Text
    """The column that names each person's booklet."""
    items: Annotated[dict[OneCode, Selection], Field(min_length=1)]
    """Each booklet's items, in the order in which they were given."""


class Data(Scoring):
    file: Files
    """CSV, TSV, Excel, SPSS, Stata or Parquet, relative to the spec. Several are stacked."""
    id: Texts = Field(default_factory=list)
    """The column, or columns, that tell the persons apart."""
    long: Long | None = None
    """For a file with one row per response."""
    encoding: Text | None = None
    """Of text files, if not UTF-8."""
    item_table: File | None = None
    """One row per item: a column `item`, optionally `key`, and any others."""
    starred_keys: bool = True
    """Whether a value label that ends in * marks an item's key."""
    scoring: list[ScoringRule] = Field(default_factory=list)
    """Codes and blanks for groups of items."""
    categories: Annotated[
        list[CategoryRule], BeforeValidator(_category_rules, Scale | list[CategoryRule])
    ] = Field(default_factory=list)
    """Such as 1..5 or [no, perhaps, yes]; or rules with `items` and `codes`."""
    reverse: Selection | None = None
    """Items whose highest code is their lowest score."""
    exclude: Selection | None = None
    """Items to leave out, though a trait selects them."""
    booklets: Booklets | None = None
    """Tells a blank that was skipped from an item that was not given."""
    if_missing: IfMissing = "stop"
    """What to do about a person without a value of a covariate."""
    columns: dict[Text, Columns] = Field(default_factory=dict)
    """Which of your columns a template's columns are."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f"'{name}' is unknown. Try cp1252, latin-1 or utf-16.") from None
        return name

    @field_validator("reverse", "exclude", mode="wrap")
    @classmethod
    def _none_selected(cls, given: Any, validate: Any) -> Any:
        return None if given == [] else validate(given)

    def with_blanks_missing(self) -> Self:
        unset = {"omitted": None, "not_reached": None}
        scoring = [rule.model_copy(update=unset) for rule in self.scoring]
        return self.model_copy(update=unset | {"scoring": scoring, "booklets": None})

    @model_validator(mode="after")
    def _fits_long_data(self) -> Self:
        if self.long and not self.id:
            raise ValueError("long data need `id`, the column that tells the persons apart.")
        if self.long and self.booklets:
            raise ValueError(
                "long data need no `booklets`: a row with a blank response is an item that was "
                "given. Set `omitted` and `not_reached` to say what it counts as."
            )
        return self
