"""A JAGS chain that hands its unknowns to the evaluator, one draw at a time."""

import numpy as np

from mhirt_cli.arrays import Values
from mhirt_cli.engines.jags.console import JagsConsole, jags_version
from mhirt_cli.engines.jags.job import JagsFailure, JagsJob
from mhirt_cli.engines.worker import checked_deviance
from mhirt_cli.model.evaluator import Evaluator
from mhirt_cli.model.recording import Recording
from mhirt_cli.run.checkpoints import ChainRecord
from mhirt_cli.run.draws import LatentRecord

_CHECKED_DRAWS = 5


class JagsChain:
    retuning: int | None = 100
    """JAGS cannot save its samplers' tuning."""

    def __init__(self, job: JagsJob, evaluator: Evaluator, recording: Recording) -> None:
        # First, so that the evaluator reuses the memory that compiling frees.
        self._console = JagsConsole(job)
        self._evaluator, self._recording = evaluator, recording
        program = evaluator.program
        self._shapes = {name: program.shapes[name] for name in program.unknowns + job.read_out}
        self._pseudo = job.pseudo_deviances

    def warm_up(self, done: int, total: int) -> int:
        self._console.update()
        return 1

    def end_warm_up(self) -> dict[str, object]:
        """Stop adapting, and check the evaluator's deviance against JAGS' own."""
        self._console.stop_adapting()
        self._console.keep_current(list(self._shapes))
        checks = range(0 if self._evaluator.obstacle else _CHECKED_DRAWS)
        return {
            "version": jags_version(),
            "samplers": sorted(self._console.samplers),
            "deviance_error": max((self._deviance_error() for _ in checks), default=None),
        }

    def sample(self, most: int, latent: LatentRecord) -> Values:
        self._console.update()
        evaluator, recording = self._evaluator, self._recording
        values = evaluator.program.evaluate(self._state(), recording.traced + recording.averaged)
        latent.add({name: values[name] for name in recording.averaged})
        deviance = np.nan if evaluator.obstacle else evaluator.deviance(values)
        traces = {name: np.array([values[name]]) for name in recording.traced}
        return traces | {"deviance": np.array([deviance])}

    def store(self, record: ChainRecord) -> None:
        state = self._state()
        record.values = {name: state[name] for name in self._evaluator.program.unknowns}

    def _deviance_error(self) -> float:
        traces = self._console.trace(["deviance", *self._pseudo], 1)
        theirs = traces["deviance"].item() - sum(traces[name].sum() for name in self._pseudo)
        state = self._state()
        theirs -= self._evaluator.other_deviance(state)
        return checked_deviance(self._evaluator, state, theirs, "JAGS")

    def _state(self) -> Values:
        state = self._console.state(list(self._shapes))
        for name, shape in self._shapes.items():
            if state[name].size != np.prod(shape):
                raise JagsFailure(f"Error in node {name}: spell out its indices, as in {name}[1:3]")
        return {name: state[name].reshape(shape) for name, shape in self._shapes.items()}
