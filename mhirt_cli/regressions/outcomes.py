"""The observed outcomes of the regressions: raw scores, and the plausible values of a file."""

from pathlib import Path

import numpy as np
import pandas as pd

from mhirt_cli.analysis.ppmc import SMALLEST_BOOKLET
from mhirt_cli.arrays import Floats, Ints, group_means, group_sums
from mhirt_cli.data.dataset import persons_rows
from mhirt_cli.data.files import on_disk
from mhirt_cli.data.layout import Layout, joined
from mhirt_cli.data.responses import Responses
from mhirt_cli.data.selection import ItemFinder
from mhirt_cli.data.table import read_table
from mhirt_cli.data.variables import read_complete
from mhirt_cli.errors import InputError, listing
from mhirt_cli.run.folder import RunFolder
from mhirt_cli.run.identity import Identity, file_hashes
from mhirt_cli.run.saved import Run
from mhirt_cli.spec.covariates import ColumnOptions
from mhirt_cli.spec.loader import load_spec


def raw_scores(responses: Responses, signs: Floats) -> Floats:
    """Standardised within booklet; NaN without an answer. `signs` gives each trait's items a
    weight of 1, -1 or 0.

    For those who answered their whole booklet it is the sum. Others' scores are means over the
    items that they answered, each taken from its mean in the booklet.
    """
    booklet, persons = booklets(responses), responses.shape[0]
    cell = booklet[responses.person] * len(responses.trait_of_item) + responses.item
    gaps = responses.score - group_means(responses.score.astype(float), cell, cell.max() + 1)[cell]
    weights = signs[responses.trait]
    counts = group_sums(np.abs(weights), responses.person, persons)
    totals = group_sums(gaps * weights, responses.person, persons)
    scores = pd.Series(totals / np.where(counts > 0, counts, np.nan))
    groups = scores.groupby(booklet)
    return ((scores - groups.transform("mean")) / groups.transform("std", ddof=0)).to_numpy()


def booklets(responses: Responses) -> Ints:
    """The sets of items that many persons answered, and that are no part of another such set.
    Each person goes to the one that holds most of their items."""
    sets, own, sizes = responses.patterns()
    if not len(common := sets[sizes >= SMALLEST_BOOKLET].astype(np.float32)):
        return np.zeros(len(own), dtype=np.intp)
    whole = common[((common @ common.T) == common.sum(axis=1)[:, None]).sum(axis=1) == 1]
    return (sets @ whole.T).argmax(axis=1)[own]


def our_values(run: Run, trait: str) -> Floats:
    """Sets by persons."""
    names = [f"{trait}_pv{k + 1}" for k in range(run.record["scores"]["plausible_values"])]
    return run.plausible_values[names].dropna().to_numpy().T


def posterior_means(run: Run, trait: str) -> Floats:
    """In SDs of the trait itself, which theirs falls short of."""
    scores, means = run.record["scores"], run.scores[trait].dropna().to_numpy()
    unit = scores["origin_and_unit"].get(trait, (0, 1))[1]
    return (means - means.mean()) / (unit * scores["sd"][trait])


def file_values(run: Run, selection: list[str], file: Path | None) -> tuple[list[str], Floats]:
    """The columns' names, and their values as sets by persons."""
    folder = (run.path / run.record["spec_folder"]).resolve()
    spec = load_spec(run.path / "spec.yaml", variant=run.record["variant"], folder=folder)
    saved = Identity.read(RunFolder(run.path)).files
    if not spec.data.id and (file or file_hashes(spec) != saved):
        raise InputError(
            "--values: with no `data.id`, only the fit's own, unchanged files will do."
        )
    paths = [file] if file else spec.data.file
    if not file and not all(on_disk(path)[0].exists() for path in paths):
        raise InputError(
            f"--values: the fit's data are no longer at {listing(paths)}. Name them with --data."
        )
    table = persons_rows(spec, read_table(paths, spec.data.encoding, spec.data.id, "--data"))
    names = ItemFinder(table.columns, f"column of {table.name}", None).select(selection, "--values")
    layout = Layout.of(table, spec.data)
    rows = pd.Index(joined(layout.everyone)).get_indexer(pd.Index(run.precedent.persons))
    if (rows < 0).any():
        absent = np.array(run.precedent.persons)[rows < 0]
        raise InputError(
            f"--values: {table.name} has no row for the person(s) {listing(absent, 5)}."
        )
    persons = layout.persons(names, "--values").rows(rows)
    try:
        columns = [read_complete(persons, n, ColumnOptions(), "--values", True) for n in names]
    except InputError as error:
        # The rest of its advice is about a spec.
        raise InputError(f"{str(error).partition('. ')[0]}. Every person needs a value.") from None
    for name, column in zip(names, columns, strict=True):
        if name not in column or not np.ptp(column[name]):
            raise InputError(f"--values: '{name}' must hold numbers that vary.")
    return names, np.array([column[name] for name, column in zip(names, columns, strict=True)])
