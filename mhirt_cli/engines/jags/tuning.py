"""The model in the variables that JAGS samples fastest for these data.

The tuned text defines every unknown of the model under the model's own name, so nothing
downstream knows which form ran. docs/sampling.md explains both forms.
"""

import re
from functools import cached_property

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.graph import parents, upstream
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show_statements
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.syntax import Draw, Statements, names_used, only, relations
from mhirt_cli.engines.jags.cluster_tuning import ClusterTuning
from mhirt_cli.engines.jags.item_tuning import ItemTuning
from mhirt_cli.engines.jags.job import JagsJob
from mhirt_cli.model.build import Model, used_by
from mhirt_cli.model.edits import PRIORS
from mhirt_cli.model.guess import Guess
from mhirt_cli.model.recording import Recording
from mhirt_cli.model.starts import as_inits
from mhirt_cli.model.structure.terms import family
from mhirt_cli.model.valleys import find_valleys

_WEAK_SIGNAL = 0.3
"""Below this ratio of true to error variance, the non-centred form mixes faster."""
_PINNED_PERSONS = 100
_TAKEN_OVER = (*PRIORS, "cor", "implied", "residual")
"""The structure's parameters, which the tuned forms keep as the model states them."""


def choose_form(model: Model, guess: Guess) -> str:
    """By how well the items measure the least variable combination of the traits."""
    if not _tunable(model, guess):
        return "plain"
    if model.orientation.signed.any() and np.isfinite(find_valleys(model, guess.values)).any():
        return "centred"
    root = np.sqrt(guess.information.mean(axis=0))
    signal = np.linalg.eigvalsh(model.sketch.within * np.outer(root, root))[0]
    return "noncentred" if model.structure.trait_count > 1 and signal < _WEAK_SIGNAL else "centred"


def plain_job(model: Model, start: Values, seed: int) -> JagsJob:
    """model.bug as it stands."""
    recording, program = Recording.of(model), model.program
    recorded = recording.traced + recording.averaged
    read_out = [name for name in recorded if program.obstacle([name], program.unknowns)]
    inits = as_inits(model, start)
    return JagsJob(model.evaluator.text, model.evaluator.data, inits, seed, read_out=read_out)


