"""Posterior predictive checks, and the paper's three statistics. docs/results.md defines each."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from mhirt_cli.analysis.checks import Check
from mhirt_cli.analysis.item_fit import ItemFit
from mhirt_cli.analysis.odds_ratios import OddsRatios
from mhirt_cli.analysis.replicates import Replicator, replicate, replication_obstacle
from mhirt_cli.arrays import Floats, Ints, evenly_spaced, group_means
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.data.responses import Responses
from mhirt_cli.model.build import Model
from mhirt_cli.model.recording import Recording
from mhirt_cli.run.draws import Draws

SMALLEST_BOOKLET = 30
_REPLICATES_OF_ITEMS = 200
"""The items' statistics cost more than the rest."""


@dataclass(frozen=True)
class Predictive:
    checks: list[Check] = field(default_factory=list)
    items: pd.DataFrame = field(default_factory=pd.DataFrame)
    pairs: pd.DataFrame = field(default_factory=pd.DataFrame)


def predictive_checks(
    model: Model, draws: Draws, rng: np.random.Generator, faster: Replicator | None = None
) -> Predictive:
    if obstacle := replication_obstacle(model):
        raise Unsupported(obstacle)
    responses, redrawn = model.responses, Recording.of(model).of_persons
    paths, structured = model.structure.paths, model.has("loading") and not model.edits.of_traits
    items = ItemFit(responses, model.orientation.values)
    pairs = OddsRatios(responses, model.orientation.values)
    for_items = evenly_spaced(len(draws), _REPLICATES_OF_ITEMS)
    raw, references, distances = [_compact(responses.totals(responses.score))], [], []
    for number, posterior in enumerate(draws.joint()):
        kept = {name: value for name, value in posterior.items() if name not in redrawn}
        traits, scores = replicate(model, kept, rng, faster)
        raw.append(_compact(responses.totals(scores)))
        references.append(_compact(responses.totals(replicate(model, kept, rng, faster)[1])))
        if number in for_items:
            items.add(scores)
            pairs.add(scores)
        if structured:
            expected, implied = model.expected_traits(posterior), paths.covariance_at(posterior)
            residuals = (posterior["theta1"] - expected, traits - expected)
            distances.append([correlation_distance(r, implied) for r in residuals])

    checks = _of_raw_scores(model, np.array(raw), np.array(references))
    if structured:
        (observed, replicated), of = np.array(distances).T, ", ".join(model.structure.uppers)
        check = Check("reproduced_correlation", of or "the paths", observed, replicated)
        checks.append(replace(check, saturated=paths.saturated))
    of_items, item_table = items.result()
    of_pairs, pair_table = pairs.result(model.item_names, model.dataset.traits)
    return Predictive(checks + of_items + of_pairs, item_table, pair_table)


def _of_raw_scores(model: Model, raw: Ints, reference: Ints) -> list[Check]:
    responses, levels = model.responses, model.dataset.levels
    usual = responses.totals(responses.item_means(responses.score)[responses.item])
    spreads, shapes = [], []
    for v, trait in enumerate(model.dataset.traits):
        took = responses.answered[:, v] > 0
        for clusters in levels:
            per_item = raw[:, took, v] - usual[took, v]
            per_item /= responses.answered[took, v]
            spread = group_mean_sd(per_item, clusters.of_person[took])
            of = f"{trait} by {clusters.name}" if len(levels) > 1 else trait
            spreads.append(Check("group_mean_sd", of, spread[:1], spread[1:]))
        chi = score_chi_squares(
            raw[:, took, v], reference[:, took, v], booklets(responses, v)[took]
        )
        shapes.append(Check("chi_square", trait, *chi))
    return spreads + shapes


def _compact(raw_scores: Floats) -> Ints:
    """Hundreds of replicates of every person are kept."""
    return raw_scores.astype(np.min_scalar_type(int(raw_scores.max())))


def group_mean_sd(scores: Floats, cluster: Ints) -> Floats:
    """For each row of person scores, the SD of the cluster means."""
    present, cluster = np.unique(cluster, return_inverse=True)
    return group_means(scores.T, cluster, len(present)).std(axis=0, ddof=int(len(present) > 1))


def score_chi_squares(raw: Ints, reference: Ints, booklet: Ints) -> tuple[Floats, Floats]:
    """How far the observed and the replicated raw-score counts are from each draw's reference.

    `raw` holds the observed scores, then one row per draw. `reference` holds a second replicate
    of each draw, and stands in for the counts that this draw expects. Counts averaged over all
    draws would sit closer to the data that they were fitted to than to any replicate.
    """
    width = int(max(raw.max(), reference.max())) + 1
    cells = width * (int(booklet.max()) + 1)
    counts, expected = (
        np.array([np.bincount(booklet * width + row, minlength=cells) for row in rows])
        for rows in (raw, reference)
    )

    def distance(first: Ints) -> Floats:
        return ((first - expected) ** 2 / np.maximum(first + expected, 1)).sum(axis=1)

    return distance(counts[0]), distance(counts[1:])


def booklets(responses: Responses, trait: int) -> Ints:
    """Groups persons by the items of a trait that they answered.

    Those whose set of items is rare are grouped by their highest possible score instead.
    """
    _, pattern, sizes = responses.patterns(responses.trait == trait)
    highest = responses.totals(responses.categories_of_item[responses.item] - 1)[:, trait]
    group = np.where(sizes[pattern] >= SMALLEST_BOOKLET, pattern, -1 - highest)
    return np.unique(group, return_inverse=True)[1]


def correlation_distance(residuals: Floats, implied: Floats) -> float:
    """The root mean square gap between the traits' correlations and those that are implied."""
    count = residuals.shape[1]
    gaps = np.corrcoef(residuals.T) - implied[:count, :count]
    return float(np.sqrt(np.mean(gaps[np.triu_indices(count, 1)] ** 2)))
