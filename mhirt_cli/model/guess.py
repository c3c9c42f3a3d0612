"""A rough, deterministic estimate of the model from its data.

It places the starting values and tunes the sampler. A poor guess costs time, never accuracy.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from mhirt_cli.arrays import Floats, Ints, Values, group_means, group_sums
from mhirt_cli.bugs.distributions import Law, inside
from mhirt_cli.data.responses import Responses
from mhirt_cli.errors import InputError
from mhirt_cli.model.anchoring.frame import Frame
from mhirt_cli.model.build import Model
from mhirt_cli.model.locating import invalid_probabilities
from mhirt_cli.model.quantities import Quantity

_SLOPE_RANGE = (0.2, 3.0)
_LOCATION_RANGE = (-4.0, 4.0)
START_ADVICE = "Check the formula. If it holds only for some values, add `#: start: NAME = VALUE`."


@dataclass(frozen=True)
class Guess:
    values: Values
    """The unknowns, but for those whose priors only JAGS knows."""
    complete: bool
    """Whether they are enough to compute the likelihood."""
    theta: Floats
    """Each person's posterior mode, with the log-likelihood's gradient and curvature there."""
    gradient: Floats
    information: Floats


def make_guess(model: Model) -> Guess:
    within, between = model.sketch.within, model.sketch.between
    shares = _observed_logits(model.responses)
    frame = Frame.first(model)
    values = _settled(model, frame.placed(_first_values(model, shares)))
    complete = not (model.evaluator.obstacle or model.program.blocked() & {*model.program.observed})
    if complete:
        values, frame = _match_item_moments(frame, values, shares, np.sqrt(1 + between.diagonal()))
    persons = _person_modes(frame, values, within + between) if complete else _raw_scores(model)
    return Guess(values, complete, *persons)


def settable(model: Model) -> list[str]:
    """The unknowns whose priors mhirt can evaluate. JAGS starts any others by itself."""
    blocked = model.program.blocked()
    return [name for name in model.program.unknowns if name not in blocked]


def _settled(model: Model, proposed: Values) -> Values:
    """The proposed values where their priors allow them, and typical ones for the rest."""

    def choose(name: str, cells: Ints, law: Law) -> Floats:
        return law.inside(proposed[name].take(cells)) if name in proposed else law.typical()

    names = settable(model)
    values = model.program.choose({}, names, choose)
    return {name: values[name] for name in names}


def _matched(model: Model, quantity: Quantity) -> bool:
    """Whether its role tells which way to move it."""
    if not quantity.by_trait:
        return False
    fed = (b for b in model.blocks if quantity.variable in model.program.needs([b.outcome], []))
    if quantity.start is not None or any(model.orientation.signed[b.first_item] for b in fed):
        return False
    return quantity.role in ("scale", "location") or (
        quantity.role == "distance" and quantity.axes[-1].kind == "boundary"
    )


def _first_values(model: Model, boundaries: Floats) -> Values:
    """Slopes of 1, locations at the boundaries, and others as declared."""
    values: Values = {}
    for quantity in model.quantities:
        if not (name := quantity.random):
            continue
        shape = model.program.shapes[name]
        # Steps must not start tied.
        steps = len(shape) == len(quantity.axes) > 1 and quantity.axes[-1].kind == "boundary"
        apart = 0.1 * np.arange(shape[-1]) if steps else 0
        if quantity.start is not None:
            values[name] = np.full(shape, quantity.start) + apart
        elif quantity.signed and quantity.block and len(shape) <= 2:
            values[name] = _contrasts(model, quantity, shape)
        elif _matched(model, quantity):
            scale = quantity.role == "scale"
            values[name] = np.ones(shape) if scale else _per_cell(model, boundaries, quantity)
        elif steps:
            values[name] = np.zeros(shape) + apart
    return values


def _contrasts(model: Model, quantity: Quantity, shape: tuple[int, ...]) -> Floats:
    """How far those who chose each category, or the highest, lie from those in the lowest."""
    assert quantity.block
    items = quantity.block.item_range
    above = model.orientation.values[items] - model.orientation.values[items, :1]
    if quantity.axes[-1].kind in ("boundary", "category"):
        return above[:, quantity.axes[-1].kind == "boundary" :][:, : shape[1]]
    highest = above[np.arange(len(above)), model.responses.categories_of_item[items] - 1]
    return (np.ones(shape).T * highest[: shape[0]]).T


def _match_item_moments(
    frame: Frame, values: Values, observed: Floats, total_sd: Floats
) -> tuple[Values, Frame]:
    """Move locations and slopes until each item's category shares, and its covariance with the
    trait, are near those in the data. This asks the template only for probabilities."""
    model, responses, rng = frame.model, frame.model.responses, np.random.default_rng(0)
    scores = np.arange(responses.categories_of_item.max())
    wanted = np.maximum(model.sketch.item_covariance, 0.02)
    movable = [(q, q.random) for q in model.quantities if q.random and _matched(model, q)]

    def gaps(values: Values, standard: Floats, frame: Frame) -> tuple[Floats, Floats]:
        """How much steeper each item should be, in logs, and each boundary harder, in logits."""
        table = model.evaluator.probabilities(values | frame.traits(standard * total_sd))
        if problem := invalid_probabilities(model, table, START_ADVICE):
            raise InputError(problem)
        table = table[:, : len(scores)]
        expected = table @ scores
        expected -= responses.item_means(expected)[responses.item]
        covariance = responses.item_means(expected * standard.take(responses.cell))
        steeper = np.log(wanted / np.maximum(covariance, 0.02))
        return steeper, observed - _cumulative_logits(responses, table)

    def misfit(standardised: Values, standard: Floats, frame: Frame) -> Floats:
        steeper, harder = gaps(_settled(model, frame.placed(standardised)), standard, frame)
        return np.nan_to_num(np.column_stack([steeper * ~model.orientation.signed, harder]))

    for _ in range(12):
        standard = rng.standard_normal(responses.shape)
        steeper, harder = gaps(values, standard, frame)
        # Short steps, so that ordered ones cannot cross.
        steeper, harder = np.clip(steeper, -0.5, 0.5), 0.4 * harder
        values = frame.standardised(values)
        for quantity, name in movable:
            if quantity.role == "scale":
                factor = np.exp(_per_row(model, steeper, quantity))
                values[name] = inside((values[name].T * factor).T, *_SLOPE_RANGE)
            else:
                moved = values[name] + _per_cell(model, harder, quantity)
                values[name] = inside(moved, *_LOCATION_RANGE)
        frame = frame.improved(partial(misfit, values, standard))
        values = _settled(model, frame.placed(values))
    return values, frame


def _observed_logits(responses: Responses) -> Floats:
    scores = np.arange(responses.categories_of_item.max())
    return _cumulative_logits(responses, (responses.score[:, None] == scores).astype(float))


def _cumulative_logits(responses: Responses, table: Floats) -> Floats:
    """Items by boundaries: the logit of the share of responses below each; NaN past the last."""
    categories = responses.categories_of_item[:, None]
    exists = np.arange(table.shape[1]) < categories
    counts = (group_sums(table, responses.item, len(categories)) + 0.5) * exists
    shares = counts.cumsum(axis=1)[:, :-1] / counts.sum(axis=1, keepdims=True)
    return special.logit(np.where(exists[:, 1:], shares, np.nan))


def _per_row(model: Model, per_item: Floats, quantity: Quantity) -> Floats:
    """For a trait's parameter, the mean over the items that depend on it."""
    rows = model.program.shapes[quantity.variable][0]
    if quantity.block:
        return per_item[quantity.block.item_range][:rows]
    own = np.zeros(len(per_item), dtype=bool)
    for block in model.blocks:
        own[block.item_range] = quantity.variable in model.program.needs([block.outcome], [])
    trait = model.responses.trait_of_item[own]
    return group_means(np.nan_to_num(per_item[own]), trait, model.responses.shape[1])[:rows]


