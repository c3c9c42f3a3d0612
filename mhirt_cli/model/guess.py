"""A rough, deterministic estimate of the model from its data.

It places the starting values and tunes the sampler. A poor guess costs time, never accuracy.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mhirt_cli.arrays import Floats, Values, group_means
from mhirt_cli.bugs.syntax import Draw
from mhirt_cli.model.blocks import Block
from mhirt_cli.model.build import Model
from mhirt_cli.model.item_priors import support
from mhirt_cli.model.item_template import ItemParameter
from mhirt_cli.model.structure import one_factor_loadings

_SLOPE_RANGE = (0.2, 3.0)
_FARTHEST_LOCATION = 3.5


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


def implied_correlations(loadings: Floats) -> Floats:
    return np.outer(loadings, loadings) + np.diag(1 - loadings**2)


def inside_prior(values: Floats, block: Block, parameter: ItemParameter) -> Floats:
    """Values moved into the prior's range, keeping their order."""
    draws = {block.name(name): draw for name, draw in block.template.draws.items()}
    lower, upper = support(draws[parameter.random])
    margin = min(0.02, (upper - lower) / 4)
    inside = np.clip(values, lower + margin, upper - margin)
    return inside + margin / 2 * np.tanh(values - inside)


def _positive_definite(matrix: Floats, floor: float) -> Floats:
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    return (eigenvectors * np.maximum(eigenvalues, floor)) @ eigenvectors.T


def _match_item_moments(model: Model, total_sd: Floats) -> Values:
    """Move locations and slopes until each item's mean score, and its covariance with the
    trait, are near those in the data. This asks the template only for probabilities."""
    responses, rng = model.responses, np.random.default_rng(0)
    items = _first_values(model, rng)
    observed = responses.item_means(responses.score)
    wanted = np.maximum(model.moments.item_covariance, 0.02)
    for _ in range(8):
        standard = rng.standard_normal(responses.shape)
        table = model.evaluator.probabilities(items | {"theta1": standard * total_sd})
        expected = table @ np.arange(table.shape[1])
        mean = responses.item_means(expected)
        products = (expected - mean[responses.item]) * standard.take(responses.cell)
        covariance = np.maximum(responses.item_means(products), 0.02)
        steeper = np.clip(np.log(wanted / covariance), -0.5, 0.5)
        harder = np.clip((mean - observed) / covariance * total_sd[responses.trait_of_item], -1, 1)
        for block in model.blocks:
            for parameter in block.parameters:
                values = items[parameter.random]
                if parameter.role == "scale":
                    change = _per_row(steeper, block, parameter, len(values))
                    values = np.clip(values * np.exp(change), *_SLOPE_RANGE)
                elif parameter.role == "location":
                    rows = values.reshape(len(values), -1)
                    centre = np.nanmean(rows, axis=1)
                    moved = centre + _per_row(harder, block, parameter, len(values)) / 2
                    shift = np.clip(moved, -_FARTHEST_LOCATION, _FARTHEST_LOCATION) - centre
                    values = (values.T + shift).T
                items[parameter.random] = inside_prior(values, block, parameter)
    return items


def _per_row(per_item: Floats, block: Block, parameter: ItemParameter, rows: int) -> Floats:
    own = per_item[block.item_range]
    if parameter.level == "item":
        return own
    return group_means(own, np.array([item.trait for item in block.items]), rows)


def _first_values(model: Model, rng: np.random.Generator) -> Values:
    """Slopes of 1, locations at the logits of the cumulative shares, the rest from the prior."""
    program, responses = model.program, model.responses
    counts = np.full((len(responses.trait_of_item), responses.categories_of_item.max()), 0.5)
    np.add.at(counts, (responses.item, responses.score), 1)
    counts[np.arange(counts.shape[1]) >= responses.categories_of_item[:, None]] = np.nan
    shares = counts.cumsum(axis=1) / (np.nansum(counts, axis=1, keepdims=True) + 0.01)
    boundaries = special.logit(np.where(np.isnan(counts[:, 1:]), np.nan, shares[:, :-1]))

    items: Values = {}
    for block in model.blocks:
        for parameter in block.parameters:
            name, own = parameter.random, boundaries[block.item_range]
            shape = program.shapes[name]
            if parameter.role == "location" and parameter.level == "item":
                values = own[:, : shape[1]] if len(shape) > 1 else np.nanmean(own, axis=1)
            elif parameter.role:
                values = np.full(shape, float(parameter.role == "scale"))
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
