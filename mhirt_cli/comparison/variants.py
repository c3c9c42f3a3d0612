"""Fitting each of a spec's variants."""

from pathlib import Path
from typing import Any

from rich.console import Console

from mhirt_cli.comparison.sameness import Answers, require_same_responses
from mhirt_cli.errors import InputError
from mhirt_cli.fitting import fit_spec
from mhirt_cli.model.load import model_of
from mhirt_cli.report.terminal import print_verdict
from mhirt_cli.report.verdicts import convergence_verdict
from mhirt_cli.run.claims import IDENTITY
from mhirt_cli.run.saved import Run
from mhirt_cli.run.variants import variants_folder
from mhirt_cli.spec.loader import load_spec


def fit_variants(
    spec: Path,
    names: list[str],
    only: str | None,
    out: Path | None,
    resume: bool,
    log: Console,
    **options: Any,
) -> dict[str, Run]:
    """All are checked before any is sampled."""
    chosen = [only] if only else names
    require_same_responses({name: _answers(spec, name, options) for name in chosen})
    shared = {} if only else options
    with variants_folder(spec, out, names, resume, shared) as (folder, remembered):
        runs = {}
        for number, name in enumerate(chosen, 1):
            log.print(f"\nVariant {number} of {len(chosen)}: {name}", style="bold")
            started = (folder.path / name / IDENTITY).exists()
            own = options if started or only else remembered
            runs[name] = fit_spec(spec, folder.path / name, None, started, log, variant=name, **own)
            if len(chosen) > 1:
                print_verdict(convergence_verdict(runs[name].record), log)
        return runs


def _answers(spec: Path, name: str, options: dict[str, Any]) -> Answers:
    own = load_spec(spec, variant=name, **options)
    try:
        model = model_of(own)
    except InputError as error:
        raise InputError(f"In the variant {name}: {error}") from None
    items = {item.name: item.codes for block in model.blocks for item in block.items}
    return model.dataset.ids, items, model.responses