class Tuning:
    def __init__(self, model: Model, guess: Guess, form: str) -> None:
        self._model, self._guess, self._form = model, guess, form
        self._items = ItemTuning(model, guess, only(model.evaluator.statements, _kept(model)))
        self.shifts = form == "centred" and self._items.shifts
        self.rescales = form == "centred" and self._items.rescales
        self._clusters = ClusterTuning(model)
        valleys = find_valleys(model, guess.values)
        self._torn, self._valleys = ~np.isnan(valleys), np.nan_to_num(valleys)

    @cached_property
    def source(self) -> Source:
        statements = self._items.statements()
        model, structure = self._model, self._model.structure
        wanted = {*_drawn(statements), *model.program.unknowns, *model.present(*_TAKEN_OVER)}
        needed = upstream(parents(statements), wanted)
        if self._form == "centred":
            needed -= self._clusters.restated
        return structure.render(
            f"jags/{self._form}",
            items=show_statements(only(statements, needed)),
            uppers=len(structure.uppers),
            bent=[structure.equations.subscript(t) for t in structure.bent],
            stretched=self._clusters.stretched,
            shifts=self.shifts,
            rescales=self.rescales,
            jumps=int(self._torn.sum()),
        )

    def job(self, start: Values, seed: int) -> JagsJob:
        inits = as_inits(self._model, start) | self._items.inits(start)
        data = self._model.structure.data() | self._model.evaluator.data | self._items.data()
        if self._form == "centred":
            data |= self._pins(start["theta1"]) | self._clusters.data() | self._order()
            inits |= self._centred_inits(start, data)
            inits |= self._clusters.inits(inits)
            numbers = self._torn.cumsum().reshape(self._torn.shape)
            data |= {"valley.s": self._valleys, "jump.s": 1.0 + self._torn * numbers}
        else:
            inits["residual.s"] = self._standardised_residuals(start)
            data["pull.s"] = self._guess.gradient
        statements = parse(self.source)
        return JagsJob(
            self.source.text,
            used_by(statements, data),
            {name: inits[name] for name in _drawn(statements) if name in inits},
            seed,
            glm=self._form == "noncentred",
            pseudo_deviances=["pin_deviance.s"] * self.shifts,
        )

    def _centred_inits(self, start: Values, data: Values) -> Values:
        model, statements = self._model, parse(self.source)
        inits = {"theta1.w": start["theta1"], "unflipped.s": start["theta1"] - self._valleys}
        if "theta2" in start:
            drawn = [t in model.structure.bent for t in model.structure.paths.uppers]
            inits["theta2"] = np.where(drawn, start["theta2"], np.nan)
        inits["flip.s"] = np.zeros(self._torn.sum())
        inits["origin.s"] = inits["log_unit.s"] = zeros = np.zeros(model.structure.trait_count)
        sheared = [x.suffix for x in model.structure.levels if x.covariance != "factor"]
        known = start | {"origin.s": zeros, "unit.s": zeros + 1}
        offsets = [f"offset{s}.s" for s in sheared]
        formulas = only(statements, upstream(parents(statements), offsets, known))
        values = Program(formulas, data | known).evaluate({}, offsets)
        return inits | {f"u{s}.s": start[f"u{s}"] + values[f"offset{s}.s"] for s in sheared}

    def _order(self) -> Values:
        structure = self._model.structure
        normal = np.setdiff1d(range(structure.paths.count), structure.bent) + 1.0
        measured = np.asarray((normal <= structure.trait_count).sum(), float)
        return {"order.s": normal, "normal.s": np.array(float(len(normal))), "measured.s": measured}

    def _pins(self, theta: Floats) -> Values:
        pinned = np.unique(np.linspace(0, len(theta) - 1, _PINNED_PERSONS).astype(int))
        target = [theta[pinned].mean(axis=0), np.log(theta[pinned].std(axis=0, ddof=1))]
        return {"pinned.s": pinned + 1.0, "pin_target.s": np.array(target[: 1 + self.rescales]).T}

    def _standardised_residuals(self, start: Values) -> Floats:
        program, theta = self._model.program, start["theta1"]
        if not self._model.structure.paths.paths and self._model.has("cor"):
            root = program.evaluate(start, ["root"])["root"]
            return np.linalg.solve(root, (theta - self._model.expected_traits(start)).T).T
        residuals = np.empty(theta.size)
        for cells, law in program.laws("theta1", start):
            mean, spread = law.arguments[0], law.arguments[1] ** -0.5
            pull = self._guess.gradient.take(cells)
            residuals[cells] = (theta.take(cells) - mean) / spread - spread * pull
        return residuals.reshape(theta.shape)


def _tunable(model: Model, guess: Guess) -> bool:
    """Whether the tuned forms, which rewrite the built-in persons and clusters, are this model."""
    program, usual = model.program, model.structure.variables
    if model.edits.of_traits or not guess.complete or program.blocked():
        return False
    of_persons = {n for n in usual if {"N", "G"} & {*map(family, program.parents.get(n, ()))}}
    names = names_used(model.evaluator.statements)
    taken = (re.fullmatch(r"(.+)\.(w|intercept|pivot|per\..+)|.+\.s", name) for name in names)
    clashes = any(found and found[1] in (None, *names) for found in taken)
    return not (_kept(model) & (of_persons | {"precision"} & usual) or clashes)


def _kept(model: Model) -> set[str]:
    """All but the structure's variables of persons and clusters, unless the items read those."""
    program = model.program
    own = {*program.unknowns, *program.observed} - model.structure.variables
    return upstream(program.parents, {*own, *model.present(*_TAKEN_OVER)}, ["theta1"])


def _drawn(statements: Statements) -> set[str]:
    return {r.target.name for r, _ in relations(statements) if isinstance(r, Draw)}
