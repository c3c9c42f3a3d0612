"""report.html: one file with no scripts, whose figures are inside it."""

from base64 import b64encode
from dataclasses import dataclass, field

from jinja2 import Environment, StrictUndefined

from mhirt_cli.model.catalogue import TEMPLATES
from mhirt_cli.report import content
from mhirt_cli.report.figures import chains, checks, clusters, diagram, items
from mhirt_cli.report.figures.canvas import WIDTH, Picture
from mhirt_cli.report.layout import Section
from mhirt_cli.report.verdicts import convergence_verdict, fit_verdict, next_steps
from mhirt_cli.run.saved import Run

_CURVES = (
    "Lines are the model's chance of a correct answer, or of each score from 0. Dots are the "
    "proportions observed in eighths of the persons."
)


@dataclass(frozen=True)
class Chapter:
    title: str
    pictures: list[Picture] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    introduction: str = ""


def chapters(run: Run, sections: list[Section]) -> list[Chapter]:
    of_checks = [
        s for s in sections if s.name in ("posterior_predictive_checks", "dependent_pairs")
    ]
    of_items = [s for s in sections if s.name in ("items", "item_parameters")]
    rest = [s for s in sections if s not in of_checks + of_items]
    found = [
        Chapter("Model", [diagram.path_diagram(run)], lines=run.record["description"]),
        Chapter("Estimates", sections=rest + of_items),
        Chapter("Convergence", [chains.trace_plots(run)]),
    ]
    if "curves" in run.record["tables"]:
        many = f" The {items.MOST_ITEMS} items that fit worst are drawn."
        introduction = _CURVES + many * (len(run.record["items"]) > items.MOST_ITEMS)
        found += [
            Chapter("Item curves", list(items.item_curves(run)), introduction=introduction),
            Chapter("Information", [items.information(run)]),
            Chapter("Item-person map", list(items.item_person_maps(run))),
        ]
    if effects := clusters.ranked_effects(run):
        found.append(Chapter("Clusters", effects))
    if run.record["ppmc"]:
        pictures = [checks.check_plots(run), checks.odds_ratio_map(run)]
        found.append(Chapter("Fit", list(filter(None, pictures)), of_checks))
    return [*found, Chapter("Notes", lines=content.closing_notes(run))]


def html_report(run: Run, parts: list[Chapter], drawings: dict[str, bytes]) -> str:
    notes = [*run.record["description"], *(n for p in parts for s in p.sections for n in s.notes)]
    version = run.record["versions"]["mhirt"]
    return html_page(
        parts,
        drawings,
        name=run.name,
        summary=f"{run.record['description'][0]} Fitted by mhirt {version}.",
        verdicts={"Converged?": convergence_verdict(run.record), "Does it fit?": fit_verdict(run)},
        steps=next_steps(run),
        warnings=[note for note in notes if note.startswith("Warning")],
    )


def html_page(parts: list[Chapter], drawings: dict[str, bytes], **heading: object) -> str:
    """`drawings` holds each picture as SVG."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = (TEMPLATES / "report" / "page.html.j2").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        heading,
        chapters=parts,
        images={name: b64encode(svg).decode() for name, svg in drawings.items()},
        width=WIDTH,
    )
