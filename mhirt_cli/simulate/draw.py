"""One simulated data set, laid out as its spec describes, with the truth behind it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Values
from mhirt_cli.bugs.distributions import draw_categories
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import definitions
from mhirt_cli.data.dataset import make_dataset, read_item_table
from mhirt_cli.data.files import BINARY_ENDINGS, on_disk
from mhirt_cli.errors import InputError
from mhirt_cli.model.blocks import block_of
from mhirt_cli.model.build import Model, build_model
from mhirt_cli.model.form import make_form
from mhirt_cli.model.load import checked
from mhirt_cli.model.locating import invalid_probabilities
from mhirt_cli.model.parameters import reported_parameters
from mhirt_cli.model.recording import Recording
from mhirt_cli.model.scores import Score, cluster_scores, for_clusters, person_scores
from mhirt_cli.simulate.design import item_finder, skeleton
from mhirt_cli.simulate.spelling import Speller
from mhirt_cli.simulate.values import Truth, draw_truth
from mhirt_cli.spec.schema import Spec

_ADVICE = "Check `simulate.values`."


@dataclass(frozen=True)
class Simulated:
    model: Model
    """Its responses are dummies; `data` has the drawn ones."""
    truth: Truth
    data: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    """The true `parameters`, `scores` and `cluster_effects`, named as in a fit's tables."""


def simulate(spec: Spec, seed: int | None = None, parameter_seed: int | None = None) -> Simulated:
    """With one `parameter_seed`, each `seed` gives other persons under the same parameters."""
    if not (plan := spec.simulate):
        raise InputError("The spec needs a `simulate` section, such as `simulate: {persons: 500}`.")
    (file, *more), own_files = spec.data.file, any(level.file for level in spec.clusters.values())
    if more or on_disk(file)[0].suffix.lower() in BINARY_ENDINGS or own_files:
        raise InputError(
            "simulate writes one CSV file. Name one under `data.file`, and none under `clusters`."
        )
    design_rng, rng = np.random.default_rng(plan.seed if seed is None else seed).spawn(2)
    item_table = read_item_table(spec)
    finder = item_finder(spec, plan, item_table)
    speller = Speller(spec.data, finder)
    table = skeleton(spec, plan, finder, speller, design_rng)
    # Otherwise a blank of the design would count as a response, and be drawn.
    spec = spec.model_copy(update={"data": spec.data.with_blanks_missing()})
    model = checked(build_model(make_form(spec, make_dataset(spec, table, item_table, {}))))
    _require_known_categories(model)

    recording, evaluator = Recording.of(model), model.evaluator
    others = [name for name in model.program.observed if name not in evaluator.outcomes]
    wanted = [*recording.traced, *recording.averaged, *others]
    if obstacle := evaluator.drawing_obstacle([*wanted, *evaluator.outcomes], []):
        raise InputError(f"mhirt cannot simulate from this model. {obstacle}")
    parameter_rng = rng if parameter_seed is None else np.random.default_rng(parameter_seed)
    truth = draw_truth(model, plan.values, wanted, rng, parameter_rng)
    _require_numbers(model, truth.values)
    probabilities = evaluator.probabilities(truth.values)
    if problem := invalid_probabilities(model, probabilities, _ADVICE):
        raise InputError(problem)

    data = table.sheets[0].cells.reset_index(drop=True)
    responses, scores = model.responses, draw_categories(probabilities, rng)
    for i, item in enumerate(item for block in model.blocks for item in block.items):
        codes = item.scale[::-1] if item.reverse else item.scale
        texts = np.array([speller.spell(item.name, code) for code in codes], dtype=object)
        own = responses.item == i
        data.loc[pd.Index(responses.row[own]), item.source.answers.column] = texts[scores[own]]
    for name in others:
        _write_column(model, name, truth.values, data)
    # Excluded items stay, without answers, since the spec names them.
    excluded = finder.select(spec.data.exclude, "data.exclude") if spec.data.exclude else []
    kept = {*model.item_names, *excluded}
    if long := spec.data.long:
        data.loc[data[long.item].isin(excluded), long.response] = ""
        data = data[data[long.item].isin(kept)]
    else:
        data[excluded] = ""
        data = data.drop(columns=[name for name in finder.names if name not in kept])
    return Simulated(model, truth, data, _true_tables(model, truth, recording))


def _require_known_categories(model: Model) -> None:
    defined = definitions(model.evaluator.statements)
    for block in model.blocks:
        law = getattr(defined[block.outcome][0][0], "distribution", None)
        for item in block.items:
            if not item.declared and law and law.function != "dbern":
                raise InputError(
                    f"simulate: {block.model} needs to know the categories of '{item.name}'. "
                    "Declare them under `data.categories`, as in 0..3."
                )


def _require_numbers(model: Model, values: Values) -> None:
    """Names the first variable that the values leave undefined, such as a negative variance."""
    program = model.program
    bad = {n for n, v in values.items() if np.isnan(v[program.defined_cells(n)]).any()}
    for name, found in definitions(model.evaluator.statements).items():
        if name in bad and not (program.parents[name] - {name}) & bad:
            problem = f"with these generating values, {name} is not a number"
            raise InputError(f"{about(found[0][0], problem)}\n{_ADVICE}")


def _write_column(model: Model, name: str, values: Values, data: pd.DataFrame) -> None:
    """A declared column that the model explains, such as a response time."""
    layout = model.dataset.layout
    column = next(column for column in model.columns if name in column.data)
    (source,), texts = column.sources, np.array([f"{x:.6g}" for x in values[name].ravel()])
    in_each_row = column.level == "person" or (column.level == "response" and layout.long)
    if column.levels or source not in data or not in_each_row:
        raise InputError(f"simulate: {name} can be drawn only as a number in each row of the data.")
    if column.level == "person":
        data[source] = texts[layout.person]
    elif block := block_of(name, model.blocks):
        data.loc[pd.Index(model.responses.row[block.rows(model.responses)]), source] = texts


def _true_tables(model: Model, truth: Truth, recording: Recording) -> dict[str, pd.DataFrame]:
    values = truth.values

    def columns(scores: list[Score]) -> pd.DataFrame:
        return pd.DataFrame({s.name: values[s.variable][s.index] / s.unit for s in scores})

    found = reported_parameters(model, {n: values[n][None, None] for n in recording.traced})
    rows = [(parameter.name, parameter.draws.item()) for parameter in found]
    rows = [row for row in rows if row[0] not in truth.bypassed]
    tables = {"parameters": pd.DataFrame(rows, columns=["name", "value"])}
    tables["scores"] = model.dataset.layout.id_columns.join(columns(person_scores(model)))
    if not (effects := for_clusters(model, lambda own: columns(cluster_scores(model, own)))).empty:
        tables["cluster_effects"] = effects
    return tables
