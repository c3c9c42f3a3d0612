"""The contents of fit.json."""

import platform
from dataclasses import asdict
from importlib.metadata import version

from mhirt_cli.analysis.results import Results
from mhirt_cli.run.folder import FORMAT


def fit_record(results: Results, seconds: dict[str, float]) -> dict[str, object]:
    model = results.model
    dataset, sampling = model.dataset, model.structure.spec.sampling
    packages = ("mhirt", "pyjags", "numpy", "scipy", "arviz-stats")
    return {
        "converged": results.convergence.converged,
        "format": FORMAT,
        "convergence": {k: v for k, v in vars(results.convergence).items() if k != "laggards"},
        "mpsrf": results.mpsrf,
        "dic": results.dic and asdict(results.dic),
        "ppmc": [asdict(check) | {"misfit": check.misfit} for check in results.checks],
        "unavailable": results.unavailable,
        "reliability": results.reliability,
        "reliability_within": results.reliability_within,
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
        "engine": results.draws.engine,
        "versions": {"python": platform.python_version(), **{p: version(p) for p in packages}},
        "timings": {stage: round(time, 2) for stage, time in seconds.items()},
    }
