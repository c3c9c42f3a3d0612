"""The command that runs a simulation study."""

from pathlib import Path
from typing import Annotated

import typer

from mhirt_cli import api
from mhirt_cli.cli.messages import NOT_CONVERGED, messages


def study(
    spec: Annotated[
        Path, typer.Argument(metavar="STUDY", help="A spec with `simulate` and `study` sections.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty folder; by default under runs/."),
    ] = None,
    engine: Annotated[
        str | None, typer.Option(metavar="NAME", help="Replaces sampling.engine: jags or native.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Replaces simulate.seed.")] = None,
    replications: Annotated[
        int | None, typer.Option(metavar="N", help="Replaces study.replications.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Fits at a time; by default one for each core."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the fits on this Dask cluster.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Run only the fits that the folder lacks.")
    ] = False,
) -> None:
    """Run a simulation study: conditions x replications x models.

    The spec is the generating model, and its `variants` are fitted to each data set:

    \b
        item_model: 2pl
        traits: {maths: {items: M01..M20}}
        clusters: {school: {id: school}}
        simulate:
          persons: 1000
          clusters: 50
          values: {slope: 1.2, difficulty: {normal: {sd: 1}}, cov: 0.3}
        variants:
          multilevel: {}
          single_level: {clusters: {school: {covariance: none}}}
        study:
          replications: 50
          conditions: {simulate.clusters: [20, 50]}

    It reports bias, RMSE, coverage and power with their Monte Carlo errors, persons' RMSE and
    reliability, predictive checks' rejections and DIC's choices.

    Exit status: 0 every fit converged, 2 bad input, 3 some did not or failed.
    """
    with messages():
        findings = api.study(
            spec,
            out,
            engine=engine,
            seed=seed,
            replications=replications,
            jobs=jobs,
            scheduler=scheduler,
            resume=resume,
        )
        from mhirt_cli.report.layout import plain_console, print_section
        from mhirt_cli.report.terminal import print_verdict
        from mhirt_cli.studies import content

        print_verdict(content.verdict(findings), console := plain_console())
        for section in content.overview(findings):
            print_section(section, console)
        console.print(f"\nSaved in {findings.path}; open report.html there.", style="bold")
    if not findings.converged:
        raise typer.Exit(NOT_CONVERGED)