def _per_cell(model: Model, per_boundary: Floats, quantity: Quantity) -> Floats:
    """Values for items' boundaries, laid out as a location or a distance is."""
    centre, shape = np.nanmean(per_boundary, axis=1), model.program.shapes[quantity.variable]
    if quantity.axes[-1].kind != "boundary":
        return (np.ones(shape).T * _per_row(model, centre, quantity)).T
    if quantity.role == "distance":
        per_boundary = per_boundary - centre[:, None]
    return _per_row(model, per_boundary, quantity)[:, : shape[1]]


def _raw_scores(model: Model) -> tuple[Floats, Floats, Floats]:
    """Stands in for the modes when the likelihood cannot be computed."""
    responses = model.responses
    scores = model.orientation.values[responses.item, responses.score]
    totals = responses.totals(scores - responses.item_means(scores)[responses.item])
    theta = totals / np.maximum(totals.std(axis=0), 1e-6)
    return theta, np.zeros_like(theta), np.full_like(theta, 2)


def _person_modes(
    frame: Frame, values: Values, covariance: Floats
) -> tuple[Floats, Floats, Floats]:
    """Newton steps on finite differences of the log-likelihood."""
    model, (origin, unit) = frame.model, frame.in_theta1(values)
    responses, step = model.responses, 0.1 * unit

    def log_likelihood(theta: Floats) -> Floats:
        each = model.evaluator.log_likelihood(values | {"theta1": theta})
        return responses.totals(np.fmax(each, -50))

    precision = np.linalg.inv(covariance)
    theta = np.zeros(responses.shape) + origin
    for _ in range(8):
        below, here, above = (log_likelihood(theta + shift) for shift in (-step, 0, step))
        gradient = (above - below) / (2 * step)
        information = np.maximum((2 * here - above - below) / step**2, 0)
        curvature = precision + information[:, :, None] * np.eye(len(precision))
        move = np.linalg.solve(curvature, (gradient - theta @ precision)[..., None])[..., 0]
        theta += move / np.maximum(np.abs(move / unit).max(axis=1, keepdims=True), 1)
    return theta, gradient, information
