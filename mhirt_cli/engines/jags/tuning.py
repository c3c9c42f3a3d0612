"""The model in the variables that JAGS samples fastest for these data.

The tuned text defines every unknown of the model under the model's own name, so nothing
downstream knows which form ran. docs/sampling.md explains both forms.
"""

from functools import cached_property

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.engines.jags.item_tuning import ItemTuning
from mhirt_cli.engines.jags.job import JagsJob
from mhirt_cli.model.build import Model, show_sections, used_by
from mhirt_cli.model.guess import Guess
from mhirt_cli.model.starts import as_inits

_WEAK_SIGNAL = 0.3
"""Below this ratio of true to error variance, the non-centred form mixes faster."""
_PINNED_PERSONS = 100


def choose_form(model: Model, guess: Guess) -> str:
    """By how well the items measure the least variable combination of the traits."""
    root = np.sqrt(guess.information.mean(axis=0))
    signal = np.linalg.eigvalsh(guess.within * np.outer(root, root))[0]
    return "noncentred" if model.structure.trait_count > 1 and signal < _WEAK_SIGNAL else "centred"


class Tuning:
    def __init__(self, model: Model, guess: Guess, form: str | None = None) -> None:
        self._model, self._guess = model, guess
        self._items = ItemTuning(model, guess)
        self.form = form or choose_form(model, guess)
        self.floating = self.form == "centred" and self._items.floats

    @cached_property
    def text(self) -> str:
        items = show_sections(self._items.sections())
        return self._model.structure.render(
            f"jags/{self.form}", items=items, floating=self.floating
        )

    def job(self, start: Values, seed: int) -> JagsJob:
        plain = as_inits(self._model, start)
        inits = self._items.inits(plain)
        inits |= {name: plain[name] for name in ("loading", "partial", "mixing") if name in plain}
        data = self._model.evaluator.data | self._items.data()
        if self.form == "centred":
            inits |= self._centred_inits(start)
            data |= self._pins(start["theta1"])
        else:
            inits |= self._noncentred_inits(start)
            data["pull"] = self._guess.gradient
        return JagsJob(self.text, used_by(self.text, data), inits, seed, self.form == "noncentred")

    def _centred_inits(self, start: Values) -> Values:
        names = ("theta1", "Omega", "effect_W", "effect_Z")
        inits = {f"{name}.w": start[name] for name in names if name in start}
        if "u" in start:
            inits["intercept.w"] = self._model.program.evaluate(start, ["intercept"])["intercept"]
        if self.floating:
            inits["origin"] = inits["log_unit"] = np.zeros(self._model.structure.trait_count)
        return inits

    def _pins(self, theta: Floats) -> Values:
        pinned = np.unique(np.linspace(0, len(theta) - 1, _PINNED_PERSONS).astype(int))
        target = [theta[pinned].mean(axis=0), np.log(theta[pinned].std(axis=0, ddof=1))]
        return {"pinned": pinned + 1.0, "pin_target": np.column_stack(target)}

    def _noncentred_inits(self, start: Values) -> Values:
        names = ("theta2", "u", "Omega", "effect_W", "effect_Z")
        inits = {name: start[name] for name in names if name in start}
        residual = start["theta1"] - self._model.expected_traits(start)
        if self._model.structure.parent:
            spread = np.sqrt(1 - start["loading"] ** 2)
            own = residual - np.outer(start["theta2"], start["loading"])
            inits["residual.w"] = own / spread - spread * self._guess.gradient
        else:
            root = self._model.program.evaluate(start, ["root"])["root"]
            inits["residual.w"] = np.linalg.solve(root, residual.T).T
        return inits
