"""What of a model and its draws is kept, so that it can be used without its files."""

import numpy as np

from mhirt_cli.analysis.replicates import replication_obstacle
from mhirt_cli.arrays import Values
from mhirt_cli.bugs.graph import downstream
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import definitions
from mhirt_cli.model.axes import LATENT_KINDS
from mhirt_cli.model.blocks import block_of
from mhirt_cli.model.build import Model
from mhirt_cli.model.recording import Recording
from mhirt_cli.model.scores import person_scores
from mhirt_cli.run.draws import Draws
from mhirt_cli.run.fitted import Anatomy, Fitted


def fitted_model(model: Model, draws: Draws) -> Fitted:
    constants, moments = _constants(model), draws.moments["theta1"]
    kept = {name: trace[:, draws.thinned_at] for name, trace in draws.traces.items()}
    kept |= {n: v for n, v in draws.thinned.items() if n not in Recording.of(model).of_persons}
    return Fitted(
        _anatomy(model, list(constants)),
        model.evaluator.data | constants,
        model.responses,
        {n: np.asarray(v, float).reshape(len(draws), *v.shape[2:]) for n, v in kept.items()},
        np.array([moments.mean, np.sqrt(moments.variance)]),
        model.evaluator,
    )


def _anatomy(model: Model, constants: list[str]) -> Anatomy:
    data, shapes = model.evaluator.data, model.program.shapes
    of_responses = {b.outcome: [f"item{b.suffix}"] for b in model.blocks}
    for name in _column_data(model, "response"):
        of_responses[(block_of(name, model.blocks) or model.blocks[0]).outcome].append(name)
    own = {}
    for quantity in (q for q in model.quantities if q.level == "person"):
        if random := quantity.random:
            sizes = zip(_kinds(model, random), shapes[random], strict=True)
            own[random] = tuple(-1 if kind == "person" else size for kind, size in sizes)
    structure, ids = model.structure, [f"cluster{own.suffix}" for own in model.dataset.levels]
    return Anatomy(
        text=model.evaluator.text,
        of_responses={y: [n for n in names if n in data] for y, names in of_responses.items()},
        of_persons=[n for n in ("W", "X", "D", *ids, *_column_data(model, "person")) if n in data],
        own_of_persons=own,
        binary=model.binary_of_persons,
        own_of_clusters=[q.random for q in model.quantities if q.random and q.level == "cluster"],
        constants=constants,
        scores={
            s.name: (s.variable, [k if isinstance(k, int) else None for k in s.index])
            for s in person_scores(model)
        },
        chains=model.structure.spec.sampling.chains,
        item_obstacle=replication_obstacle(model) or _unusual_variable(model, own),
        structure_obstacle=_structure_obstacle(model),
        paths=structure.paths,
        levels=structure.levels,
    )


def _structure_obstacle(model: Model) -> str | None:
    if edited := model.edits.of_traits:
        return f"{edited} changes the structure that mhirt's formula is for."
    unusual = model.structure.not_normal
    return unusual and f"With {unusual}, the traits do not have one normal distribution."


def _unusual_variable(model: Model, own: dict[str, tuple[int, ...]]) -> str | None:
    outcomes = model.evaluator.outcomes
    problems = dict.fromkeys(model.program.observed, "is data besides the responses")
    problems |= {
        q.random or "": "varies by response" for q in model.quantities if q.level == "response"
    }
    problems |= {n: "goes by pairs of persons" for n, shape in own.items() if shape.count(-1) != 1}
    for name, found in definitions(model.evaluator.statements).items():
        if name in problems and name not in outcomes:
            return about(found[0][0], f"{name} {problems[name]}")
    return None


def _constants(model: Model) -> Values:
    program = model.program
    moving = downstream(program.parents, [*program.unknowns, *program.observed]) | program.blocked()
    names = [n for n in program.shapes if n not in moving]
    names = [n for n in names if not {*_kinds(model, n)} & {*LATENT_KINDS}]
    values = program.evaluate({}, names)
    return {name: values[name] for name in names}


def _kinds(model: Model, name: str) -> list[str]:
    found = definitions(model.evaluator.statements)[name]
    return [axis.kind for axis in model.axes.of_variable(found, model.program.shapes[name])]


def _column_data(model: Model, level: str) -> list[str]:
    return [name for column in model.columns if column.level == level for name in column.variables]
