"""Reading the real data sets' reference estimates."""

import json

import arviz
import numpy as np

from mhirt_cli.analysis.convergence import estimates
from mhirt_cli.model.parameters import Parameter


def reference(folder, model, columns=("est", "se")):
    """Estimates and standard errors, or other columns, by (parameter, what it is of)."""
    models = json.loads((folder / "reference.json").read_text())["models"]
    rows = next(entry for entry in models if entry["id"] == model)["estimates"]
    return {(row["param"], row.get("of")): tuple(row[c] for c in columns) for row in rows}


def draws_of(fit):
    """Chains by draws, by the names in estimates.csv."""
    posterior = arviz.from_netcdf(fit.folder / "posterior.nc")["posterior"]
    scalars = {name: v.to_numpy() for name, v in posterior.data_vars.items() if v.ndim == 2}
    return scalars | {
        f"{family}[{label}]": values.to_numpy()[..., k]
        for family, values in posterior.data_vars.items()
        if family not in scalars
        for k, label in enumerate(posterior[f"{family}_of"].to_numpy())
    }


def summarise(draws):
    """A table like estimates.csv, of draws that have been put on a reference's scale."""
    table = estimates([Parameter("", (), values, "item") for values in draws.values()])
    return table.set_axis(list(draws))


def assert_same_posterior(ours, theirs):
    """Means and SDs within four Monte Carlo errors of both runs; `theirs` holds (mean, SD, ESS)."""
    for name, (mean, sd, their_ess) in theirs.items():
        row = ours.loc[name]
        assert abs(row["mean"] - mean) < 4 * np.hypot(row["mcse"], sd / np.sqrt(their_ess)), name
        error = np.sqrt(1 / (2 * row["ess_bulk"]) + 1 / (2 * their_ess))
        assert abs(np.log(row["sd"] / sd)) < 4 * error, name
