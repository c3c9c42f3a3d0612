"""A fit from start to finish."""

import time

import numpy as np

from mhirt_cli.analysis.results import Results, analyse
from mhirt_cli.engines.choice import prepare_engine
from mhirt_cli.engines.driver import Progress, sample
from mhirt_cli.model.build import Model
from mhirt_cli.report.content import verdict
from mhirt_cli.report.markdown import markdown_report
from mhirt_cli.report.record import fit_record
from mhirt_cli.run.folder import RunFolder
from mhirt_cli.run.posterior import posterior_tree

_WARNING = "NOT_CONVERGED.txt"


def fit_model(model: Model, folder: RunFolder, progress: Progress) -> Results:
    settings = model.structure.spec.sampling
    replicate_rng, *chain_rngs = np.random.default_rng(settings.seed).spawn(1 + settings.chains)
    started = time.perf_counter()
    engine = prepare_engine(model, chain_rngs)
    draws = sample(model, engine, settings, folder, progress)
    sampled = time.perf_counter()
    results = analyse(model, draws, replicate_rng, engine.replicator)
    with folder.together(last="fit.json", outdated=[_WARNING]) as drafts:
        _save(results, engine.files, drafts)
        seconds = {"sampling": sampled - started, "analysis": time.perf_counter() - sampled}
        drafts.write_json("fit.json", fit_record(results, seconds))
    return results


def _save(results: Results, engine_files: dict[str, str], folder: RunFolder) -> None:
    model, converged = results.model, results.convergence.converged
    tree = posterior_tree(model, results.draws, results.parameters, converged)
    folder.write_tree("posterior.nc", tree)
    folder.write_bytes("spec.yaml", model.structure.spec.source)
    texts = {name: file.text for name, file in model.text.copies.items()} | engine_files
    texts |= {"model.bug": model.evaluator.text, "report.md": markdown_report(results)}
    texts |= {} if converged else {_WARNING: verdict(results) + "\n"}
    for name, text in texts.items():
        folder.write_text(name, text)
    folder.write_table("estimates.csv", results.estimates)
    folder.write_table("scores.csv", results.scores)
    if results.cluster_effects is not None:
        folder.write_table("cluster_effects.csv", results.cluster_effects)
