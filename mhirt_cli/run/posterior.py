"""The draws as a tree that ArviZ opens."""

from itertools import groupby

import numpy as np
import xarray as xr

from mhirt_cli.model.build import Model
from mhirt_cli.model.parameters import Parameter
from mhirt_cli.run.draws import Draws

_LATENT_AXES = {"theta1": ("person", "trait"), "theta2": ("person",), "u": ("cluster", "trait")}


def posterior_tree(
    model: Model, draws: Draws, parameters: list[Parameter], converged: bool
) -> xr.DataTree:
    chains, length = draws.traces["deviance"].shape
    coords = {"chain": np.arange(chains), "draw": np.arange(length)}
    posterior = xr.Dataset(coords=coords)
    for family, group in groupby(parameters, lambda parameter: parameter.family):
        members, axis = list(group), f"{family}_of"
        posterior.coords[axis] = [",".join(member.labels) for member in members]
        posterior[family] = ("chain", "draw", axis), np.stack([m.draws for m in members], axis=-1)

    dataset, responses = model.dataset, model.responses
    labels = {"person": list(dataset.ids), "trait": dataset.traits}
    if dataset.clusters:
        labels["cluster"] = dataset.clusters.labels
    latent = xr.Dataset(
        {name: (("chain", "draw", *_LATENT_AXES[name]), v) for name, v in draws.thinned.items()},
        coords | {"draw": draws.thinned_at} | labels,
    )
    observed = xr.Dataset(
        {
            "score": ("response", responses.score),
            "person_index": ("response", responses.person),
            "item_index": ("response", responses.item),
        },
        {"item": [item.name for block in model.blocks for item in block.items]},
    )
    if dataset.clusters:
        observed["cluster_index"] = "person", dataset.clusters.of_person
    statistics = xr.Dataset({"deviance": (("chain", "draw"), draws.traces["deviance"])}, coords)
    return xr.DataTree.from_dict(
        {
            "/": xr.Dataset(attrs={"status": "converged" if converged else "NOT CONVERGED"}),
            "posterior": posterior,
            "latent": latent,
            "sample_stats": statistics,
            "observed_data": observed,
        }
    )
