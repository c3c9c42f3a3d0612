"""What the tests of data files share."""

import numpy as np


def scores(dataset):
    return {item.name: np.nan_to_num(item.scores, nan=-1).tolist() for item in dataset.items}


def covariates(dataset):
    """Per person, centred but in the user's units."""
    units = np.concatenate([design.units for design in dataset.designs.values()])
    columns = (dataset.covariates_per_person() * units).round(9).T.tolist()
    return dict(zip(dataset.covariate_names, columns, strict=True))
