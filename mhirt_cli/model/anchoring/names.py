"""What another scale adds to a model, by name: that of fixed items, or of `identification`."""

from mhirt_cli.bugs.syntax import Loops, Variable

MEAN, SD = "trait_mean", "trait_sd"
LABELS = {MEAN: "mean", SD: "sd"}
"""Under `priors:` and in the tables."""
ANCHORED = {"theta1": "anchored_theta", "u": "anchored_u", "within": "anchored_within"}
"""The structure's standardised variables, and each on that scale."""
WATCHED = "first_scores"
LINK = {MEAN, SD, WATCHED, "item_location", *ANCHORED.values()}

TABLE, FIXED, FREE = ".table", ".fixed", ".free"
"""End the names of a parameter's data: its values, the rows that have one, and the others."""


def over_fixed_rows(loops: Loops) -> bool:
    return any(isinstance(x.over, Variable) and x.over.name.endswith(FIXED) for x in loops)
