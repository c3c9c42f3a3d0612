"""The options of covariates, and of a template's columns."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter

from mhirt_cli.spec.fields import Codes, OneCode, Section, Text, Texts

IfMissing = Literal["stop", "drop", "indicator"]
OnTraits = Annotated[Texts, Field(min_length=1)] | None


class ColumnOptions(Section):
    missing: Codes = Field(default_factory=list)
    """Codes that mean no value."""
    valid: Codes = Field(default_factory=list)
    """All the real values, such as 0..100."""
    reference: OneCode | None = None
    """Makes the values categories, each compared with this one."""


class Covariate(ColumnOptions):
    if_missing: IfMissing | None = None
    """Replaces data.if_missing."""
    traits: OnTraits = None
    """Those that it acts on: by default, all that have items."""


class PersonCovariate(Covariate):
    centre: Literal["grand", "cluster"] = "grand"
    """`cluster` subtracts each cluster's own mean."""


def with_options(options: Any) -> BeforeValidator:
    """Lets names stand for themselves with no options."""

    def as_mapping(given: Any) -> Any:
        if isinstance(given, dict):
            return {name: {} if v in ("", "null", "~") else v for name, v in given.items()}
        names = TypeAdapter[list[str]](Texts).validate_python(given)
        if len(set(names)) < len(names):
            raise ValueError("a column is listed twice.")
        return {name: {} for name in names}

    return BeforeValidator(as_mapping, Texts | dict[str, options | None])


Columns = Annotated[dict[Text, ColumnOptions], Field(min_length=1), with_options(ColumnOptions)]
Covariates = Annotated[dict[Text, Covariate], with_options(Covariate)]
PersonCovariates = Annotated[dict[Text, PersonCovariate], with_options(PersonCovariate)]
