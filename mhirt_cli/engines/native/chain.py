"""One native chain: its warm-up, its draws and its record of persons and clusters."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mhirt_cli.arrays import Values
from mhirt_cli.engines.native.compiling import KEY
from mhirt_cli.engines.native.plan import Plan
from mhirt_cli.engines.native.reference import by_reference
from mhirt_cli.engines.native.sweep import Record, sweeps
from mhirt_cli.engines.native.tuning import Tuner
from mhirt_cli.engines.native.walk_axes import place_walk
from mhirt_cli.engines.worker import checked_deviance
from mhirt_cli.run.checkpoints import Arrays, ChainRecord
from mhirt_cli.run.draws import LatentRecord, RunningMoments

_CLIMBING_SWEEPS = 15
_SWEEPS_BETWEEN_TUNINGS = (5, 10)
"""In the first third of the warm-up, and after it."""
_MOST_RESPONSES_AT_A_TIME, _MOST_SWEEPS_AT_A_TIME = 20_000_000, 500
"""Few enough that progress shows, and that checkpoints come on time."""
_SCRATCH = ("work", "backup", "matrices", "sums", "evidence", "histograms")
_MAKER = f"{version('mhirt')} {KEY}"
"""Only the code that saved a chain's arrays knows what they mean."""


class NativeChain:
    def __init__(
        self, plan: Plan, start: Values, rng: np.random.Generator, record: ChainRecord, burn_in: int
    ) -> None:
        self._plan, self._rng, layout = plan, rng, plan.layout
        self.state = by_reference(plan.new_state(start))
        self._sums = np.zeros((2, layout.size - layout.latent_start))
        self._warm_up = self._record(burn_in)
        self._warm_up.parameters[:] = 0
        self._tuner, self._settled = Tuner(self.state), np.zeros((), dtype=int)
        exact = str(record.engine.get("maker")) == _MAKER
        self.retuning = None if exact else burn_in
        for name, moments in record.latent.moments.items():
            total = moments.count * moments.mean
            squares = moments.squares + total * moments.mean
            self._sums[:, layout.addresses[name] - layout.latent_start] = total, squares
        if exact:
            for name, array in self._arrays().items():
                array[...] = record.engine[name]
            rng.bit_generator.state = json.loads(str(record.engine["generator"]))
        else:
            self._tuner.tune(0, 1)

    def warm_up(self, done: int, total: int) -> int:
        tuner, layout, early = self._tuner, self._plan.layout, done < total / 3
        count = min(_SWEEPS_BETWEEN_TUNINGS[not early], total - done)
        record = self._warm_up._replace(sums=np.zeros_like(self._sums)).from_row(done)
        sweeps(self.state, record, count, early and done < _CLIMBING_SWEEPS, self._rng)
        self._settled += not early
        done += count
        # Early states are soon forgotten, and later ones count alike.
        tuner.tune(count, weight := 1 / (2 + int(self._settled)))
        traits = layout.arrays["theta"] - layout.latent_start
        tuner.place_stand_in(record.sums[:, traits] / count, weight)
        if self._settled == 1:
            tuner.shapes.choose_scales()
        place_walk(self.state, recent := self._warm_up.parameters[done // 3 : done])
        if done - count < 0.6 * total <= done:
            tuner.try_joint_move(recent)
        if done == total:
            tuner.choose_transports(recent)
        return count

    def end_warm_up(self) -> dict[str, object]:
        """Checks the tape's deviance against the evaluator's, after one further sweep."""
        self._tuner.review_joint_move()
        self.state.tally[:] = 0
        record = self._record(1)._replace(sums=np.zeros_like(self._sums))
        sweeps(self.state, record, 1, False, self._rng)
        evaluator = self._plan.evaluator
        values = self.values(evaluator.program.unknowns)
        error = checked_deviance(evaluator, values, record.deviance[0], "The native engine")
        return {"deviance_error": error}

    def sample(self, most: int, latent: LatentRecord) -> Values:
        layout, usual = self._plan.layout, _MOST_RESPONSES_AT_A_TIME // self._plan.responses
        count = min(most, max(usual, 1), _MOST_SWEEPS_AT_A_TIME)
        whole, done = self._record(count), 0
        while part := min(latent.draws_until_kept, count - done):
            sweeps(self.state, whole.from_row(done), part, False, self._rng)
            latent.advance(part, self.values(latent.names))
            done += part
        traces = {
            name: whole.parameters[:, layout.addresses[name]] for name in layout.recording.traced
        }
        return traces | {"deviance": whole.deviance}

    def store(self, record: ChainRecord) -> None:
        layout, count = self._plan.layout, record.latent.count
        for name in layout.recording.averaged if count else ():
            total, squares = self._sums[:, layout.addresses[name] - layout.latent_start]
            spread = np.maximum(squares - total**2 / count, 0)
            record.latent.moments[name] = RunningMoments(count, total / count, spread)
        record.values = self.values(self._plan.evaluator.program.unknowns)
        texts = {"maker": _MAKER, "generator": json.dumps(self._rng.bit_generator.state)}
        record.engine = self._arrays() | {name: np.array(text) for name, text in texts.items()}

    def values(self, names: list[str]) -> Values:
        memory, addresses = self.state.machine.memory, self._plan.layout.addresses
        return {name: memory[addresses[name]] for name in names}

    def _record(self, rows: int) -> Record:
        size = self._plan.layout.latent_start
        return Record(
            self._plan.reporting, np.empty((rows, size)), np.empty(rows), size, self._sums
        )

    def _arrays(self) -> Arrays:
        """All that a sweep or the tuner changes, and that a later one reads."""
        memory = self.state.machine.memory
        arrays = _leaves(self.state._replace(machine=None))  # type: ignore[arg-type]
        return {
            "memory": memory[: self._plan.layout.size],
            "sums": self._sums,
            "warm_up": self._warm_up.parameters,
            "settled": self._settled,
            **{name: a for name, a in arrays if not np.may_share_memory(a, memory)},
            **{f"tuner.{name}": array for name, array in self._tuner.averages.items()},
        }


def _leaves(group: Any, prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in group._asdict().items():
        if name in _SCRATCH:
            continue
        if isinstance(value, tuple):
            yield from _leaves(value, f"{name}.")
        elif isinstance(value, np.ndarray):
            yield prefix + name, value
