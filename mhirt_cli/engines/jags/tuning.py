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
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.syntax import Draw, Statements, names_used, only, relations
from mhirt_cli.engines.jags.item_tuning import ItemTuning
from mhirt_cli.engines.jags.job import JagsJob
from mhirt_cli.model.build import Model, used_by
from mhirt_cli.model.edits import PRIOR_VARIABLES, PRIORS
from mhirt_cli.model.guess import Guess
from mhirt_cli.model.recording import Recording
from mhirt_cli.model.starts import as_inits
from mhirt_cli.model.valleys import find_valleys

_WEAK_SIGNAL = 0.3
"""Below this ratio of true to error variance, the non-centred form mixes faster."""
_PINNED_PERSONS = 100
_REWRITTEN = {"theta2", "u", "expected", "intercept", "precision", "overall", "within"}
"""The variables of persons and clusters that the tuned forms define otherwise, or not at all."""
_RESCALED = PRIOR_VARIABLES["effect"] | PRIOR_VARIABLES["cov"]


def choose_form(model: Model, guess: Guess) -> str:
    """By how well the items measure the least variable combination of the traits."""
    if not _tunable(model, guess):
        return "plain"
    if model.orientation.signed.any() and np.isfinite(find_valleys(model, guess.values)).any():
        return "centred"
    root = np.sqrt(guess.information.mean(axis=0))
    signal = np.linalg.eigvalsh(guess.within * np.outer(root, root))[0]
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
        own = _needed(model, _own_draws(model))
        rescale = not (own | model.edits.places.keys()) & _RESCALED & model.structure.variables
        statements = only(model.evaluator.statements, own | _needed(model, _priors(model)))
        self._items = ItemTuning(model, guess, statements, rescale)
        self.shifts = form == "centred" and self._items.shifts
        self.rescales = form == "centred" and self._items.rescales
        valleys = find_valleys(model, guess.values)
        self._torn, self._valleys = ~np.isnan(valleys), np.nan_to_num(valleys)

    @cached_property
    def source(self) -> Source:
        statements = self._items.statements()
        replaced = _RESCALED & self._model.structure.variables if self.rescales else set()
        wanted = {*_drawn(statements), *self._model.program.unknowns, *_priors(self._model)}
        needed = upstream(parents(statements), wanted) - replaced
        return self._model.structure.render(
            f"jags/{self._form}",
            items=show_statements(only(statements, needed)),
            shifts=self.shifts,
            rescales=self.rescales,
            jumps=int(self._torn.sum()),
        )

    def job(self, start: Values, seed: int) -> JagsJob:
        inits = as_inits(self._model, start) | self._items.inits(start)
        data = self._model.evaluator.data | self._items.data()
        if self._form == "centred":
            inits |= self._centred_inits(start)
            data |= self._pins(start["theta1"])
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

    def _centred_inits(self, start: Values) -> Values:
        model = self._model
        inits = {f"{name}.s": start[name] for name in _RESCALED & start.keys()}
        inits["theta1.w"], inits["unflipped.s"] = start["theta1"], start["theta1"] - self._valleys
        inits["flip.s"] = np.zeros(self._torn.sum())
        if model.has("u"):
            inits["intercept.s"] = model.program.evaluate(start, ["intercept"])["intercept"]
        inits["origin.s"] = inits["log_unit.s"] = np.zeros(model.structure.trait_count)
        return inits

    def _pins(self, theta: Floats) -> Values:
        pinned = np.unique(np.linspace(0, len(theta) - 1, _PINNED_PERSONS).astype(int))
        target = [theta[pinned].mean(axis=0), np.log(theta[pinned].std(axis=0, ddof=1))]
        return {"pinned.s": pinned + 1.0, "pin_target.s": np.array(target[: 1 + self.rescales]).T}

    def _standardised_residuals(self, start: Values) -> Floats:
        residual = start["theta1"] - self._model.expected_traits(start)
        if self._model.structure.parent:
            spread = np.sqrt(1 - start["loading"] ** 2)
            own = residual - np.outer(start["theta2"], start["loading"])
            return own / spread - spread * self._guess.gradient
        root = self._model.program.evaluate(start, ["root"])["root"]
        return np.linalg.solve(root, residual.T).T


def _tunable(model: Model, guess: Guess) -> bool:
    """Whether the tuned forms, which rewrite the built-in persons and clusters, are this model."""
    program, usual = model.program, model.structure.variables
    if model.edits.of_traits or not guess.complete or program.blocked():
        return False
    kept = _needed(model, _own_draws(model) | _priors(model))
    names = names_used(model.evaluator.statements)
    taken = (re.fullmatch(r"(.+)\.(w|intercept|pivot|per\..+)|.+\.s", name) for name in names)
    clashes = any(found and found[1] in (None, *names) for found in taken)
    return not (kept & _REWRITTEN & usual or clashes)


def _own_draws(model: Model) -> set[str]:
    return {*model.program.unknowns, *model.program.observed} - model.structure.variables


def _priors(model: Model) -> set[str]:
    """The structure's parameters, which the tuned forms take over as the model states them."""
    return {name for name in (*PRIORS, "cor") if model.has(name)}


def _needed(model: Model, names: set[str]) -> set[str]:
    return upstream(model.program.parents, names, ["theta1"])


def _drawn(statements: Statements) -> set[str]:
    return {r.target.name for r, _ in relations(statements) if isinstance(r, Draw)}
