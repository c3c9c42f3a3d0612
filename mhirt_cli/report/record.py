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
from mhirt_cli.model.structure.terms import Level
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
        "anchors": model.positive_loadings,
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
    clusters = [level.name for level in model.structure.levels]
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
    paths = structure.paths
    slopes = "X" in dataset.designs or any(level.terms[1:] for level in structure.levels)
    return {
        "traits": dataset.traits,
        "governs": {name: structure.spec.traits[name].governs for name in structure.uppers},
        "pairs": [paths.names[paths.paths[j].parent] for j in paths.tied],
        "usual": structure.equations.alike and not dataset.levels[1:] and not slopes,
        "id": list(dataset.layout.everyone),
        "clusters": [own.name for own in dataset.levels],
        "levels": {level.name: _level(level) for level in structure.levels},
        "identification": structure.spec.identification.model_dump(),
        "rescaled": structure.spec.rescaled,
        "fixed_items": bool(fixed),
        "fixed_distribution": bool(fixed and {"mean", "sd"} & fixed.model_fields_set),
        "edited": bool(model.edits.of_traits),
    }


def _level(level: Level) -> dict[str, list[str]]:
    rows = list(zip(level.labels, level.rows, strict=True))
    return {
        "effects": level.labels,
        "slopes": [label for label, row in rows if row.term.covariate is not None],
        "loadings": [label for label, row in rows if row.term.parent is not None],
    }
