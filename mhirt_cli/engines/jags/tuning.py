"""The model in the variables that JAGS samples fastest for these data.

The tuned text defines every unknown of the model under the model's own name, so nothing
downstream knows which form ran. docs/sampling.md explains both forms.
"""

from functools import cached_property

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.graph import parents, upstream
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show_statements
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.syntax import Draw, Statements, only, relations
from mhirt_cli.engines.jags.cluster_tuning import ClusterTuning
from mhirt_cli.engines.jags.forms import TAKEN_OVER, kept_as_written, origin_is_slow
from mhirt_cli.engines.jags.item_tuning import ItemTuning
from mhirt_cli.engines.jags.job import JagsJob
from mhirt_cli.model.build import Model, used_by
from mhirt_cli.model.guess import Guess
from mhirt_cli.model.recording import Recording
from mhirt_cli.model.starts import as_inits
from mhirt_cli.model.structure.terms import family
from mhirt_cli.model.valleys import find_valleys

_PINNED_PERSONS = {"centred": 100, "noncentred": 15}
"""In the glm module's block their cost grows as the cube."""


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
        kept = only(model.evaluator.statements, kept_as_written(model))
        self._items = ItemTuning(model, guess, kept)
        self.shifts = self._items.shifts and (form == "centred" or origin_is_slow(model))
        self.rescales = form == "centred" and self._items.rescales
        self._clusters = ClusterTuning(model)
        valleys = find_valleys(model, guess.values)
        self._torn, self._valleys = ~np.isnan(valleys), np.nan_to_num(valleys)

    @cached_property
    def source(self) -> Source:
        statements = self._items.statements()
        model, structure = self._model, self._model.structure
        wanted = {*_drawn(statements), *model.program.unknowns, *model.present(*TAKEN_OVER)}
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
        data |= self._pins(start["theta1"])
        zeros = np.zeros(self._model.structure.trait_count)
        scale = {"shift.s": zeros, "log_unit.s": zeros, "common.s": np.zeros(1)}
        inits |= scale
        if self._form == "centred":
            data |= self._clusters.data() | self._order()
            inits |= self._centred_inits(start | scale, data)
            inits |= self._clusters.inits(inits)
            numbers = self._torn.cumsum().reshape(self._torn.shape)
            data |= {"valley.s": self._valleys, "jump.s": 1.0 + self._torn * numbers}
        else:
            inits["residual.s"] = self._standardised_residuals(start)
            inits |= {f"{name}.s": own for name, own in start.items() if family(name) == "u"}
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
        sheared = [x.suffix for x in model.structure.levels if x.covariance != "factor"]
        offsets = [f"offset{s}.s" for s in sheared]
        formulas = only(statements, upstream(parents(statements), offsets, start))
        values = Program(formulas, data | start).evaluate({}, offsets)
        return inits | {f"u{s}.s": start[f"u{s}"] + values[f"offset{s}.s"] for s in sheared}

    def _order(self) -> Values:
        structure = self._model.structure
        normal = np.setdiff1d(range(structure.paths.count), structure.bent) + 1.0
        measured = np.asarray((normal <= structure.trait_count).sum(), float)
        return {"order.s": normal, "normal.s": np.array(float(len(normal))), "measured.s": measured}

    def _pins(self, theta: Floats) -> Values:
        pinned = np.unique(np.linspace(0, len(theta) - 1, _PINNED_PERSONS[self._form]).astype(int))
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


def _drawn(statements: Statements) -> set[str]:
    return {r.target.name for r, _ in relations(statements) if isinstance(r, Draw)}
