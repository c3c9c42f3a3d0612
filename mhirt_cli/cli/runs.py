"""The commands that start from saved runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mhirt_cli import api
from mhirt_cli.cli.messages import messages

if TYPE_CHECKING:
    from mhirt_cli.comparison.compare import Comparison


RunPath = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a finished run.")]
Figures = Annotated[
    list[str] | None,
    typer.Option(metavar="FORMAT", help="Also save the figures as pdf or png. Repeat it for both."),
]


def report(run: RunPath, figures: Figures = None) -> None:
    """Write a run's report, tables and figures again, without sampling.

    \b
      report.html, report.md   the verdicts, tables and figures; the tables
      tables/                  each table as CSV, Markdown and LaTeX
      figures/                 each figure as SVG
    """
    with messages():
        from mhirt_cli.run.variants import variant_paths

        for path in variant_paths(run) or [run]:
            typer.echo(f"Wrote {api.write_report(path, figures or ())}, tables/ and figures/.")


def compare(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Runs, or the folder of a spec's variants."),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save the tables in this folder.")
    ] = None,
) -> None:
    """Compare fits of the same responses by DIC, WAIC and PSIS-LOO.

    Each gap comes with its errors, and one within them is called a tie. The clusters' ICCs and
    the covariates' intervals follow.
    """
    with messages():
        show_comparison(api.compare(*runs), out)


def show_comparison(comparison: "Comparison", out: Path | None) -> None:
    from mhirt_cli.comparison import content
    from mhirt_cli.report.layout import plain_console, print_section
    from mhirt_cli.report.terminal import print_verdict

    print_verdict(content.verdict(comparison), console := plain_console())
    for section in content.sections(comparison):
        print_section(section, console)
    if out:
        content.save(comparison, out)
        console.print(f"\nSaved in {out}: comparison.md, comparison.csv and tables/.", style="bold")


def score(
    run: RunPath,
    data: Annotated[
        Path, typer.Argument(metavar="NEWDATA", help="A file laid out like the fit's own.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty folder; by default runs/NEWDATA-scores."),
    ] = None,
    clusters: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The covariates of new clusters.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="A seed repeats its numbers.")] = 1,
) -> None:
    """Score new persons, in known or new clusters, from a saved run.

    Writes scores.csv and plausible_values.csv, on the run's own scale.
    """
    with messages():
        from mhirt_cli.report.layout import plain_console, print_lines
        from mhirt_cli.run.claims import new_run_folder

        scored, console = api.score(run, data, clusters, seed=seed), plain_console()
        with new_run_folder(Path(f"{data.stem}-scores.csv"), out) as folder:
            folder.write_table("scores.csv", scored.scores)
            folder.write_large_table("plausible_values.csv", scored.plausible_values)
            folder.write_text("notes.txt", "\n".join(scored.notes) + "\n")
        print_lines(scored.notes, console)
        console.print(f"Saved in {folder.path}", style="bold")


def hlm(
    run: RunPath,
    trait: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="By default the second-order trait, or the only one."),
    ] = None,
    values: Annotated[
        str,
        typer.Option(
            metavar="COLUMNS", help="The file's own plausible values, as PV1..PV5 or 'PV*'."
        ),
    ] = "",
    covariates: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Only these of the run's; '' for the null model."),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Has --values, if not the fit's own file.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default DIR/hlm.")] = None,
    figures: Figures = None,
) -> None:
    """Put multilevel regressions of plausible values and raw scores beside the latent model.

    Prints the fixed effects, both variances, the ICC and R2 of each, on one scale. Saves that
    table, and a plot of the outcomes' densities, in place of earlier ones.
    """
    with messages():
        from mhirt_cli.regressions import content
        from mhirt_cli.report.layout import plain_console, print_section

        result = api.hlm(run, trait=trait, values=values, covariates=covariates, data=data)
        print_section(content.section(result), console := plain_console())
        content.save(result, out := out or run / "hlm", figures or ())
        console.print(f"Saved in {out}", style="bold")
