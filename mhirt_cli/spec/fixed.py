"""The `fixed:` section: item parameters that are known, and so set the scale."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveFloat

from mhirt_cli.spec.fields import File, Section, Selection, Text, Texts

_Names = Literal["plain", "1.7", "timss"]
# An editor reads 1.7 as a number.
_Convention = Annotated[_Names, BeforeValidator(str, _Names | float)]


class Fixed(Section):
    file: File
    """One row per item: a column `item`, and one for each parameter. A blank cell is free."""
    columns: dict[Text, Annotated[Texts, Field(min_length=1)]] = Field(default_factory=dict)
    """The column, or columns, of each parameter. If given, no others are read."""
    items: Selection | None = None
    """The items whose rows are used; by default all."""
    convention: _Convention = "plain"
    """`1.7` multiplies the slopes by 1.7. `timss` also takes step k as difficulty - d_k."""
    mean: float | None = None
    """Fixes each trait's mean, which is otherwise estimated."""
    sd: PositiveFloat | None = None
    """Fixes each trait's residual SD within clusters, which is otherwise estimated."""
