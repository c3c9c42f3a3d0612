"""One native chain: its warm-up, its draws and its record of persons and clusters."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from mhirt_cli.arrays import Values
from mhirt_cli.engines.native.plan import Plan
from mhirt_cli.engines.native.sweep import Record, sweeps
from mhirt_cli.engines.native.tuning import Tuner
from mhirt_cli.engines.worker import checked_deviance
from mhirt_cli.run.draws import LatentRecord, RunningMoments

_CLIMBING_SWEEPS = 15
_SWEEPS_BETWEEN_TUNINGS = (5, 10)
"""In the first third of the warm-up, and after it."""
_RESPONSES_BETWEEN_TICKS = 20_000_000


class NativeChain:
    """Has the methods of a `Worker`."""

    def __init__(
        self,
        plan: Plan,
        start: Values,
        rng: np.random.Generator,
        thinned_draws: int,
        on_iterations: Callable[[int], None],
    ) -> None:
        self._plan, self._rng, self._on_iterations = plan, rng, on_iterations
        self.state = plan.new_state(start)
        layout = plan.layout
        self._latent = LatentRecord(thinned_draws, layout.recording.thinned)
        self._sums = np.zeros((2, layout.size - layout.latent_start))
        self._longest = max(_RESPONSES_BETWEEN_TICKS // plan.responses, 1)
        self._seconds = 0.0

    def warm_up(self, iterations: int) -> dict[str, object]:
        started, tuner = time.thread_time(), Tuner(self.state)
        tuner.tune(0, 1)
        done, settled, layout = 0, 0, self._plan.layout
        traits = layout.arrays["theta"] - layout.latent_start
        whole = self._record(iterations)
        while done < iterations:
            early = done < iterations / 3
            count = min(_SWEEPS_BETWEEN_TUNINGS[not early], iterations - done)
            record = whole._replace(sums=np.zeros_like(self._sums))
            climbing, settled = early and done < _CLIMBING_SWEEPS, settled + (not early)
            for part in self._parts(count):
                sweeps(self.state, record.from_row(done), part, climbing, self._rng)
                done += part
            # Early states are soon forgotten, and later ones count alike.
            tuner.tune(count, weight := 1 / (2 + settled))
            tuner.place_stand_in(record.sums[:, traits] / count, weight)
            if settled == 1:
                tuner.choose_scales()
            tuner.place_walk(recent := whole.parameters[done // 3 : done])
            if done - count < 0.6 * iterations <= done:
                tuner.try_joint_move(recent)
        tuner.review_joint_move()
        self.state.tally[:] = 0
        self._seconds += time.thread_time() - started
        return {"deviance_error": self._deviance_error()}

    def sample(self, iterations: int) -> Values:
        started, layout, latent = time.thread_time(), self._plan.layout, self._latent
        whole, done = self._record(iterations), 0
        while done < iterations:
            for part in self._parts(min(latent.draws_until_kept, iterations - done)):
                sweeps(self.state, whole.from_row(done), part, False, self._rng)
                latent.advance(part, self.values(latent.names))
                done += part
        self._seconds += time.thread_time() - started
        traces = {
            name: whole.parameters[:, layout.addresses[name]] for name in layout.recording.traced
        }
        return traces | {"deviance": whole.deviance}

    def finish(self) -> tuple[LatentRecord, float]:
        layout, count = self._plan.layout, self._latent.count
        for name in layout.recording.averaged:
            total, squares = self._sums[:, layout.addresses[name] - layout.latent_start]
            spread = np.maximum(squares - total**2 / count, 0)
            self._latent.moments[name] = RunningMoments(count, total / count, spread)
        return self._latent, self._seconds

    def _deviance_error(self) -> float:
        """The tape's deviance against the evaluator's, after one further sweep."""
        record = self._record(1)._replace(sums=np.zeros_like(self._sums))
        sweeps(self.state, record, 1, False, self._rng)
        evaluator = self._plan.evaluator
        values = self.values(evaluator.program.unknowns)
        return checked_deviance(evaluator, values, record.deviance[0], "The native engine")

    def values(self, names: list[str]) -> Values:
        memory, addresses = self.state.machine.memory, self._plan.layout.addresses
        return {name: memory[addresses[name]] for name in names}

    def _record(self, rows: int) -> Record:
        size = self._plan.layout.latent_start
        return Record(
            self._plan.reporting, np.empty((rows, size)), np.empty(rows), size, self._sums
        )

    def _parts(self, count: int) -> Iterator[int]:
        """Short enough that progress shows, and that an interruption is answered."""
        for done in range(0, count, self._longest):
            yield (part := min(self._longest, count - done))
            self._on_iterations(part)
