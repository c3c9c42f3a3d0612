"""Item fit: each item's answers in groups of persons with like scores on the trait's other items.

It is the idea of Orlando and Thissen's (2000) S-X2, with replicates for the expected counts. The
data and the replicates are grouped by one rule, so the check holds under any booklet design.
"""

import numpy as np
import pandas as pd

from mhirt_cli.analysis.checks import Check, standardised, worst_of
from mhirt_cli.arrays import Floats, Ints, group_means
from mhirt_cli.data.responses import Responses

GROUPS, _GROUP_WIDTH = 7, 0.6
"""The width is in SDs of the rest scores."""
_ASPECTS = ("level", "slope", "bend", "shape")


class ItemFit:
    def __init__(self, responses: Responses, values: Floats) -> None:
        """`values` holds each item's scores for its categories, rising with the trait."""
        self._responses, self._values = responses, values
        self._first_category = responses.item * values.shape[1]
        own = values.take(self._first_category + responses.score)
        usual = self._rest(responses.item_means(own)[responses.item])
        others = np.maximum(responses.answered.take(responses.cell) - 1, 1)
        rest = (self._rest(own) - usual) / others
        sd = np.sqrt(group_means(rest**2, responses.trait, responses.shape[1]))
        self._slope = 1 / (others * _GROUP_WIDTH * np.maximum(sd, 1e-6)[responses.trait])
        self._offset = GROUPS / 2 - usual * self._slope
        self._counts = [self.counts(responses.score)]

    def counts(self, scores: Ints) -> Ints:
        """Groups by items by categories."""
        category, size = self._first_category + scores, self._values.size
        place = self._rest(self._values.take(category)) * self._slope + self._offset
        group = place.clip(0, GROUPS - 1).astype(np.intp)
        counts = np.bincount(group * size + category, minlength=GROUPS * size)
        return counts.astype(np.int32).reshape(GROUPS, *self._values.shape)

    def add(self, replicate: Ints) -> None:
        self._counts.append(self.counts(replicate))

    def result(self) -> tuple[list[Check], pd.DataFrame]:
        # The cube root makes a chi-square nearly normal, whatever its degrees of freedom.
        z = standardised(np.cbrt(chi_square_parts(self._counts)))
        sizes, aspect = z.max(axis=2), np.array(_ASPECTS)[z[0].argmax(axis=1)]
        check, flagged = worst_of("item_fit", "worst item", sizes)
        table = {"fit_z": sizes[0], "fit_p": (sizes[1:] >= sizes[0]).mean(axis=0)}
        return [check], pd.DataFrame(table | {"misfit": flagged, "worst_in": aspect})

    def _rest(self, values: Floats) -> Floats:
        return self._responses.totals(values).take(self._responses.cell) - values


def chi_square_parts(tables: list[Ints]) -> Floats:
    """Tables by items by aspects: each item's chi-square, split into orthogonal polynomials over
    the groups. An item's own parameters fit the first parts by design, where only the replicates
    then vary; in one sum, that would drown a misfit in the others."""
    usual = np.mean(tables, axis=0)
    shares = usual / np.maximum(usual.sum(axis=2, keepdims=True), 1e-12)
    variances = (usual * (1 - shares)).transpose(1, 2, 0)
    powers = np.vander(np.linspace(-1, 1, GROUPS), increasing=True)
    # The 1 keeps a cell that expects almost nobody from deciding.
    scale = np.sqrt(variances + 1)
    bases = np.linalg.qr((variances / scale)[..., None] * powers)[0] / scale[..., None]
    parts = []
    for counts in tables:
        gaps = counts - counts.sum(axis=2, keepdims=True) * shares
        squares = (np.einsum("gik,ikgj->ikj", gaps, bases) ** 2).sum(axis=1)
        parts.append(np.add.reduceat(squares, np.arange(len(_ASPECTS)), axis=1))
    return np.array(parts)
