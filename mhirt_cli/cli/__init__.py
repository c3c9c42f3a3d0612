"""Options, printing and exit statuses. Heavy imports wait inside the commands."""

import atexit
import gc
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from mhirt_cli.cli import runs, specs, studies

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
lltm_residual, facets, testlet, bifactor, speeded and dina; or a template of your own, which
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

for command in (
    *(specs.init, specs.check, specs.fit),
    *(runs.report, runs.compare, runs.score, runs.hlm),
    *(specs.render, specs.template, specs.simulate, studies.study, specs.schema),
):
    app.command()(command)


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
    # Collecting all the libraries' objects on the way out would take most of a second.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
