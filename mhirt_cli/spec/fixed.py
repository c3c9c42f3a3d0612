"""The `fixed:` section: item parameters that are known, and so set the scale."""

from mhirt_cli.spec.fields import File, Section


class Fixed(Section):
    file: File
    """One row per item: a column `item`, and one for each parameter."""
