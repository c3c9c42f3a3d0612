"""Simulation-based calibration (Talts et al., 2018), and the structure in its general form."""

import numpy as np
import pandas as pd
import pytest

from mhirt_cli.engines.jags.console import JagsConsole
from mhirt_cli.engines.jags.job import JagsJob
from mhirt_cli.engines.native import layout, state
from mhirt_cli.engines.native.levels import Level
from mhirt_cli.model.load import load_model
from mhirt_cli.model.parameters import reported_parameters
from mhirt_cli.simulate.draw import simulate
from mhirt_cli.spec.loader import load_spec
from tests import simulation
from tests.engines.agreement import (
    LIMIT,
    largest_z_of_rows,
    native_steps,
    native_worker,
    tiny_model,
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
        """A uniform rank has a mean of 0 and a mean size of 1/4, with variances 1/12 and 1/48."""
        z = [np.mean(found, axis=0) * 12**0.5, (np.mean(np.abs(found), axis=0) - 0.25) * 48**0.5]
        print(f"largest z {np.abs(z).max() * REPLICATIONS**0.5:.1f} of {np.size(z)}")
        return np.abs(z).max() * REPLICATIONS**0.5

    assert largest_z(ranks[0]) < LIMIT < largest_z(ranks[1])


TWO_LEVELS = """model {
  for (i in 1:I) { slope[i] ~ dlnorm(0.2, 4); difficulty[i] ~ dnorm(0, 0.25) }
  for (r in 1:R) {
    y[r] ~ dbern(ilogit(slope[item[r]] * (theta[person[r], 1] - difficulty[item[r]])))
  }
  for (k in 1:2) { effect[k] ~ dnorm(0.5, 4) }
  for (n in 1:N) {
    theta[n, 1] ~ dnorm(inprod(X[n, ], effect) + u[cluster[n], 1] + u[cluster[n], 2] * X[n, 1]
                        + top[region[n]], 1)
  }
  for (g in 1:6) { u[g, 1:2] ~ dmnorm(c(0, 0), Omega) }
  for (k in 1:2) {
    mixing[k] ~ dgamma(0.5, 1)
    for (j in 1:2) { scatter[k, j] <- equals(k, j) * 16 * mixing[k] }
  }
  Omega[1:2, 1:2] ~ dwish(scatter, 9)
  for (h in 1:3) { top[h] ~ dnorm(0, tau) }
  top_mixing ~ dgamma(0.5, 1)
  tau ~ dgamma(4, 8 * top_mixing)
}"""


def test_two_levels_and_a_random_slope_against_jags(model_of, monkeypatch):
    """No spec can ask for these, so the levels are handed to the sampler directly."""
    model = tiny_model(model_of, "2pl", "one_multilevel")
    (usual,), covariates = layout.levels_of(model), model.dataset.covariates_per_person()
    regressors, region = np.column_stack([usual.regressors, covariates[:, 0]]), usual.cluster // 2
    levels = [
        Level(usual.cluster, regressors, usual.covariates),
        Level(region, usual.regressors, {}),
    ]
    monkeypatch.setattr(layout, "levels_of", lambda _: levels)
    ours = []
    for chain, traces in native_steps(native_worker(model, 300), 15000):
        own = chain.state.levels
        parts = [
            traces["slope"],
            traces["difficulty"],
            chain.state.effects.values,
            own.effects[0].T,
        ]
        parts += [own.precision[0], own.effects[1, 0, :3], own.precision[1, 0, 0]]
        ours.append(np.concatenate([np.ravel(part) for part in parts]))

    data = {name: model.evaluator.data[name] for name in "I R N y item person cluster".split()}
    console = JagsConsole(
        JagsJob(TWO_LEVELS, data | {"X": covariates, "region": region + 1.0}, {}, 1)
    )
    console.update(1000)
    names = ["slope", "difficulty", "effect", "u", "Omega", "top", "tau"]
    traces = console.trace(names, 150_000)
    theirs = np.vstack([traces[name].reshape(-1, 150_000)[:, ::10] for name in names])
    assert largest_z_of_rows(np.array(ours).T, theirs) < LIMIT


def test_eight_traits_of_nine_category_items_converge_on_the_truth(fit_of):
    """The size of the paper's second example."""
    names = "abcdefgh"
    loadings = dict(zip(names, np.linspace(0.9, 0.55, 8), strict=True))
    design = {"items": 5, "categories": 9, "clusters": 50, "size": 20, "variance": 0.2, "spread": 1}
    made = simulation.simulate("gpcm", 1, loadings, **design)
    traits = {name: {"items": f"{name.upper()}*"} for name in names}
    fit = fit_of(
        made.table,
        data={"categories": "0..8"},
        item_model="gpcm",
        traits=traits | {"overall": {"governs": list(names)}},
        clusters={"school": {"id": "school"}},
        sampling={"engine": "native"},
    )
    print(fit.record["convergence"], fit.record["iterations"], fit.record["timings"])
    assert fit.status == 0
    table = fit.estimates.join(pd.Series(made.truth, name="truth"), how="inner")
    assert len(table) == 8 + 36 + 40 * 9
    assert ((table["median"] - table["truth"]).abs() < LIMIT * table["sd"]).all()
