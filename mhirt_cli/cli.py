"""Options, printing and exit statuses. Heavy imports wait inside the commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from mhirt_cli.errors import MhirtError

NOT_CONVERGED = 3
INTERRUPTED = 130

HELP = """Bayesian multilevel higher-order item response models.

Describe your data and model in a YAML spec, then run `mhirt fit SPEC`. A spec for pupils in
schools, with two domains under one overall ability:

\b
    data: {file: pupils.csv, id: pupil}   # one row per person
    item_model: 2pl
    traits:
      number:   {items: "N*"}
      geometry: {items: G01..G20}
      maths:    {governs: [number, geometry]}
    covariates: [female]
    clusters:
      school: {id: idschool, covariates: [mean(ses)]}

Only data.file, item_model and traits are required. Item models: 1pl, 2pl, 3pl and 2pno for
two categories; pcm, gpcm, rsm, grm and grm_ogive for ordered ones. Leave out `governs` for
correlated traits, and `clusters` for a single level.
"""

app = typer.Typer(
    help=HELP,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

SpecPath = Annotated[
    Path, typer.Argument(metavar="SPEC", help="The YAML spec; `mhirt --help` shows one.")
]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"mhirt {version('mhirt')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@app.command()
def fit(
    spec: SpecPath,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty run folder; by default under runs/."),
    ] = None,
    engine: Annotated[
        str | None, typer.Option(metavar="NAME", help="Replaces sampling.engine: jags.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", help="Replaces sampling.seed. A seed repeats its numbers."),
    ] = None,
) -> None:
    """Fit a model, print a summary and save the run.

    Samples until every parameter has R-hat <= 1.01 and bulk ESS >= 400, or until 50,000
    iterations a chain. The spec's `sampling` section can change these, or fix the length.

    \b
    The run folder holds:
      report.md            all the tables, to read
      estimates.csv        parameters, with intervals and diagnostics
      scores.csv           each person's traits
      cluster_effects.csv  each cluster's effects
      fit.json             convergence, DIC, predictive checks, reliability
      posterior.nc         the draws, for ArviZ
      model.bug, jags/     the model and its data, for plain JAGS

    Exit status: 0 converged, 2 bad input, 3 finished without converging.
    """
    with _messages():
        from mhirt_cli.model.load import load_model

        model = load_model(spec, engine=engine, seed=seed)

        from mhirt_cli.api import fit_model
        from mhirt_cli.report.content import describe, plan
        from mhirt_cli.report.progress import ProgressDisplay
        from mhirt_cli.report.terminal import plain_console, print_summary
        from mhirt_cli.run.folder import default_path, new_run_folder

        log = plain_console(stderr=True)
        with new_run_folder(out or default_path(spec)) as folder:
            log.print(*describe(model), plan(model.structure.spec.sampling), "", sep="\n")
            with ProgressDisplay(log) as progress:
                results = fit_model(model, folder, progress)
        print_summary(results, folder.path, plain_console())
    if not results.convergence.converged:
        raise typer.Exit(NOT_CONVERGED)


@app.command()
def render(spec: SpecPath) -> None:
    """Print the BUGS model of a spec, without sampling.

    The spec and its data are checked as for a fit, so this is also the quick way to find
    mistakes in either.
    """
    with _messages():
        from mhirt_cli.model.load import load_model

        typer.echo(load_model(spec).evaluator.text, nl=False)


@contextmanager
def _messages() -> Iterator[None]:
    try:
        yield
    except MhirtError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(error.exit_status) from None
    except KeyboardInterrupt:
        typer.echo("Interrupted.", err=True)
        raise typer.Exit(INTERRUPTED) from None
