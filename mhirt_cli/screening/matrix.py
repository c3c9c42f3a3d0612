"""The scored responses as persons by items."""

import numpy as np
import pandas as pd

from mhirt_cli.data.dataset import Dataset
from mhirt_cli.data.items import Item


def response_matrix(dataset: Dataset, items: list[Item]) -> pd.DataFrame:
    """A person who answered an item several times, as to several raters, has as many rows."""
    layout = dataset.layout
    repeat = np.zeros(len(layout.person), dtype=np.intp)
    for item in items if layout.long else ():
        rows = item.source.answers.rows[~np.isnan(item.scores)]
        repeat[rows] = pd.Series(rows).groupby(layout.person[rows]).cumcount()
    heights = np.ones(len(layout.kept), dtype=np.intp)
    np.maximum.at(heights, layout.person, repeat + 1)
    line = (heights.cumsum() - heights)[layout.person] + repeat
    columns = {}
    for item in items:
        scores = np.nan_to_num(item.cell_scores, nan=-1).astype(np.int8).take(item.source.positions)
        column = np.full(heights.sum(), -1, dtype=np.int8)
        np.maximum.at(column, line.take(item.source.answers.rows), scores)
        columns[item.name] = pd.arrays.IntegerArray(column, column < 0)
    ids = layout.id_columns.iloc[np.repeat(np.arange(len(heights)), heights)]
    return pd.concat([ids.reset_index(drop=True), pd.DataFrame(columns)], axis=1)
