"""The `study:` section."""

import math
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PlainValidator

from mhirt_cli.spec.fields import Scalar, Section, Text

MAX_CONDITIONS = 1000

type Levels = list[str] | dict[str, dict[str, Any]]


def _levels(given: Any) -> Levels:
    if given and isinstance(given, list) and all(isinstance(value, str) for value in given):
        if len(set(given)) < len(given):
            raise ValueError("a value is listed twice.")
        return given
    if given and isinstance(given, dict) and all(isinstance(x, dict) for x in given.values()):
        return given
    raise ValueError(
        "expected a list of values for this key, as in `simulate.persons: [500, 2000]`, or named "
        "changes to the spec, as in `size: {small: {simulate: {persons: 500}}, usual: {}}`."
    )


def _few_enough(factors: dict[str, Levels]) -> dict[str, Levels]:
    if (count := math.prod(map(len, factors.values()))) > MAX_CONDITIONS:
        raise ValueError(f"these cross to {count:,} conditions; the limit is {MAX_CONDITIONS:,}.")
    return factors


class Study(Section):
    replications: int = Field(20, ge=2, le=100_000)
    conditions: Annotated[
        dict[
            Text,
            Annotated[Levels, PlainValidator(_levels, list[Scalar] | dict[str, dict[str, Any]])],
        ],
        AfterValidator(_few_enough),
    ] = Field(default_factory=dict)
    """Factors to cross: a dotted key with its values, or a name with named changes to the spec."""
    redraw: bool = False
    """Whether each replication draws the parameters anew, as well as the persons and clusters."""
