"""Persons' likelihoods and posteriors on plain grids, from textbook formulas."""

import numpy as np
from scipy.stats import multivariate_normal

from tests.simulation import probabilities

GRID = np.linspace(-7, 7, 71)


def likelihood(table, trait, model, slopes, locations, grid=GRID):
    """Persons by points, for the items that are named after the trait. `slopes` and `locations`
    are by item name."""
    result = np.ones((len(table), len(grid)))
    for item in (name for name in slopes if name.startswith(trait.upper())):
        chances = probabilities(model, grid, slopes[item], locations[item])
        scores = table[item].to_numpy(float, na_value=np.nan)
        given = ~np.isnan(scores)
        result[given] *= chances[:, scores[given].astype(int)].T
    return result


def joint(likelihoods, mean, covariance):
    """One person's likelihood times prior over the whole grid, as an axis for each trait."""
    points = np.stack(np.meshgrid(*[GRID] * len(mean), indexing="ij"), axis=-1)
    density = multivariate_normal(mean, covariance).pdf(points).reshape(points.shape[:-1])
    for v, own in enumerate(likelihoods):
        density = np.moveaxis(np.moveaxis(density, v, -1) * own, -1, v)
    return density * (GRID[1] - GRID[0]) ** len(mean)


def by_item(run, draw, family):
    return dict(zip(run.items["item"], draw[family], strict=True))
