"""A study's tables and report, written into its folder."""

from importlib.metadata import version

from mhirt_cli.report.export import export_table
from mhirt_cli.report.layout import markdown_section, markdown_text
from mhirt_cli.run.folder import RunFolder
from mhirt_cli.studies import content
from mhirt_cli.studies.findings import Findings

_OUTDATED = [
    *("tables/failures.*", "tables/dic_choices.*", "tables/recovery_on_the_fitted_scale.*"),
    *("tables/*_in_condition_*", "figures/bias_*.svg"),
]
"""What an earlier pass may have written, and this one may not."""


def save_study(findings: Findings, source: bytes, folder: RunFolder) -> None:
    # Only now, since matplotlib is slow to load and bad input should not wait for it.
    from mhirt_cli.report.files import export_figure
    from mhirt_cli.report.page import Chapter, html_page
    from mhirt_cli.studies.figures import bias_plots, comparison_plots

    for name in _OUTDATED:
        for path in folder.path.glob(name):
            path.unlink()
    folder.write_bytes("spec.yaml", source)
    for name, table in findings.tables.items():
        folder.write_table(f"{name}.csv", table)
    plots = [
        comparison_plots(findings, "rescaled_rmse", "Mean RMSE", 0),
        comparison_plots(findings, "rescaled_coverage", "Coverage of 95% intervals", 0.95),
    ]
    parts = [Chapter("Overview", [*filter(None, plots)], content.overview(findings))]
    for number, condition in enumerate(findings.conditions["condition"], 1):
        pictures = [*filter(None, [bias_plots(findings, condition, number)])]
        sections = content.of_condition(findings, condition, number)
        parts.append(Chapter(f"{number}: {condition}", pictures, sections))

    verdict = content.verdict(findings)
    caution = f"Warning: {verdict.text}" * (not findings.converged)
    text = [f"**{markdown_text(verdict.text)}**"]
    for part in parts:
        text.append(f"# {markdown_text(part.title)}")
        for section in part.sections:
            export_table(section, folder, caution)
            text.append(f"#{markdown_section(section)}")
    folder.write_text("report.md", "\n\n".join(text) + "\n")
    drawings = {p.name: export_figure(p, folder, ()) for part in parts for p in part.pictures}
    page = html_page(
        parts,
        drawings,
        name=folder.path.name,
        summary=f"A simulation study, run by mhirt {version('mhirt')}.",
        verdicts={"Converged?": verdict},
        steps=[
            "`estimates.csv` has every replication's estimates, for summaries of your own.",
            "For smaller Monte Carlo errors, add `--resume` and more `--replications`.",
        ],
        warnings=[],
    )
    folder.write_text("report.html", page)
