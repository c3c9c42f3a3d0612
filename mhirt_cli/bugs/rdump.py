"""Data and initial values in the R dump format that the JAGS program reads."""

import numpy as np

from mhirt_cli.arrays import Floats, Values


def rdump(values: Values) -> str:
    return "".join(f'"{name}" <- {_array(value)}\n' for name, value in values.items())


def _array(value: Floats) -> str:
    flat = value.ravel(order="F")
    numbers = (flat.astype(np.int64) if (flat % 1 == 0).all() else flat).tolist()
    vector = f"c({str(numbers)[1:-1].replace('nan', 'NA')})"
    if value.ndim < 2:
        return vector
    return f"structure({vector}, .Dim = c({', '.join(map(str, value.shape))}))"
