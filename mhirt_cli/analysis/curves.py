"""Item curves, the proportions observed along them, information, and the persons' distribution."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mhirt_cli.analysis.grid import Grid, Kinds, require_one_trait_each
from mhirt_cli.arrays import Floats, Ints, Values, evenly_spaced, group_sums
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.model.anchoring.names import MEAN, SD
from mhirt_cli.model.build import Model
from mhirt_cli.run.draws import Draws
from mhirt_cli.run.fitted import Fitted

_POINTS, _DRAWS, _DRAWS_OF_PERSONS = 101, 60, 16
_MOST_KINDS_AN_ITEM = 20
_GROUPS, _FEWEST_IN_GROUP = 8, 5


@dataclass(frozen=True)
class Curves:
    curves: pd.DataFrame
    observed: pd.DataFrame
    traits: pd.DataFrame
    """Along each trait: the persons' density, and the information of the average person's test."""


def item_curves(model: Model, draws: Draws, fitted: Fitted) -> Curves:
    fitted.require_applicable(structure=False)
    if binary := fitted.anatomy.binary:
        raise Unsupported(f"The responses depend on {binary[0]}, which is 0 or 1.")
    responses = model.responses
    persons = np.array([_traits(model, draw) for draw in draws.joint(_DRAWS_OF_PERSONS)])
    low, high = np.quantile(persons, [0.001, 0.999], axis=(0, 1))
    theta = np.linspace(low - (high - low) / 10, high + (high - low) / 10, _POINTS)
    along = theta.T[responses.trait_of_item]
    table = _mean_probabilities(model, fitted, theta)

    step = theta[1] - theta[0]
    slopes = np.gradient(table, axis=1, edge_order=2) / step[responses.trait_of_item, None, None]
    information = (slopes**2 / np.maximum(table, 1e-12)).sum(axis=2)
    takers = np.count_nonzero(responses.answered, axis=0)[responses.trait_of_item]
    information *= (np.bincount(responses.item) / takers)[:, None]
    traits = [
        {
            "trait": trait,
            "theta": theta[:, v],
            "density": _density(persons[..., v], theta[:, v]),
            "information": information[responses.trait_of_item == v].sum(axis=0),
        }
        for v, trait in enumerate(model.dataset.traits)
    ]
    centres, sizes, shares = _observed(model, persons)
    observed = _by_category(model, centres, shares, "proportion")
    observed["persons"] = _by_category(model, sizes, shares, "")["theta"]
    return Curves(
        _by_category(model, along, table, "probability"),
        observed[observed["persons"] >= _FEWEST_IN_GROUP].reset_index(drop=True),
        pd.concat(map(pd.DataFrame, traits), ignore_index=True),
    )


def _scale(model: Model, draw: Values) -> tuple[Floats | float, Floats | float]:
    """The origin and the unit of the results."""
    return (draw[MEAN], draw[SD]) if model.has_link(MEAN) else (0, 1)


def _traits(model: Model, draw: Values) -> Floats:
    origin, unit = _scale(model, draw)
    return origin + unit * draw["theta1"]


def _mean_probabilities(model: Model, fitted: Fitted, theta: Floats) -> Floats:
    """Items by points by categories; over the posterior, a template's own variables of persons,
    and such conditions as raters."""
    kinds, items = Kinds.of(fitted), fitted.responses.item
    examples, weights = _typical_responses(kinds, items)
    require_one_trait_each(fitted, kinds, examples)
    grid, draws = Grid(fitted, kinds, examples, len(theta)), list(fitted.joint(_DRAWS))
    strata = np.tile(ndtri((np.arange(len(draws)) + 0.5) / len(draws)), (fitted.own_count, 1))
    total = np.zeros(())
    for draw, normals in zip(
        draws, np.random.default_rng(0).permuted(strata, axis=1).T, strict=True
    ):
        origin, unit = _scale(model, draw)
        own = np.tile(normals, (len(theta), 1))
        total = total + grid.probabilities(draw, (theta - origin) / unit, own)
    count = len(model.item_names)
    sums = group_sums(total.reshape(len(total), -1) * weights[:, None], items[examples], count)
    table = sums.reshape(count, *total.shape[1:])
    return np.nan_to_num(table / table.sum(axis=2, keepdims=True))


def _typical_responses(kinds: Kinds, items: Ints) -> tuple[Ints, Floats]:
    """One of each kind, with its frequency; or a sample, if there are very many kinds."""
    if len(examples := kinds.examples) <= _MOST_KINDS_AN_ITEM * (items.max() + 1):
        return examples, np.bincount(kinds.of_response).astype(float)
    by_item = np.split(items.argsort(kind="stable"), np.bincount(items).cumsum()[:-1])
    sample = np.concatenate([own[evenly_spaced(len(own), _MOST_KINDS_AN_ITEM)] for own in by_item])
    _, first, counts = np.unique(kinds.of_response[sample], return_index=True, return_counts=True)
    order = sample[first].argsort()
    return sample[first][order], counts[order].astype(float)


def _observed(model: Model, persons: Floats) -> tuple[Floats, Floats, Floats]:
    """By item and group: the mean trait, the persons, and each category's share. Persons are
    grouped by draws of their traits, since their means would make every curve look too flat."""
    responses = model.responses
    shape = len(model.item_names), _GROUPS, int(responses.categories_of_item.max())
    cuts = np.quantile(persons, np.arange(1, _GROUPS) / _GROUPS, axis=(0, 1))
    counts, centres = np.zeros(shape), np.zeros(shape[:2])
    for theta in persons:
        group = responses.item * _GROUPS + (theta > cuts[:, None]).sum(axis=0).take(responses.cell)
        counts += np.bincount(group * shape[2] + responses.score, None, counts.size).reshape(shape)
        centres += group_sums(theta.take(responses.cell), group, centres.size).reshape(shape[:2])
    sizes = np.maximum(counts.sum(axis=2), 1)
    return centres / sizes, sizes / len(persons), counts / sizes[..., None]


def _density(values: Floats, points: Floats) -> Floats:
    step = points[1] - points[0]
    edges = np.append(points, points[-1] + step) - step / 2
    return np.histogram(values, edges)[0] / (values.size * step)


def _by_category(model: Model, theta: Floats, table: Floats, column: str) -> pd.DataFrame:
    exists = np.arange(table.shape[2]) < model.responses.categories_of_item[:, None]
    item, score = (index.repeat(table.shape[1]) for index in np.nonzero(exists))
    point = np.tile(np.arange(table.shape[1]), exists.sum())
    names = np.array(model.item_names, dtype=object)[item]
    values = {"theta": theta[item, point], column: table[item, point, score]}
    return pd.DataFrame({"item": names, "score": score} | values)
