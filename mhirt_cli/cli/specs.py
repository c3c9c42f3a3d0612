"""The commands that start from a spec, or make one."""

from pathlib import Path
from typing import Annotated

import typer

from mhirt_cli import api
from mhirt_cli.cli.messages import NOT_CONVERGED, messages
from mhirt_cli.cli.runs import show_comparison

SpecPath = Annotated[
    Path, typer.Argument(metavar="SPEC", help="The YAML spec; `mhirt --help` shows one.")
]
ModelPath = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Replaces `model`: a model.bug that you edited by hand."),
]
Variant = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only this one of the spec's `variants`.")
]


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
    with messages():
        from mhirt_cli.starter.files import start

        typer.echo("\n".join(start(data, example, out or Path(), encoding)))


def check(
    spec: SpecPath,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default runs/NAME-check.")
    ] = None,
    variant: Variant = None,
) -> None:
    """Show the data as they will be modelled, and what looks wrong.

    \b
    It writes these, in place of those of an earlier check:
      check.md             what it prints, with every item
      responses.csv        the id, then each item's score from 0; blank where missing
      item_statistics.csv  means, item-rest correlations, counts and flags

    Exit status: 0 if a fit could start, even with warnings; 2 bad input.
    """
    with messages():
        from mhirt_cli.checking import check_spec
        from mhirt_cli.report.check import print_check
        from mhirt_cli.report.layout import plain_console

        result, console = check_spec(spec, out, variant), plain_console()
        print_check(result.lines, result.findings, console)
        console.print(f"Saved in {result.folder}", style="bold")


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
    variant: Variant = None,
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
    A spec with `variants` gets a run for each, and their comparison.

    \b
    The run folder holds:
      report.html          verdicts, tables and figures; report.md has the tables
      tables/, figures/    the same, as files for an article
      estimates.csv        parameters, with intervals and diagnostics
      scores.csv           each person's traits
      plausible_values.csv draws of them, for analysing groups
      items.csv            each item's parameters and fit
      cluster_effects.csv  each cluster's effects
      dif.csv              items that differ between groups, if `dif` asks
      fit.json             convergence, DIC, predictive checks, reliability
      posterior.nc         the draws, for ArviZ
      model.bug, jags/     the model and its data, for plain JAGS
      checkpoints/         what --resume goes on from

    Exit status: 0 converged, 2 bad input, 3 finished without converging.
    """
    with messages():
        result = api.fit(
            spec,
            out,
            engine=engine,
            seed=seed,
            iterations=iterations,
            model=model,
            variant=variant,
            resume=resume,
        )
        from mhirt_cli.report.layout import plain_console
        from mhirt_cli.report.terminal import print_summary

        runs = list(result.values()) if isinstance(result, dict) else [result]
        if len(runs) > 1:
            show_comparison(api.compare(*runs), runs[0].path.parent)
        else:
            print_summary(runs[0], plain_console())
    if not all(run.converged for run in runs):
        raise typer.Exit(NOT_CONVERGED)


def render(spec: SpecPath, model: ModelPath = None, variant: Variant = None) -> None:
    """Print the BUGS model of a spec, without sampling.

    The text can be edited and given to `fit --model`.
    """
    with messages():
        from mhirt_cli.model.load import load_model

        loaded = load_model(spec, model, variant=variant)
        typer.echo(loaded.evaluator.text, nl=False)
        for obstacle in loaded.program.obstacles:
            typer.echo(f"Left to JAGS, if it is no misspelling: {obstacle}", err=True)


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
    with messages():
        from mhirt_cli.model.catalogue import built_in_text, listing_of_templates

        typer.echo(built_in_text(name) if name else listing_of_templates(), nl=False)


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
    with messages():
        from mhirt_cli.report.description import outline
        from mhirt_cli.simulate import draw, files
        from mhirt_cli.spec.loader import load_spec

        simulated = draw.simulate(load_spec(spec, model), seed)
        paths = files.save(simulated, out)
        typer.echo("\n".join([*outline(simulated.model), *files.summary(simulated, paths)]))


def schema() -> None:
    """Print the JSON Schema of a spec, for your editor's hints and checks."""
    from mhirt_cli.spec.schema import json_schema

    typer.echo(json_schema(), nl=False)
