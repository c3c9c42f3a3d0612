"""A fit from start to finish."""

import time

import numpy as np

from mhirt_cli.analysis.convergence import assess
from mhirt_cli.analysis.results import Results, analyse
from mhirt_cli.engines.choice import prepare_engine
from mhirt_cli.engines.driver import Progress, sample
from mhirt_cli.model.build import Model
from mhirt_cli.model.parameters import reported_parameters
from mhirt_cli.report.content import verdict
from mhirt_cli.report.markdown import markdown_report
from mhirt_cli.report.record import fit_record
from mhirt_cli.run.folder import RunFolder
from mhirt_cli.run.posterior import posterior_tree


def fit_model(model: Model, folder: RunFolder, progress: Progress) -> Results:
    settings = model.structure.spec.sampling
    replicate_rng, *chain_rngs = np.random.default_rng(settings.seed).spawn(1 + settings.chains)
    started = time.perf_counter()
    engine = prepare_engine(model, chain_rngs)
    draws = sample(model, engine, settings, progress)
    sampled = time.perf_counter()

    # The draws are saved first, so that nothing later can lose them.
    parameters = reported_parameters(model, draws.traces)
    convergence = assess(parameters, settings)
    folder.write_tree(
        "posterior.nc", posterior_tree(model, draws, parameters, convergence.converged)
    )
    folder.write_bytes("spec.yaml", model.structure.spec.source)
    copies = {name: file.text for name, file in model.text.copies.items()}
    for name, text in {"model.bug": model.evaluator.text, **copies, **engine.files}.items():
        folder.write_text(name, text)

    results = analyse(model, draws, parameters, convergence, replicate_rng, engine.replicator)
    if not convergence.converged:
        folder.write_text("NOT_CONVERGED.txt", verdict(results) + "\n")
    folder.write_table("estimates.csv", results.estimates)
    folder.write_table("scores.csv", results.scores)
    if results.cluster_effects is not None:
        folder.write_table("cluster_effects.csv", results.cluster_effects)
    folder.write_text("report.md", markdown_report(results))
    seconds = {"sampling": sampled - started, "analysis": time.perf_counter() - sampled}
    folder.write_json("fit.json", fit_record(results, seconds))
    return results
