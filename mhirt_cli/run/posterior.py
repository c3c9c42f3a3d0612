"""The draws as a tree that ArviZ opens."""

import numpy as np
import xarray as xr

from mhirt_cli.model.anchoring.names import MEAN, SD
from mhirt_cli.model.build import Model
from mhirt_cli.model.parameters import Parameter, row_units
from mhirt_cli.run.draws import Draws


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
    latent = _latent(model, draws).assign_coords(chain=coords["chain"], draw=draws.thinned_at)
    observed = xr.Dataset(
        {
            "score": ("response", responses.score),
            "person_index": ("response", responses.person),
            "item_index": ("response", responses.item),
        },
        {"item": model.item_names},
    )
    for own in dataset.levels:
        observed[f"cluster_index{own.suffix}"] = "person", own.of_person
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


def _latent(model: Model, draws: Draws) -> xr.Dataset:
    dataset, kept, uppers = model.dataset, draws.thinned, model.structure.uppers
    theta = kept["theta1"]
    if model.has_link(MEAN):
        mean, sd = (draws.traces[name][:, draws.thinned_at, None] for name in (MEAN, SD))
        theta = (mean + sd * theta).astype(theta.dtype)
    labels = {"person": dataset.ids, "trait": dataset.traits}
    labels |= {f"cluster{own.suffix}": own.labels for own in dataset.levels}
    labels |= {"upper_trait": uppers} if len(uppers) > 1 else {}
    found = {"theta1": (["person", "trait"], theta)}
    if model.has("theta2"):
        found["theta2"] = ["person", *["upper_trait"] * (len(uppers) > 1)], kept["theta2"]
    for level in model.structure.levels:
        if model.has(name := f"u{level.suffix}"):
            columns = "trait" if level.labels == dataset.traits else f"{name}_of"
            labels[columns], own = level.labels, kept[model.reported_as(name)]
            effects = own / row_units(model, level).astype(own.dtype)
            found[name] = [f"cluster{level.suffix}", columns], effects
    return xr.Dataset({n: (("chain", "draw", *axes), v) for n, (axes, v) in found.items()}, labels)
