"""A JAGS chain that hands over the model's unknowns, one draw at a time."""

import numpy as np

from mhirt_cli.arrays import Values
from mhirt_cli.engines.jags.console import JagsConsole, jags_version
from mhirt_cli.engines.jags.job import JagsJob
from mhirt_cli.errors import SamplingError
from mhirt_cli.model.build import Evaluator

_CHECKED_DRAWS = 5
_DEVIANCE_TOLERANCE = 1e-6
"""Relative. It leaves room for JAGS' rounding of a response far out in a probit's tail."""


class JagsChain:
    def __init__(self, job: JagsJob, evaluator: Evaluator) -> None:
        # First, so that the evaluator reuses the memory that compiling frees.
        self._console = JagsConsole(job)
        self._evaluator = evaluator
        self._shapes = {name: evaluator.program.shapes[name] for name in evaluator.program.unknowns}
        # JAGS counts pseudo-observations in its deviance; the model does not.
        self._pins = ["pin_deviance"] if "pin_target" in job.data else []

    def warm_up(self) -> None:
        self._console.update()

    def end_warm_up(self) -> dict[str, object]:
        """Stop adapting, and check the evaluator's deviance against JAGS' own."""
        self._console.stop_adapting()
        self._console.keep_current(list(self._shapes))
        worst = 0.0
        for _ in range(_CHECKED_DRAWS):
            traces = self._console.trace(["deviance", *self._pins], 1)
            theirs = traces["deviance"].item() - sum(traces[name].sum() for name in self._pins)
            ours = self._evaluator.deviance(self._state())
            worst = max(worst, abs(ours / theirs - 1))
            if not np.isclose(ours, theirs, rtol=_DEVIANCE_TOLERANCE, atol=0):
                raise SamplingError(
                    f"JAGS gives a deviance of {theirs:.6f} where mhirt reads {ours:.6f} from the "
                    "same model, so no results are reported. This is a fault in mhirt."
                )
        return {
            "version": jags_version(),
            "samplers": sorted(self._console.samplers),
            "deviance_error": worst,
        }

    def draw(self) -> Values:
        self._console.update()
        return self._state()

    def _state(self) -> Values:
        state = self._console.state(list(self._shapes))
        return {name: state[name].reshape(shape) for name, shape in self._shapes.items()}
