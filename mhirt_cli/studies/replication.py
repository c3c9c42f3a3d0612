"""One fit of a study, wherever it runs: simulate, fit, and set the estimates beside the truth."""

import multiprocessing
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mhirt_cli.analysis.results import Results
from mhirt_cli.analysis.scores import score_columns
from mhirt_cli.errors import DiskError, InputError, MhirtError, SamplingError
from mhirt_cli.fitting import sample_and_analyse
from mhirt_cli.model.load import model_of
from mhirt_cli.model.parameters import slots
from mhirt_cli.model.scores import person_scores
from mhirt_cli.run.folder import RunFolder
from mhirt_cli.simulate.draw import Simulated, simulate
from mhirt_cli.simulate.files import save_data
from mhirt_cli.spec.loader import validated
from mhirt_cli.spec.schema import Spec
from mhirt_cli.spec.variants import with_value
from mhirt_cli.studies.plan import Job

type Outcome = dict[str, Any]
"""As JSON holds it: the `fit`'s own figures, and lists of `parameters`, `scores` and `checks`."""

_SUMMARIES = ["name", "mean", "sd", "q2.5", "q97.5"]


class _Silent:
    def expect(self, iterations: int, status: str, firm: bool) -> None: ...
    def skip(self, iterations: int) -> None: ...
    def advance(self, iterations: int) -> None: ...
    def tell(self, note: str) -> None: ...


def run_job(job: Job) -> Outcome:
    """A fit that fails is an outcome. Data that cannot be simulated are an error."""
    cell, started = job.cell, time.perf_counter()
    if version("mhirt") != cell.version:
        raise InputError(f"A worker has mhirt {version('mhirt')}. Install {cell.version} there.")
    # Dask's workers are daemons, which may not start the processes that JAGS runs in.
    multiprocessing.current_process().daemon = False
    # With one thread, sums are added in the same order on every machine.
    with TemporaryDirectory() as name, threadpool_limits(1):
        folder = RunFolder(Path(name))
        for path, content in cell.files.items():
            folder.write_bytes(path, content)
        try:
            spec = validated(cell.generating, folder.path, job.name)
            simulated = simulate(spec, job.data_seed, None if cell.redraw else cell.seed)
            save_data(simulated, folder)
        except InputError as error:
            raise InputError(f"Condition {cell.condition}: {_message(error, name)}") from None
        try:
            model = model_of(_analysis_spec(job, simulated, folder.path))
            outcome = _outcome(simulated, sample_and_analyse(model, folder, _Silent(), cores=1)[0])
        except DiskError:
            raise
        except Exception as error:
            outcome = {"fit": {"status": "failed", "message": _message(error, name)}}
    outcome["fit"]["seconds"] = round(time.perf_counter() - started, 2)
    return outcome


def _message(error: Exception, folder: str) -> str:
    return (str(error) if isinstance(error, MhirtError) else repr(error)).replace(f"{folder}/", "")


def _truth(simulated: Simulated) -> dict[str, float]:
    table = simulated.tables["parameters"]
    return dict(zip(table["name"], table["value"], strict=True))


def _analysis_spec(job: Job, simulated: Simulated, folder: Path) -> Spec:
    """An anchor whose true loading is negative would mirror its parent."""
    given = with_value(job.cell.analysis, ["sampling", "seed"], job.sampling_seed)
    given, truth = _with_categories(given, job, simulated), _truth(simulated)
    for parent, trait in validated(given, folder, job.name).traits.items():
        loadings = {child: truth.get(f"loading[{child},{parent}]", 0) for child in trait.governs}
        if not trait.anchor and min(loadings.values(), default=0) < 0:
            strongest = max(loadings, key=loadings.__getitem__)
            given = with_value(given, ["traits", parent, "anchor"], strongest)
    return validated(given, folder, job.name)


def _with_categories(given: dict[str, Any], job: Job, simulated: Simulated) -> dict[str, Any]:
    """Items that declare none were drawn as 0 or 1, even if all their answers are alike."""
    rules, usual = (spec["data"].get("categories", []) for spec in (given, job.cell.generating))
    binary = [item.name for item in simulated.model.dataset.items if not item.declared]
    if not binary or rules != usual:
        return given
    return with_value(given, ["data", "categories"], [*rules, {"items": binary, "codes": "0..1"}])


def _outcome(simulated: Simulated, results: Results) -> Outcome:
    convergence, dic = results.convergence, results.dic
    fit = {
        "status": "converged" if convergence.converged else "unconverged",
        "iterations": results.iterations,
        "rhat": convergence.rhat,
        "ess": convergence.ess,
        "dic": dic and dic.dic,
    }
    return {
        "fit": fit,
        "parameters": list(_parameters(_truth(simulated), results)),
        "scores": list(_scores(simulated, results)),
        "checks": [check.summary for check in results.predictive.checks],
    }


def _parameters(truth: dict[str, float], results: Results) -> Iterator[dict[Any, Any]]:
    traits, places = results.model.dataset.traits, {s.name: s for s in slots(results.model)}
    rows = results.estimates[_SUMMARIES].to_dict("records")
    for parameter, row in zip(results.parameters, rows, strict=True):
        slot = places.get(parameter.name)
        follows = [traits[v] for v in slot.traits] if slot else []
        yield row | {
            "group": parameter.family,
            "kind": parameter.kind,
            "true": truth.get(parameter.name),
            "role": slot and slot.role,
            "traits": follows or (traits if len(traits) == 1 else []),
        }


def _scores(simulated: Simulated, results: Results) -> Iterator[dict[str, Any]]:
    """The moments from which the error on any linear scale follows. A model without clusters or
    covariates has one score where another has TRAIT and TRAIT_within, so it stands for both."""
    model, truth = results.model, simulated.tables["scores"]
    truth = truth.set_axis(simulated.model.dataset.ids).reindex(model.dataset.ids)
    estimates = score_columns(person_scores(model), results.draws.moments, {})
    for name in (score.name for score in person_scores(simulated.model)):
        own = name if name in estimates else name.removesuffix("_within")
        if own not in estimates:
            continue
        true, mean = truth[name].to_numpy(), estimates[own].to_numpy()
        (true_variance, covariance), (_, variance) = np.cov(true, mean, ddof=0)
        if (
            name in model.structure.spec.traits
            and covariance < -0.3 * (true_variance * variance) ** 0.5
        ):
            raise SamplingError(
                f"The fit's {name} is the mirror image of the generating one. Give that trait an "
                "`anchor` that points the same way."
            )
        yield {
            "score": name,
            "reliability": results.reliability.get(own),
            "true_mean": true.mean(),
            "true_variance": true_variance,
            "mean": mean.mean(),
            "variance": variance,
            "covariance": covariance,
            "posterior_variance": (estimates[f"{own}_sd"] ** 2).mean(),
        }
