"""The contents of fit.json."""

import os
import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from mhirt_cli.analysis.results import Results
from mhirt_cli.analysis.scores import distribution
from mhirt_cli.model.build import Model
from mhirt_cli.model.scores import person_scores
from mhirt_cli.report.description import describe
from mhirt_cli.run.folder import FORMAT


def fit_record(results: Results, seconds: dict[str, float], folder: Path) -> dict[str, object]:
    model = results.model
    dataset, spec = model.dataset, model.structure.spec
    sampling = spec.sampling
    packages = ("mhirt", "pyjags", "numpy", "scipy", "arviz-stats")
    return {
        "converged": results.convergence.converged,
        "format": FORMAT,
        "convergence": {k: v for k, v in vars(results.convergence).items() if k != "laggards"},
        "mpsrf": results.mpsrf,
        "dic": results.dic and asdict(results.dic),
        "ppmc": [check.summary for check in results.predictive.checks],
        "unavailable": results.unavailable,
        "reliability": results.reliability,
        "reliability_within": results.reliability_within,
        "raw_icc": model.findings.traits.set_index("trait")["icc"].dropna().to_dict(),
        "scores": _scores(results),
        "structure": _structure(model),
        "description": describe(model),
        "variant": spec.variant,
        "spec_folder": os.path.relpath(spec.folder.resolve(), folder.resolve()),
        "anchor": dataset.traits[model.anchor] if model.structure.parent else None,
        "anchor_items": {
            dataset.traits[v]: model.item_names[i] for v, i in model.orientation.anchors.items()
        },
        "own_files": [
            {"path": str(file.path), "copy": copy, "sha256": file.sha256}
            for copy, file in model.text.copies.items()
        ],
        "size": {
            "persons": len(dataset.ids),
            "clusters": len(dataset.clusters) if dataset.clusters else None,
            "items": len(dataset.items),
            "responses": len(model.responses),
        },
        "items": [
            {
                "name": item.name,
                "trait": dataset.traits[item.trait],
                "model": name,
                "codes": list(item.codes),
            }
            for block, name in zip(model.blocks, model.text.item_models, strict=True)
            for item in block.items
        ],
        "covariates": {
            level: dict(zip(design.names, design.units.tolist(), strict=True))
            for level, design in dataset.designs.items()
        },
        "seed": sampling.seed,
        "chains": sampling.chains,
        "burn_in": sampling.burn_in,
        "iterations": results.iterations,
        "fixed_length": bool(sampling.iterations),
        "engine": results.draws.engine,
        "versions": {"python": platform.python_version(), **{p: version(p) for p in packages}},
        "timings": {stage: round(time, 2) for stage, time in seconds.items()},
    }


def _scores(results: Results) -> dict[str, object]:
    model, moments = results.model, results.draws.moments
    spec, dataset = model.structure.spec, model.dataset
    clusters = list(spec.clusters) if model.structure.random_intercepts else []
    return {
        "plausible_values": min(spec.scores.plausible_values, len(results.draws)),
        "conditioned_on": {"covariates": dataset.covariate_names, "clusters": clusters},
        "scale": spec.scores.scale and spec.scores.scale.model_dump(),
        "origin_and_unit": results.scales,
        "sets": results.set_scales,
        "sd": {score.name: distribution(score, moments)[1] for score in person_scores(model)},
    }


def _structure(model: Model) -> dict[str, object]:
    structure, dataset, fixed = model.structure, model.dataset, model.structure.spec.fixed
    return {
        "traits": dataset.traits,
        "parent": structure.parent,
        "pair": structure.pair,
        "id": list(dataset.layout.everyone),
        "clusters": dataset.clusters and dataset.clusters.name,
        "random_intercepts": structure.random_intercepts,
        "fixed_items": bool(fixed),
        "fixed_distribution": bool(fixed and {"mean", "sd"} & fixed.model_fields_set),
        "edited": bool(model.edits.of_traits),
    }
