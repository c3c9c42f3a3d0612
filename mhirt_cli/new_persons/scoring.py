"""Scores and plausible values for the persons in a new file."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from mhirt_cli.analysis.scores import plausible_columns, score_columns
from mhirt_cli.arrays import Values, evenly_spaced
from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.data.dataset import persons_rows
from mhirt_cli.data.layout import Layout
from mhirt_cli.data.table import read_table
from mhirt_cli.errors import InputError, listing
from mhirt_cli.model.evaluator import Evaluator
from mhirt_cli.model.scores import Score
from mhirt_cli.new_persons.answers import read_answers, template_columns
from mhirt_cli.new_persons.background import Background, read_background
from mhirt_cli.new_persons.sampler import Sampler
from mhirt_cli.run.draws import RunningMoments
from mhirt_cli.run.fitted import Fitted
from mhirt_cli.run.saved import Run
from mhirt_cli.spec.loader import load_spec
from mhirt_cli.spec.schema import Spec


@dataclass(frozen=True, eq=False)
class Scored:
    scores: pd.DataFrame
    plausible_values: pd.DataFrame
    notes: list[str]


def score_file(run: Run, file: Path, clusters: Path | None, seed: int) -> Scored:
    spec, fitted = load_spec(run.path / "spec.yaml", variant=run.record["variant"]), run.fitted
    try:
        fitted.require_applicable(structure=True)
        _require_persons_apart(fitted)
        background = _read(run, spec, file, clusters)
        if background.in_new_cluster.any() and (own := fitted.anatomy.own_of_clusters):
            raise Unsupported(f"The template gives each cluster a {own[0]}, and some are new.")
        layout = background.layout
        responses, absent = read_answers(run, spec.data, layout)
        if not len(responses):
            raise InputError(f"{file} holds no answer to any item of the fit.")
        like = np.unique(fitted.responses.item, return_index=True)[1][responses.item]
        data = background.data | template_columns(run, spec.data, layout, responses, like)
        scores = [
            Score(name, variable, tuple(slice(None) if k is None else k for k in index))
            for name, (variable, index) in fitted.anatomy.scores.items()
        ]
        wanted = ["theta1", *(score.variable for score in scores)]
        evaluator = fitted.evaluator_for(like, responses, data, wanted)
        moments, sets = _sample(run, evaluator, wanted, seed)
    except Unsupported as error:
        raise InputError(f"This model cannot score new persons. {error}") from None
    except InputError as error:
        if "`" in str(error):
            error.add_note(f"The spec that new persons are read by is {run.path / 'spec.yaml'}.")
        raise
    scales, silent = run.record["scores"]["origin_and_unit"], ~responses.answered.any(axis=1)
    tables = [
        score_columns(scores, moments, scales),
        plausible_columns(scores, sets, run.record["scores"]["sets"]),
    ]
    if background.in_new_cluster.any():
        tables = [table.assign(new_cluster=background.in_new_cluster * 1) for table in tables]
    first, second = (layout.for_everyone(table, silent) for table in tables)
    return Scored(first, second, _notes(run, background, len(responses), absent, int(silent.sum())))


def _read(run: Run, spec: Spec, file: Path, clusters: Path | None) -> Background:
    data, names = spec.data, [item.name for item in run.precedent.items]
    expected = [*data.id, *([data.long.item, data.long.response] if data.long else names)]
    table = persons_rows(spec, read_table([file], data.encoding, expected, "NEWDATA"))
    own = None
    if clusters:
        if not spec.clusters:
            raise InputError("--clusters: this model has no clusters.")
        ids = [column for level in spec.clusters.values() for column in level.id]
        own = read_table([clusters], data.encoding, ids, "--clusters").without_blank_rows()
    layout = replace(Layout.of(table, data), spellings=tuple(run.precedent.names))
    return read_background(run, spec, layout, own)


def _sample(
    run: Run, evaluator: Evaluator, wanted: list[str], seed: int
) -> tuple[dict[str, RunningMoments], list[Values]]:
    sampler = Sampler(run.fitted, evaluator, np.random.default_rng(seed))
    # Each set comes from the same draw as the fit's set of that number.
    draws = evenly_spaced(len(run.fitted), run.record["scores"]["plausible_values"])
    kept = [(draw + 1) * sampler.steps - 1 for draw in draws]
    moments, sets = defaultdict[str, RunningMoments](RunningMoments), []
    for number, state in enumerate(sampler.states()):
        values = evaluator.program.evaluate(state, wanted)
        for name in {*wanted}:
            moments[name].add(values[name])
        sets += [values] * (number in kept)
    return moments, sets


def _require_persons_apart(fitted: Fitted) -> None:
    """Half of the fit's persons must have the same chances without the rest."""
    responses, draw = fitted.responses, next(fitted.joint(1))
    persons = np.unique(responses.person)[::2][:200]
    rows = np.flatnonzero(np.isin(responses.person, persons))
    part = fitted.subset(rows, persons.searchsorted(responses.person[rows]), persons)
    normals = np.full((responses.shape[0], fitted.own_count), -1.0)
    whole, alone = (
        own.log_likelihood(fitted.with_persons(own, draw, fitted.theta[0][who], normals[who]))
        for own, who in ((fitted.evaluator, slice(None)), (part, persons))
    )
    if not np.allclose(whole[rows], alone):
        raise Unsupported("Its formula for one person reads the data or the traits of others.")


def _notes(
    run: Run, background: Background, responses: int, absent: list[str], silent: int
) -> list[str]:
    layout, fresh = background.layout, background.in_new_cluster
    notes = [f"{len(layout.kept):,} person(s), {responses:,} responses."]
    if run.structure["levels"] and fresh.any():
        count = len(np.unique(background.data["cluster"][fresh]))
        notes.append(
            f"{fresh.sum():,} are in {count:,} new cluster(s); {(~fresh).sum():,} in known ones."
        )
    notes += [note for sheet in layout.table.sheets for note in sheet.notes]
    if absent:
        notes.append(f"Not in the file, so taken as not given: {listing(absent)}.")
    if layout.long and (
        unknown := sorted({*layout.item_names} - {i.name for i in run.precedent.items})
    ):
        notes.append(f"Not in the fit, so left out: {listing(unknown)}.")
    if dropped := len(layout.everyone) - len(layout.kept):
        notes.append(f"{dropped:,} lack a covariate, and have no scores.")
    if silent:
        notes.append(
            f"Warning: {silent:,} answered nothing, so their scores rest on the model alone."
        )
    return notes + ["Warning: the run has NOT CONVERGED."] * (not run.converged)
