"""The draws as a tree that ArviZ opens."""

import numpy as np
import xarray as xr

from mhirt_cli.model.anchoring.names import MEAN, SD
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
    for family in dict.fromkeys(parameter.family for parameter in parameters):
        members, axis = [p for p in parameters if p.family == family], f"{family}_of"
        if not any(member.labels for member in members):
            posterior[family] = ("chain", "draw"), members[0].draws
            continue
        posterior.coords[axis] = [",".join(member.labels) for member in members]
        posterior[family] = ("chain", "draw", axis), np.stack([m.draws for m in members], axis=-1)

    dataset, responses = model.dataset, model.responses
    labels = {"person": dataset.ids, "trait": dataset.traits}
    if dataset.clusters:
        labels["cluster"] = dataset.clusters.labels
    kept = dict(draws.thinned)
    if model.anchors:
        mean, sd = (draws.traces[name][:, draws.thinned_at, None] for name in (MEAN, SD))
        kept["theta1"] = (mean + sd * kept["theta1"]).astype(kept["theta1"].dtype)
    latent = xr.Dataset(
        {
            name: (
                ("chain", "draw", *axes),
                kept[name if name == "theta1" else model.reported_as(name)],
            )
            for name, axes in _LATENT_AXES.items()
            if model.has(name)
        },
        coords | {"draw": draws.thinned_at} | labels,
    )
    observed = xr.Dataset(
        {
            "score": ("response", responses.score),
            "person_index": ("response", responses.person),
            "item_index": ("response", responses.item),
        },
        {"item": model.item_names},
    )
    if dataset.clusters:
        observed["cluster_index"] = "person", dataset.clusters.of_person
    statistics = xr.Dataset(coords=coords)
    if not model.evaluator.obstacle:
        statistics["deviance"] = ("chain", "draw"), draws.traces["deviance"]
    return xr.DataTree.from_dict(
        {
            "/": xr.Dataset(attrs={"status": "converged" if converged else "NOT CONVERGED"}),
            "posterior": posterior,
            "latent": latent,
            "sample_stats": statistics,
            "observed_data": observed,
        }
    )
