"""Posterior predictive checks. docs/results.md defines each statistic.

Each replicate keeps one posterior draw's parameters and cluster effects, and draws new
persons and their responses to the items that the real persons answered.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values, group_means
from mhirt_cli.bugs.distributions import draw_categories
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.data.responses import Responses
from mhirt_cli.model.build import Model
from mhirt_cli.model.locating import invalid_probabilities
from mhirt_cli.model.recording import Recording
from mhirt_cli.model.structure import implied_correlations
from mhirt_cli.run.draws import Draws

type Replicator = Callable[[Values, np.random.Generator], Floats | None]
"""Draws raw scores, as persons by traits, given all unknowns; or leaves it to the evaluator."""

_SMALLEST_BOOKLET = 30


@dataclass(frozen=True)
class Check:
    statistic: str
    of: str
    p: float
    observed: float
    replicated: float
    saturated: bool = False
    """The model can reproduce this statistic whatever the data, so it tests nothing."""

    @property
    def misfit(self) -> bool:
        return not self.saturated and not 0.025 <= self.p <= 0.975


def predictive_checks(
    model: Model, draws: Draws, rng: np.random.Generator, faster: Replicator | None = None
) -> list[Check]:
    if obstacle := replication_obstacle(model):
        raise Unsupported(obstacle)
    responses, clusters = model.responses, model.dataset.clusters
    parent = model.structure.parent if model.has("loading") and not model.edits.of_traits else None
    redrawn = Recording.of(model).of_persons
    replicates, references, distances = [], [], []
    for posterior in draws.joint():
        kept = {name: value for name, value in posterior.items() if name not in redrawn}
        traits, raw_scores = _replicate(model, kept, rng, faster)
        replicates.append(raw_scores)
        references.append(_replicate(model, kept, rng, faster)[1])
        if parent:
            expected, loadings = model.expected_traits(posterior), posterior["loading"]
            residuals = (posterior["theta1"] - expected, traits - expected)
            distances.append([correlation_distance(r, loadings) for r in residuals])

    raw = np.array([_compact(responses.totals(responses.score)), *replicates])
    reference = np.array(references)
    usual = responses.totals(responses.item_means(responses.score)[responses.item])
    spreads, shapes = [], []
    for v, trait in enumerate(model.dataset.traits):
        took = responses.answered[:, v] > 0
        if clusters:
            per_item = raw[:, took, v] - usual[took, v]
            per_item /= responses.answered[took, v]
            spread = group_mean_sd(per_item, clusters.of_person[took])
            spreads.append(_check("group_mean_sd", trait, spread[:1], spread[1:]))
        chi = score_chi_squares(
            raw[:, took, v], reference[:, took, v], booklets(responses, v)[took]
        )
        shapes.append(_check("chi_square", trait, *chi))
    checks = spreads + shapes
    if parent:
        observed, replicated = np.array(distances).T
        saturated = model.structure.trait_count <= 3
        checks.append(_check("reproduced_correlation", parent, observed, replicated, saturated))
    return checks


def replication_obstacle(model: Model) -> str | None:
    """Why new persons and their responses cannot be drawn, if they cannot."""
    recording = Recording.of(model)
    kept = {*recording.traced, *recording.thinned} - {*recording.of_persons}
    return model.evaluator.drawing_obstacle(model.evaluator.outcomes, kept)


def _replicate(
    model: Model, kept: Values, rng: np.random.Generator, faster: Replicator | None
) -> tuple[Floats, Ints]:
    """New persons' traits and raw scores, each as persons by traits."""
    program = model.program
    wanted = program.needs(model.evaluator.outcomes, kept) & {*program.unknowns}
    values = program.evaluate(kept, ["theta1", *wanted], rng)
    if faster and (totals := faster(values, rng)) is not None:
        return values["theta1"], _compact(totals)
    table = model.evaluator.probabilities(values)
    if not table.min() >= 0 and (problem := invalid_probabilities(model, table)):
        raise Unsupported(f"In a replicate, {problem}")
    scores = draw_categories(table, rng)
    return values["theta1"], _compact(model.responses.totals(scores))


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
    answered = np.zeros((responses.shape[0], len(responses.trait_of_item)), dtype=bool)
    answered[responses.person, responses.item] = responses.trait == trait
    patterns = np.packbits(answered, axis=1)
    _, pattern, sizes = np.unique(patterns, axis=0, return_inverse=True, return_counts=True)
    highest = responses.totals(responses.categories_of_item[responses.item] - 1)[:, trait]
    group = np.where(sizes[pattern] >= _SMALLEST_BOOKLET, pattern, -1 - highest)
    return np.unique(group, return_inverse=True)[1]


def correlation_distance(residuals: Floats, loadings: Floats) -> float:
    """The root mean square gap between the traits' correlations and the loadings' products."""
    gaps = np.corrcoef(residuals.T) - implied_correlations(loadings)
    return float(np.sqrt(np.mean(gaps[np.triu_indices(len(loadings), 1)] ** 2)))


def _check(
    statistic: str, of: str, observed: Floats, replicated: Floats, saturated: bool = False
) -> Check:
    p = float(np.mean(replicated >= observed))
    return Check(statistic, of, p, float(observed.mean()), float(replicated.mean()), saturated)
