"""`mhirt check`: all that a fit does with its files, short of sampling."""

from dataclasses import dataclass
from pathlib import Path

from mhirt_cli.data.dataset import load_dataset
from mhirt_cli.data.files import named_files
from mhirt_cli.model.build import build_model
from mhirt_cli.model.form import make_form
from mhirt_cli.model.load import checked
from mhirt_cli.report.check import check_markdown
from mhirt_cli.report.description import describe, summary
from mhirt_cli.run.claims import check_folder
from mhirt_cli.run.memory import shortage
from mhirt_cli.screening.findings import Findings
from mhirt_cli.screening.matrix import response_matrix
from mhirt_cli.spec.loader import load_spec

_MOST_RESPONSES_TO_BUILD = 5_000_000
_NOT_BUILT = "With this many responses, the model's formulas are first evaluated by `mhirt fit`."


@dataclass(frozen=True)
class Check:
    lines: list[str]
    findings: Findings
    folder: Path


def check_spec(path: Path, out: Path | None, variant: str | None = None) -> Check:
    spec = load_spec(path, variant=variant)
    dataset = load_dataset(spec)
    folder = check_folder(path, out, [*named_files(spec).values()])
    form = make_form(spec, dataset)
    # Only the model knows which columns may tell two rows of long data apart.
    if spec.data.long or dataset.response_count <= _MOST_RESPONSES_TO_BUILD:
        form = model = checked(build_model(form))
        lines = describe(model)
    else:
        lines = [*summary(form), _NOT_BUILT, *form.findings.lines]
    if problem := shortage(spec.sampling, dataset):
        lines.append(f"Warning: {problem}")
    with folder.together("check.md", []) as drafts:
        drafts.write_large_table("responses.csv", response_matrix(dataset, form.items))
        drafts.write_table("item_statistics.csv", form.findings.items)
        drafts.write_text("check.md", check_markdown(lines, form.findings))
    return Check(lines, form.findings, folder.path)
