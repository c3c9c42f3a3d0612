"""Simulation-based calibration (Talts et al., 2018)."""

import numpy as np
import pandas as pd
import pytest

from mhirt_cli.engines.native import state
from mhirt_cli.model.load import load_model
from mhirt_cli.model.parameters import reported_parameters
from mhirt_cli.simulate.draw import simulate
from mhirt_cli.spec.loader import load_spec
from tests.engines.agreement import (
    LIMIT,
    native_worker,
)

pytestmark = pytest.mark.slow
REPLICATIONS = 250


def without_the_items_jacobian(own):
    """Adds, for each cell that a change of unit moves, a dummy that it moves the other way."""
    dummies = own.frame.cells.copy()
    dummies[:, 0] = len(own.machine.memory) - 1
    dummies[:, 2] = np.where(dummies[:, 2] == state.SCALE, state.DISTANCE, state.SCALE)
    return own._replace(frame=own.frame._replace(cells=np.vstack([own.frame.cells, dummies])))


def test_true_values_rank_uniformly_unless_a_jacobian_is_left_out(write_spec, tmp_path):
    traits = {t: {"items": f"{t}1..{t}3"} for t in "abc"}
    path = write_spec(
        data={"categories": "0..4"},
        item_model="gpcm",
        traits=traits | {"g": {"governs": list("abc"), "anchor": "a"}},
        covariates="x",
        clusters={"school": {"id": "school"}},
        priors={
            "slope": {"lognormal": {"sd": 0.4}},
            "step": {"normal": {"sd": 1}},
            "effect": {"normal": {"sd": 0.5}},
            "cov": {"half_t": {"df": 8, "scale": 0.5}},
        },
        simulate={"persons": 24, "clusters": 6, "columns": {"x": [0, 1]}},
    )
    spoilers, ranks = (lambda own: own, without_the_items_jacobian), ([], [])
    for seed in range(REPLICATIONS):
        made = simulate(load_spec(path), seed)
        made.data.to_csv(tmp_path / "data.csv", index=False)
        model, truth = load_model(path), made.tables["parameters"]["value"]
        for spoil, found in zip(spoilers, ranks, strict=True):
            worker = native_worker(model, 60, seed, spoil)
            traces = {name: trace[None] for name, trace in worker.draws(0, 1500).items()}
            draws = np.array([p.draws[0] for p in reported_parameters(model, traces)])
            found.append((draws < truth.to_numpy()[:, None]).mean(axis=1) - 0.5)

    def largest_z(found):
        """A uniform rank has a mean of 0 and a mean size of 1/4, with variances 1/12 and 1/48.
        A wrong unit moves all slopes a little, which shows in their family's mean."""
        z = [np.mean(found, axis=0) * 12**0.5, (np.mean(np.abs(found), axis=0) - 0.25) * 48**0.5]
        families = made.tables["parameters"]["name"].str.partition("[")[0]
        pooled = pd.DataFrame(found).T.groupby(families).mean().T
        z = np.abs([*z[0], *z[1], *pooled.mean() / pooled.std()]) * REPLICATIONS**0.5
        print(f"largest z {z.max():.1f} of {len(z)}")
        return z.max()

    assert largest_z(ranks[0]) < LIMIT < largest_z(ranks[1])
