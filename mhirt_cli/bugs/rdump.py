"""Data and initial values in the R dump format that the JAGS program reads."""

import numpy as np

from mhirt_cli.arrays import Floats, Values


def rdump(values: Values) -> str:
    return "".join(f'"{name}" <- {_array(value)}\n' for name, value in values.items())


def _array(value: Floats) -> str:
    numbers = ("NA" if np.isnan(x) else f"{x:.17g}" for x in value.ravel(order="F").tolist())
    vector = f"c({', '.join(numbers)})"
    if value.ndim < 2:
        return vector
    return f"structure({vector}, .Dim = c({', '.join(map(str, value.shape))}))"
