"""Generating values: from the spec where it gives them, and from the priors elsewhere."""

import math
import re
from dataclasses import dataclass

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values
from mhirt_cli.bugs.distributions import Law
from mhirt_cli.bugs.graph import downstream, upstream
from mhirt_cli.bugs.syntax import BugsError
from mhirt_cli.errors import InputError, listing, suggestion
from mhirt_cli.model.anchoring.names import SD
from mhirt_cli.model.build import Model
from mhirt_cli.model.locations import LOCATION_PRIOR
from mhirt_cli.model.parameters import Slot, slots
from mhirt_cli.model.structure.terms import family
from mhirt_cli.simulate.design import sample
from mhirt_cli.spec.simulation import Exchangeable, Value

_MATRICES = {"Sigma": "cov", "cor": "cor"}


@dataclass(frozen=True)
class Truth:
    values: Values
    from_priors: list[str]
    """The families of the parameters that the spec gives no value."""
    adjusted: list[str]
    """Those whose values the model had to sort, centre or otherwise constrain."""
    bypassed: set[str]
    """The parameters that had no part in the data, since what they govern was given outright."""


def draw_truth(
    model: Model,
    stated: dict[str, Value],
    wanted: list[str],
    rng: np.random.Generator,
    parameter_rng: np.random.Generator,
) -> Truth:
    """The `wanted` variables, and all that they depend on. `rng` draws those of persons and
    clusters."""
    program, free = model.program, [slot for slot in slots(model) if not slot.derived]
    numbers = _standardised(model, free, _numbers(free, stated, parameter_rng))
    fixed: Values = {}
    for slot, number in numbers.items():
        blank = np.full(program.shapes[slot.variable], np.nan)
        fixed.setdefault(slot.variable, blank)[slot.cell] = number * slot.unit

    anchored = {
        *model.present("loading", "lambda"),
        *(q.variable for q in model.quantities if q.signed),
    }
    bypassed = _bypassed(model, free, numbers)
    idle = {slot.variable for slot in free if slot.name in bypassed}
    # Their priors are wide enough to put a whole test out of everyone's reach.
    usual = LOCATION_PRIOR.keys() - fixed.keys()
    idle |= {q.random for q in model.quantities if q.random and q.variable in usual}
    variables = {slot.variable for slot in free}
    parameters = variables | upstream(program.parents, variables)

    def choose(name: str, cells: Ints, law: Law) -> Floats:
        if name in idle:
            return law.typical()
        drawn = law.draw(parameter_rng if name in parameters else rng).reshape(cells.shape)
        if name not in fixed:
            return drawn
        wanted = np.asarray(fixed[name].take(cells))
        # The anchors come from dummy answers here, so they bind nothing.
        if name not in anchored and (outside := law.excludes(wanted)).any():
            raise BugsError(f"simulate.values gives {wanted[outside][0]:g}, which this rules out")
        return _overlaid(drawn, wanted)

    given = _matrices(model, fixed)
    for quantity in model.quantities:
        name, raw = quantity.variable, quantity.random
        if name in fixed and raw and raw != name:
            given = program.choose(given, [name], choose)
            given = _through_raw(model, given, name, raw, _overlaid(given[name], fixed[name]))
    values = program.choose(given, wanted, choose)
    missed = (
        s for s, x in numbers.items() if not np.isclose(values[s.variable][s.cell], x * s.unit)
    )
    left = (s for s in free if not (s in numbers or s.name in bypassed or s.variable in usual))
    drawn, adjusted = (list(dict.fromkeys(s.family for s in some)) for some in (left, missed))
    return Truth(values, drawn, adjusted, bypassed)


def _standardised(model: Model, free: list[Slot], numbers: dict[Slot, float]) -> dict[Slot, float]:
    """With fixed items, effects and covariances are stated on their scale."""
    if not model.anchors:
        return numbers
    if unset := [s.name for s in free if model.has_link(s.variable) and s not in numbers]:
        raise InputError(
            f"simulate.values: say where the persons lie on the fixed items' scale, by giving "
            f"{listing(unset)}, as in `mean: 0` and `sd: 1`."
        )
    of_trait = {slot.cell[0]: number for slot, number in numbers.items() if slot.variable == SD}
    if min(of_trait.values(), default=1) <= 0:
        raise InputError("simulate.values: `sd` must be positive.")
    usual = model.anchors.settings.sd or 1
    return {
        slot: number / math.prod(of_trait.get(v, usual) for v in slot.traits if slot.linked)
        for slot, number in numbers.items()
    }


