"""The report, its tables and its figures, written into a run's folder."""

from collections.abc import Iterable

from mhirt_cli.errors import InputError, suggestion
from mhirt_cli.report import content
from mhirt_cli.report.export import export_table
from mhirt_cli.report.figures.canvas import Picture
from mhirt_cli.report.markdown import markdown_report
from mhirt_cli.report.page import chapters, html_report
from mhirt_cli.run.folder import RunFolder
from mhirt_cli.run.saved import Run

FIGURE_FORMATS = ("svg", "pdf", "png")


def write_report(run: Run, formats: Iterable[str] = ()) -> None:
    folder, sections = RunFolder(run.path), [*content.sections(run), *content.item_sections(run)]
    folder.write_text("report.md", markdown_report(run, sections))
    for section in sections:
        export_table(section, folder, "Warning: NOT CONVERGED." * (not run.converged))
    parts = chapters(run, sections)
    drawings = {p.name: export_figure(p, folder, formats) for part in parts for p in part.pictures}
    folder.write_text("report.html", html_report(run, parts, drawings))


def export_figure(picture: Picture, folder: RunFolder, formats: Iterable[str]) -> bytes:
    """As SVG, which it returns; and in any format that it was saved in before, which would
    otherwise show old numbers."""
    for kind in {*formats} - {*FIGURE_FORMATS}:
        raise InputError(f"Figures cannot be saved as '{kind}'. {suggestion(kind, FIGURE_FORMATS)}")
    drawings = {}
    for kind in FIGURE_FORMATS:
        name = f"figures/{picture.name}.{kind}"
        if kind in ("svg", *formats) or (folder.path / name).exists():
            drawings[kind] = picture.canvas.render(kind)
            folder.write_bytes(name, drawings[kind])
    return drawings["svg"]
