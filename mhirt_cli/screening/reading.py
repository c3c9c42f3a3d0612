"""What was made of the files, so that nothing is dropped or recoded unseen."""

from collections import Counter

import numpy as np

from mhirt_cli.data.dataset import Dataset
from mhirt_cli.data.items import starred_keys
from mhirt_cli.data.scoring import WRONG
from mhirt_cli.errors import listing
from mhirt_cli.spec.schema import Spec


def reading_notes(spec: Spec, dataset: Dataset) -> list[str]:
    return [
        *dataset.notes,
        *_absent_columns(dataset),
        *_keys(spec, dataset),
        *_other_codes(dataset),
        *_centring(spec),
    ]


def _absent_columns(dataset: Dataset) -> list[str]:
    names = [] if dataset.layout.long else [item.name for item in dataset.items]
    return [
        f"{sheet.name} lacks {listing(absent, 5)}, which count as not given there."
        for sheet in dataset.layout.table.sheets
        if (absent := [name for name in names if not sheet.has(name)])
    ]


def _keys(spec: Spec, dataset: Dataset) -> list[str]:
    listed, names = dataset.finder.answer_keys(), [item.name for item in dataset.items]
    starred = starred_keys(spec.data, dataset.layout, [n for n in names if n not in listed])
    sources = {"the item table": len(listed.keys() & names), "starred value labels": len(starred)}
    counts = listing(f"{count:,} from {source}" for source, count in sources.items() if count)
    return [f"Answer keys: {counts}."] * bool(counts)


def _other_codes(dataset: Dataset) -> list[str]:
    found: dict[str, Counter[str]] = {}
    for source in (item.source for item in dataset.items):
        for cell, meaning, count in zip(source.cells, source.meanings, source.counts, strict=True):
            if count and not np.isfinite(meaning) and (cell.label or not cell.blank):
                kind = "wrong" if meaning == WRONG else "missing"
                if cell.user_missing and source.rules.stated(cell) is None:
                    kind = "missing, because the file declares them so"
                name = f"blank ({cell.label})" if cell.blank else str(cell)
                found.setdefault(kind, Counter())[name] += int(count)
    return [
        f"Counted as {kind}: {listing(f'{n:,} x {code}' for code, n in counts.most_common())}."
        for kind, counts in sorted(found.items())
    ]


def _centring(spec: Spec) -> list[str]:
    centred = [name for name, options in spec.covariates.items() if options.centre == "cluster"]
    return [f"Centred on the mean of each cluster: {listing(centred)}."] * bool(centred)
