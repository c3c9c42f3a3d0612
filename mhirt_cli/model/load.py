"""From the path of a spec to a model that has passed every check."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from mhirt_cli.data.dataset import load_dataset
from mhirt_cli.errors import InputError, listing
from mhirt_cli.model.build import Model, build_model
from mhirt_cli.model.form import make_form
from mhirt_cli.model.parameters import reported_parameters
from mhirt_cli.model.recording import Recording
from mhirt_cli.model.scores import cluster_scores, person_scores
from mhirt_cli.model.soundness import require_informed, require_matching_indices
from mhirt_cli.spec.loader import load_spec
from mhirt_cli.spec.schema import Spec


def load_model(path: Path, edited: Path | None = None, **sampling: Any) -> Model:
    """Arguments that are not None replace the spec's `model` and `sampling` settings."""
    return model_of(load_spec(path, edited, **sampling))


def model_of(spec: Spec) -> Model:
    return checked(build_model(make_form(spec, load_dataset(spec))))


def checked(model: Model) -> Model:
    if model.text.own_files:
        require_matching_indices(model)
        require_informed(model)
    _require_distinct_names(model)
    return model


def _require_distinct_names(model: Model) -> None:
    shapes, dataset = model.program.shapes, model.dataset
    traces = {name: np.full((1, 1, *shapes[name]), 0.5) for name in Recording.of(model).traced}
    tables = [[parameter.name for parameter in reported_parameters(model, traces)]]
    if not tables[0]:
        raise InputError("The model has no parameter to estimate. Give at least one a prior.")
    for ids, scores in (
        ([*dataset.layout.everyone, "no_answers", "dropped"], person_scores(model)),
        *(
            ([*dataset.cluster_ids(own).columns], cluster_scores(model, own))
            for own in dataset.levels
        ),
    ):
        tables.append([*ids, *(score.name + end for score in scores for end in ("", "_sd"))])
    for names in tables:
        if clashes := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(
                f"The results would hold two things named {listing(clashes)}. Rename the trait, "
                "the id column or the template's variable."
            )
