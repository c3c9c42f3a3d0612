"""The files in which a fit's results are kept."""

import time

import pandas as pd

from mhirt_cli.analysis.dif import dif_table
from mhirt_cli.analysis.results import Results
from mhirt_cli.report.record import fit_record
from mhirt_cli.report.verdicts import convergence_verdict
from mhirt_cli.run.folder import SAVED, RunFolder
from mhirt_cli.run.posterior import posterior_tree
from mhirt_cli.run.precedent import save_precedent
from mhirt_cli.run.saved import RECORD, Run

_WARNING = "NOT_CONVERGED.txt"
_ALSO_AS_CSV = ("scores", "cluster_effects", "items", "item_pairs", "dif")


def save_results(
    results: Results, engine_files: dict[str, str], folder: RunFolder, times: tuple[float, float]
) -> Run:
    """`times` are those at which the sampling began and ended."""
    model, converged = results.model, results.convergence.converged
    tables = {name: table for name, table in _tables(results).items() if not table.empty}
    with folder.together(RECORD, outdated=[_WARNING, "report.md", "report.html"]) as drafts:
        tree = posterior_tree(model, results.draws, results.parameters, converged)
        drafts.write_tree("posterior.nc", tree)
        drafts.write_bytes("spec.yaml", model.structure.spec.source)
        texts = {name: file.text for name, file in model.text.copies.items()} | engine_files
        for name, text in (texts | {"model.bug": model.evaluator.text}).items():
            drafts.write_text(name, text)
        drafts.write_table("estimates.csv", results.estimates)
        for name, table in tables.items():
            drafts.write_exact_table(f"{SAVED}/{name}.parquet", table)
            if name in _ALSO_AS_CSV:
                drafts.write_table(f"{name}.csv", table)
        drafts.write_large_table("plausible_values.csv", results.plausible_values)
        results.fitted.save(drafts)
        save_precedent(model, drafts)
        seconds = {"sampling": times[1] - times[0], "analysis": time.perf_counter() - times[1]}
        record = fit_record(results, seconds, folder.path) | {"tables": list(tables)}
        if not converged:
            drafts.write_text(_WARNING, convergence_verdict(record).text + "\n")
        drafts.write_json(RECORD, record)
    return Run.open(folder.path)


def _tables(results: Results) -> dict[str, pd.DataFrame]:
    facts = pd.DataFrame(
        {"family": p.family, "labels": list(p.labels), "kind": p.kind} for p in results.parameters
    )
    replicates = [
        pd.DataFrame({"check": number, "replicated": check.replicated}).assign(
            observed=check.observed if len(check.observed) > 1 else check.observed[0]
        )
        for number, check in enumerate(results.predictive.checks)
    ]
    curves = results.curves
    return {
        "estimates": results.estimates.join(facts),
        "scores": results.scores,
        "plausible_values": results.plausible_values,
        "cluster_effects": results.cluster_effects,
        "items": results.items.join(results.predictive.items),
        "dif": dif_table(results.model, results.parameters),
        "item_pairs": results.predictive.pairs,
        "replicates": pd.concat(replicates, ignore_index=True) if replicates else pd.DataFrame(),
        **(vars(curves) if curves else {}),
    }
