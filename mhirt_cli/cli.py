"""Options, printing and exit statuses. Heavy imports wait inside the commands."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from mhirt_cli.errors import MhirtError

NOT_CONVERGED = 3
INTERRUPTED = 130

HELP = """Bayesian multilevel higher-order item response models.

Describe your data and model in a YAML spec (`mhirt init DATAFILE` starts one), then run
`mhirt check SPEC` and `mhirt fit SPEC`. A spec for pupils in schools, with two domains under
one overall ability:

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

Only data.file, item_model and traits are required. Leave out `governs` for correlated traits,
and `clusters` for a single level. Item models: 1pl, 2pl, 3pl, 4pl and 2pno for two categories;
pcm, gpcm, rsm, grm and grm_ogive for ordered ones; nominal, hcm (unfolding), lltm,
lltm_residual, facets, testlet, bifactor and speeded; or a template of your own, which
`mhirt template` starts.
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
ModelPath = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Replaces `model`: a model.bug that you edited by hand."),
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
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@app.command()
def init(
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATAFILE]", help="Your data, in any format.")
    ] = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="Copy a shipped example, such as quickstart.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A .yaml file, or a folder; by default this folder."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of a text file that is not UTF-8.")
    ] = None,
) -> None:
    """Write a commented spec for a data file, or copy an example with its data.

    It overwrites nothing.
    """
    with _messages():
        from mhirt_cli.starter.files import start

        typer.echo("\n".join(start(data, example, out or Path(), encoding)))


@app.command()
def check(
    spec: SpecPath,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default runs/NAME-check.")
    ] = None,
) -> None:
    """Show the data as they will be modelled, and what looks wrong.

    \b
    It writes these, in place of those of an earlier check:
      check.md             what it prints, with every item
      responses.csv        the id, then each item's score from 0; blank where missing
      item_statistics.csv  means, item-rest correlations, counts and flags

    Exit status: 0 if a fit could start, even with warnings; 2 bad input.
    """
    with _messages():
        from mhirt_cli.checking import check_spec
        from mhirt_cli.report.check import print_check
        from mhirt_cli.report.layout import plain_console

        result, console = check_spec(spec, out), plain_console()
        print_check(result.lines, result.findings, console)
        console.print(f"Saved in {result.folder}", style="bold")


@app.command()
def fit(
    spec: SpecPath,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty run folder; by default under runs/."),
    ] = None,
    engine: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Replaces sampling.engine: jags, or native (far faster)."
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", help="Replaces sampling.seed. A seed repeats its numbers."),
    ] = None,
    model: ModelPath = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with a stopped run, or extend a finished one.")
    ] = False,
    iterations: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=10, help="Replaces sampling.iterations: a fixed length a chain."
        ),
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
      checkpoints/         what --resume goes on from

    Exit status: 0 converged, 2 bad input, 3 finished without converging.
    """
    with _messages():
        from mhirt_cli.run.opening import new_run, resumed_run

        options = {"engine": engine, "seed": seed, "iterations": iterations}
        with (resumed_run if resume else new_run)(spec, out, model, **options) as (loaded, folder):
            from mhirt_cli.analysis.results import unavailable
            from mhirt_cli.api import fit_model
            from mhirt_cli.engines.choice import faster_engine
            from mhirt_cli.report.description import describe, plan, unavailable_notes
            from mhirt_cli.report.layout import plain_console, print_lines
            from mhirt_cli.report.progress import ProgressDisplay
            from mhirt_cli.report.terminal import print_summary

            log = plain_console(stderr=True)
            notes = [*describe(loaded), *unavailable_notes(unavailable(loaded))]
            print_lines([*notes, plan(loaded.structure.spec.sampling), ""], log)
            with ProgressDisplay(log, lambda: faster_engine(loaded)) as progress:
                results = fit_model(loaded, folder, progress)
        print_summary(results, folder.path, plain_console())
    if not results.convergence.converged:
        raise typer.Exit(NOT_CONVERGED)


@app.command()
def render(spec: SpecPath, model: ModelPath = None) -> None:
    """Print the BUGS model of a spec, without sampling.

    The text can be edited and given to `fit --model`.
    """
    with _messages():
        from mhirt_cli.model.load import load_model

        loaded = load_model(spec, model)
        typer.echo(loaded.evaluator.text, nl=False)
        for obstacle in loaded.program.obstacles:
            typer.echo(f"Left to JAGS, if it is no misspelling: {obstacle}", err=True)


@app.command()
def template(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Such as 2pl or structure/loadings.")
    ] = None,
) -> None:
    """List the built-in templates, or print one to edit.

    \b
      mhirt template 2pl > mine.bugs.j2     then, in the spec, item_model: mine.bugs.j2

    To replace built-in files, keep your own under the same names in a folder (items/2pl.bugs.j2,
    structure/loadings.bugs.j2), and name that folder under `templates` in the spec.
    """
    with _messages():
        from mhirt_cli.model.catalogue import built_in_text, listing_of_templates

        typer.echo(built_in_text(name) if name else listing_of_templates(), nl=False)


@app.command()
def simulate(
    spec: SpecPath,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write here, and not where data.file points."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Replaces simulate.seed.")
    ] = None,
    model: ModelPath = None,
) -> None:
    """Draw a data set and its true values from a spec's model.

    Writes data.file, so that `mhirt fit SPEC` can follow, and beside it the true parameters,
    scores and cluster effects. It overwrites nothing. The spec needs a section such as:

    \b
      simulate:
        persons: 600
        clusters: 30
        items: [N01..N10, G01..G10]
        booklets: [[N01..N10], [N06..G05], [G01..G10]]
        values:                       # the rest are drawn from their priors
          slope: {lognormal: {sd: 0.25}}
          difficulty: {uniform: {lower: -2, upper: 2}}
          cov: {variance: 0.3, correlation: 0.6}
    """
    with _messages():
        from mhirt_cli.report.description import outline
        from mhirt_cli.simulate import draw, files
        from mhirt_cli.spec.loader import load_spec

        simulated = draw.simulate(load_spec(spec, model), seed)
        paths = files.save(simulated, out)
        typer.echo("\n".join([*outline(simulated.model), *files.summary(simulated, paths)]))


@app.command()
def schema() -> None:
    """Print the JSON Schema of a spec, for your editor's hints and checks."""
    from mhirt_cli.spec.schema import json_schema

    typer.echo(json_schema(), nl=False)


@contextmanager
def _messages() -> Iterator[None]:
    try:
        yield
    except MhirtError as error:
        _stop(f"Error: {error}", error, error.exit_status)
    except MemoryError as error:
        _stop("Error: The machine ran out of memory.", error, MhirtError.exit_status)
    except KeyboardInterrupt as error:
        _stop("Interrupted.", error, INTERRUPTED)


def _stop(message: str, cause: BaseException, status: int) -> NoReturn:
    typer.echo("\n".join([message, *getattr(cause, "__notes__", ())]), err=True)
    if status == INTERRUPTED and threading.active_count() > 1:
        # Python would wait for a thread that is compiling.
        os._exit(status)
    raise typer.Exit(status) from None
