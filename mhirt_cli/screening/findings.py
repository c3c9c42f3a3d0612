"""The statistics and warnings that `check` reports, and that every fit begins with."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Floats
from mhirt_cli.data.dataset import Dataset
from mhirt_cli.data.items import Item
from mhirt_cli.data.layout import joined
from mhirt_cli.errors import listing
from mhirt_cli.screening.reading import reading_notes
from mhirt_cli.screening.scale import Scale
from mhirt_cli.screening.slopes import differing_slopes
from mhirt_cli.spec.fields import Code
from mhirt_cli.spec.schema import Spec

_LOW_CORRELATION = 0.1
_CLEAR = 3
"""Standard errors by which a wrong option must go with high scores to cast doubt on a key."""
_WARNINGS = {
    "constant": "Everyone has the same score on {}, which says nothing of the trait. To leave "
    "such items out, list them under `data.exclude`.",
    "key": "Check the key of {}: another option goes better with high scores on the "
    "trait's other items.",
    "reversed": "High scores on {} go with low scores on the trait's other items, but slopes are "
    "positive. Check the keys. List under `data.reverse` either these or the others, so that high "
    "scores mean more of the trait.",
    "weak": f"The item-rest correlation of {{}} is under {_LOW_CORRELATION}. Check the coding.",
    "unused": "Nobody chose {}. The category keeps its place, and its step rests on the prior.",
}


@dataclass(frozen=True)
class Findings:
    items: pd.DataFrame
    traits: pd.DataFrame
    notes: list[str]
    warnings: list[str]

    @property
    def lines(self) -> list[str]:
        return [*self.notes, *(f"Warning: {warning}" for warning in self.warnings)]


def screen(
    spec: Spec,
    dataset: Dataset,
    items: list[Item],
    unordered: Collection[str],
    fixed: Collection[str],
) -> Findings:
    """Raw scores say nothing about the items named in `unordered`. Those in `fixed` need not
    have all their categories used."""
    of_items, of_traits, warnings = [], [], _silent(dataset) + _idle_keys(dataset)
    flagged: dict[str, list[str]] = {flag: [] for flag in _WARNINGS}
    layout, clusters = dataset.layout, dataset.clusters
    for v, trait in enumerate(dataset.traits):
        own = [item for item in items if item.trait == v]
        scale = Scale(own, layout.person, len(layout.kept))
        ordered = not any(item.name in unordered for item in own)
        plain = scale.rest_correlations()
        aligned = plain if scale.signs.min() > 0 else scale.rest_correlations(scale.signs)
        for item, (correlation, _), judged in zip(own, plain, aligned, strict=True):
            flags = dict(_flags(item, *judged, ordered))
            for flag in ("constant", "unused") if item.name in fixed else ():
                flags.pop(flag, None)
            for flag, detail in flags.items():
                flagged[flag].append(detail)
            of_items.append(_item_row(item, trait, correlation if ordered else np.nan, flags))
        icc = scale.icc(clusters.of_person) if clusters and ordered else np.nan
        of_traits.append(
            {"trait": trait, "items": len(own), "persons": np.count_nonzero(scale.counts)}
            | {"alpha": scale.alpha if ordered else np.nan, "icc": icc}
        )
        warnings += [*_disconnected(trait, scale), *_slopes(trait, dataset, scale, icc)]
    named = [_WARNINGS[flag].format(listing(names)) for flag, names in flagged.items() if names]
    notes = reading_notes(spec, dataset)
    return Findings(pd.DataFrame(of_items), pd.DataFrame(of_traits), notes, named + warnings)


def _item_row(
    item: Item, trait: str, item_rest: float, flags: Collection[str]
) -> dict[str, object]:
    counts = zip(item.codes, item.score_counts, strict=True)
    return {
        "item": item.name,
        "trait": trait,
        "responses": item.source.responses,
        "mean": item.mean,
        "sd": item.sd,
        "item_rest": item_rest,
        "counts": "; ".join(f"{code}={count}" for code, count in counts),
        "flags": " ".join(flags),
    }


def _flags(
    item: Item, correlation: float, of_cells: Floats, ordered: bool
) -> Iterator[tuple[str, str]]:
    if not item.sd:
        yield "constant", item.name
        return
    if ordered and (rival := _better_option(item, correlation, of_cells)):
        yield "key", f"{item.name} (key {item.source.rules.key}; try {rival})"
    elif ordered and correlation < _LOW_CORRELATION:
        against = correlation < -1 / np.sqrt(item.source.responses)
        yield "reversed" if against else "weak", f"{item.name} ({correlation:.2f})"
    if unused := [code for code, n in zip(item.codes, item.score_counts, strict=True) if not n]:
        yield "unused", f"{' or '.join(map(str, unused))} on {item.name}"


def _better_option(item: Item, correlation: float, of_cells: Floats) -> str | None:
    source = item.source
    if source.rules.key is None:
        return None
    others = [not cell.matches(Code(source.rules.key)) for cell in source.cells]
    rivals = np.where(np.isfinite(source.meanings) & others, np.nan_to_num(of_cells), 0)
    clear = rivals.max() > max(correlation, _CLEAR / np.sqrt(source.responses))
    return source.cells[rivals.argmax()].text if clear and not item.reverse else None


def _silent(dataset: Dataset) -> list[str]:
    ids = joined(dataset.layout.id_columns[dataset.silent])
    return [
        f"{len(ids):,} person(s) answered nothing, so their scores rest on the prior alone: "
        f"{listing(ids, 5)}."
    ] * bool(ids)


def _idle_keys(dataset: Dataset) -> list[str]:
    absent = [
        name for name in dataset.finder.answer_keys() if name not in dataset.layout.rows_of_item
    ]
    raw = [
        i.name
        for i in dataset.items
        if i.source.rules.key is None and i.name not in dataset.finder.listed
    ]
    return [
        f"The item table has keys for {listing(absent, 5)}, which the data lack, and no row for "
        f"{listing(raw, 5)}. If these are the same items, spell them alike."
    ] * bool(absent and raw)


def _disconnected(trait: str, scale: Scale) -> list[str]:
    sets = listing((f"[{listing(names, 3)}]" for names in scale.linked_sets), 4)
    return [
        f"The booklets of {trait} are disconnected: no person links the items {sets}. Their "
        "difficulties are comparable only if the booklets were handed out at random."
    ] * (len(scale.linked_sets) > 1)


def _slopes(trait: str, dataset: Dataset, scale: Scale, icc: float) -> list[str]:
    return [
        f"The slope of {trait} on {own.covariate} is {own.within:.3g} within clusters but "
        f"{own.between:.3g} between them (raw-score SDs), and one effect would blend the two. Add "
        f"mean({own.covariate.partition('=')[0]}) to the clusters' covariates."
        for own in differing_slopes(dataset, scale.raw_scores, icc)
    ]