def _bypassed(model: Model, free: list[Slot], numbers: dict[Slot, float]) -> set[str]:
    graph, observed = model.program.parents, model.program.observed
    outright = {s.variable for s in numbers} - {s.variable for s in free if s not in numbers}
    used = upstream(graph, observed, outright)
    used |= {parent for name in used for parent in graph.get(name, ())}
    idle = upstream(graph, observed) - used
    for slot in (slot for slot in numbers if slot.variable in idle):
        raise InputError(
            f"simulate.values: {slot.family} would have no effect, because what it governs is "
            "given outright. Leave out one or the other."
        )
    idle &= {slot.variable for slot in free}
    idle = downstream({n: parents for n, parents in graph.items() if n not in used}, idle)
    return {slot.name for slot in slots(model) if slot.variable in idle}


def _numbers(
    free: list[Slot], stated: dict[str, Value], rng: np.random.Generator
) -> dict[Slot, float]:
    """A narrower name wins over a wider one."""
    matches = {key: _matching(key, free) for key in stated}
    numbers: dict[Slot, float] = {}
    for key in sorted(stated, key=lambda key: (-len(matches[key]), "[" in key, "*" not in key)):
        numbers |= zip(matches[key], _expanded(key, stated[key], matches[key], rng), strict=True)
    return numbers


def _matching(key: str, free: list[Slot]) -> list[Slot]:
    def tight(name: str) -> str:
        return re.sub(r"\s*,\s*", ",", name)

    pattern = re.compile(".*".join(map(re.escape, tight(key).split("*"))))
    found = [slot for slot in free if slot.family == key or pattern.fullmatch(tight(slot.name))]
    if not found:
        families = list(dict.fromkeys(slot.family for slot in free))
        advice = suggestion(key, [slot.name for slot in free] if "[" in key else families)
        raise InputError(f"simulate.values: '{key}' is not a free parameter of the model. {advice}")
    return found


def _expanded(key: str, value: Value, found: list[Slot], rng: np.random.Generator) -> list[float]:
    if isinstance(value, float):
        return [value] * len(found)
    if isinstance(value, list):
        if not value or len(found) % len(value):
            raise InputError(
                f"simulate.values.{key}: {len(value)} values do not go evenly into the "
                f"{len(found)} parameters {listing((slot.name for slot in found), 6)}."
            )
        return value * (len(found) // len(value))
    if isinstance(value, Exchangeable):
        if any(slot.family != "cov" for slot in found):
            raise InputError(f"simulate.values.{key}: only `cov` takes a variance and correlation.")
        return [
            value.variance * (1 if s.cell[0] == s.cell[1] else value.correlation) for s in found
        ]
    return sample(value, len(found), rng).tolist()


def _matrices(model: Model, fixed: Values) -> Values:
    """Covariances, correlations and loadings that the model draws by way of other variables."""
    given, diagonal = (
        {},
        {f"Sigma{x.suffix}" for x in model.structure.levels if x.covariance == "diagonal"},
    )
    for name in (name for name in model.present(*_MATRICES) if name in fixed):
        matrix = np.fmax(fixed[name], fixed[name].T)
        if name == "cor":
            np.fill_diagonal(matrix, 1)
        given[name] = matrix = np.diag(matrix.diagonal()) if name in diagonal else matrix
        if np.isnan(matrix).any() or np.linalg.eigvalsh(matrix)[0] <= 0:
            raise InputError(
                f"simulate.values: `{_MATRICES[family(name)]}` must be a whole, positive definite "
                f"matrix, but is {np.round(matrix, 3).tolist()}."
            )
    if "cor" in given and model.has("root"):
        given["root"] = np.linalg.cholesky(given["cor"])
    for s in (level.suffix for level in model.structure.levels if f"Sigma{level.suffix}" in given):
        given[f"Omega{s}"] = np.linalg.inv(given[f"Sigma{s}"])
        if f"u{s}" in model.edits.places or f"Omega{s}" not in model.program.unknowns:
            raise InputError(
                "simulate.values: `cov` cannot be set, because your model builds the cluster "
                "effects otherwise. Give values to its own parameters."
            )
    if model.has("alone") and "loading" in fixed:
        given["loading"] = fixed["loading"]
        if np.isnan(fixed["loading"]).any():
            raise InputError("simulate.values: give every `loading` and `path` a value, or none.")
    return given


def _through_raw(model: Model, values: Values, name: str, raw: str, wanted: Floats) -> Values:
    """Sorting or centring is applied to the wanted values. Any other derivation is bypassed."""
    program = model.program
    between = program.needs([name], [raw, *program.unknowns])
    others = {key: value for key, value in values.items() if key not in between}

    def derived(source: Floats) -> Floats:
        return program.evaluate(others | {raw: source}, [name])[name]

    if wanted.shape == values[raw].shape:
        once = derived(wanted)
        if np.allclose(derived(once), once, equal_nan=True):
            return others | {raw: once, name: once}
    if raw in program.needs(model.evaluator.outcomes, [name]):
        raise InputError(
            f"simulate.values: {name} cannot be set, since the model also reads {raw}."
        )
    return others | {name: wanted}


def _overlaid(base: Floats, over: Floats) -> Floats:
    return np.where(np.isnan(over), base, over)
