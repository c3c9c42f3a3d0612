"""The `scores:` section."""

from pydantic import Field, PositiveFloat

from mhirt_cli.spec.fields import Section


class ReportingScale(Section):
    mean: float
    sd: PositiveFloat


class Scores(Section):
    plausible_values: int = Field(10, ge=2, le=100)
    """How many sets to draw."""
    scale: ReportingScale | None = None
    """Such as {mean: 500, sd: 100}, for scores and plausible values."""
