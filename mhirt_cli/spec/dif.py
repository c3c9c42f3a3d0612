"""The `dif:` section."""

from typing import Annotated

from pydantic import Field

from mhirt_cli.spec.fields import Section, Selection, Texts


class Dif(Section):
    by: Annotated[Texts, Field(min_length=1)]
    """The covariates between whose groups the items may differ."""
    anchors: Selection | None = None
    """Items that are taken not to differ. Without any, a shrinkage prior takes most not to."""
