"""A rough, deterministic estimate of the model from its data.

It places the starting values and tunes the sampler. A poor guess costs time, never accuracy.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mhirt_cli.arrays import Floats, Values, group_means, group_sums
from mhirt_cli.bugs.syntax import Draw
from mhirt_cli.data.responses import Responses
from mhirt_cli.model.blocks import Block
from mhirt_cli.model.build import Model
from mhirt_cli.model.item_priors import support
from mhirt_cli.model.item_template import ItemParameter
from mhirt_cli.model.structure import implied_correlations, one_factor_loadings

_SLOPE_RANGE = (0.2, 3.0)
_LOCATION_RANGE = (-4.0, 4.0)


@dataclass(frozen=True)
class Guess:
    items: Values
    """The random variables of the item templates."""
    loadings: Floats
    within: Floats
    between: Floats
    theta: Floats
    """Each person's posterior mode, with the log-likelihood's gradient and curvature there."""
    gradient: Floats
    information: Floats


def make_guess(model: Model) -> Guess:
    loadings = one_factor_loadings(model.moments.within)
    loadings = np.clip(loadings * (1 if loadings[model.anchor] >= 0 else -1), -0.97, 0.97)
    if model.structure.parent:
        within = implied_correlations(loadings)
    else:
        within = _positive_definite(model.moments.within, 0.06)
        within /= np.sqrt(np.outer(within.diagonal(), within.diagonal()))
    between = np.zeros_like(within)
    if model.structure.random_intercepts:
        between = _positive_definite(model.moments.between, 0.02)
    items = _match_item_moments(model, np.sqrt(1 + between.diagonal()))
    return Guess(items, loadings, within, between, *_person_modes(model, items, within + between))


def inside_prior(values: Floats, block: Block, parameter: ItemParameter) -> Floats:
    draws = {block.name(name): draw for name, draw in block.template.draws.items()}
    return _inside(values, *support(draws[parameter.random]))


def _inside(values: Floats, lower: float, upper: float) -> Floats:
    """Values moved into a range without making ties, which ordered steps must not have."""
    margin = min(0.02, (upper - lower) / 4)
    inside = np.clip(values, lower + margin, upper - margin)
    return inside + margin / 2 * np.tanh(values - inside)


def _positive_definite(matrix: Floats, floor: float) -> Floats:
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    return (eigenvectors * np.maximum(eigenvalues, floor)) @ eigenvectors.T


def _match_item_moments(model: Model, total_sd: Floats) -> Values:
    """Move locations and slopes until each item's category shares, and its covariance with the
    trait, are near those in the data. This asks the template only for probabilities."""
    responses, rng = model.responses, np.random.default_rng(0)
    scores = np.arange(responses.categories_of_item.max())
    observed = _cumulative_logits(responses, (responses.score[:, None] == scores).astype(float))
    wanted = np.maximum(model.moments.item_covariance, 0.02)
    items = _first_values(model, observed, rng)
    for _ in range(12):
        standard = rng.standard_normal(responses.shape)
        table = model.evaluator.probabilities(items | {"theta1": standard * total_sd})
        expected = table @ scores
        expected -= responses.item_means(expected)[responses.item]
        covariance = responses.item_means(expected * standard.take(responses.cell))
        steeper = np.clip(np.log(wanted / np.maximum(covariance, 0.02)), -0.5, 0.5)
        # Short steps, so that ordered ones cannot cross.
        harder = 0.4 * (observed - _cumulative_logits(responses, table))
        for block in model.blocks:
            for parameter in block.parameters:
                values = items[parameter.random]
                if parameter.role == "scale":
                    factor = np.exp(_per_row(steeper, block, parameter, len(values)))
                    values = _inside(values * factor, *_SLOPE_RANGE)
                elif parameter.role:
                    values = values + _per_cell(harder, block, parameter, values.shape)
                    values = _inside(values, *_LOCATION_RANGE)
                items[parameter.random] = inside_prior(values, block, parameter)
    return items


def _cumulative_logits(responses: Responses, table: Floats) -> Floats:
    """Items by boundaries: the logit of the share of responses below each; NaN past the last."""
    categories = responses.categories_of_item[:, None]
    exists = np.arange(table.shape[1]) < categories
    counts = (group_sums(table, responses.item, len(categories)) + 0.5) * exists
    shares = counts.cumsum(axis=1)[:, :-1] / counts.sum(axis=1, keepdims=True)
    return special.logit(np.where(exists[:, 1:], shares, np.nan))


def _per_row(per_item: Floats, block: Block, parameter: ItemParameter, rows: int) -> Floats:
    own = per_item[block.item_range]
    if parameter.level == "item":
        return own
    return group_means(own, np.array([item.trait for item in block.items]), rows)


def _per_cell(
    per_boundary: Floats, block: Block, parameter: ItemParameter, shape: tuple[int, ...]
) -> Floats:
    """Values for items' boundaries, laid out as a location or a distance is."""
    centre = np.nanmean(per_boundary, axis=1)
    if len(shape) == 1:
        return _per_row(centre, block, parameter, shape[0])
    if parameter.role == "distance":
        per_boundary = per_boundary - centre[:, None]
    return _per_row(per_boundary, block, parameter, shape[0])[:, : shape[1]]


def _first_values(model: Model, boundaries: Floats, rng: np.random.Generator) -> Values:
    """Slopes of 1, locations at the boundaries, and the rest as declared or from the prior."""
    program = model.program
    items: Values = {}
    for block in model.blocks:
        for parameter in block.parameters:
            name, shape = parameter.random, program.shapes[parameter.random]
            if parameter.role == "scale":
                values = np.ones(shape)
            elif parameter.role:
                values = _per_cell(boundaries, block, parameter, shape)
            elif parameter.start is not None:
                values = np.full(shape, parameter.start)
            else:
                values = program.evaluate(items, [name], rng)[name]
            values = np.where(program.defined_cells(name, Draw), values, np.nan)
            items[name] = inside_prior(values, block, parameter)
    return items


def _person_modes(model: Model, items: Values, covariance: Floats) -> tuple[Floats, Floats, Floats]:
    """Newton steps on finite differences of the log-likelihood."""
    responses, step = model.responses, 0.1

    def log_likelihood(theta: Floats) -> Floats:
        each = model.evaluator.log_likelihood(items | {"theta1": theta})
        return responses.totals(np.maximum(each, -50))

    precision = np.linalg.inv(covariance)
    theta = np.zeros(responses.shape)
    for _ in range(8):
        below, here, above = (log_likelihood(theta + shift) for shift in (-step, 0, step))
        gradient = (above - below) / (2 * step)
        information = np.maximum((2 * here - above - below) / step**2, 0)
        curvature = precision + information[:, :, None] * np.eye(len(precision))
        move = np.linalg.solve(curvature, (gradient - theta @ precision)[..., None])[..., 0]
        theta += move / np.maximum(np.abs(move).max(axis=1, keepdims=True), 1)
    return theta, gradient, information
