"""All that one chain has done so far, and the file from which it can go on."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from mhirt_cli.arrays import Values
from mhirt_cli.errors import InputError
from mhirt_cli.run.draws import LatentRecord, RunningMoments
from mhirt_cli.run.folder import CHECKPOINTS, RunFolder

type Arrays = dict[str, NDArray[Any]]


@dataclass
class Tally:
    warm_up: int = 0
    """Iterations done."""
    seconds: float = 0
    retunings: int = 0
    """How often the chain has gone on from a checkpoint without its tuning."""
    facts: dict[str, Any] = field(default_factory=dict)
    """The engine's, from the end of the warm-up."""


@dataclass
class ChainRecord:
    latent: LatentRecord
    tally: Tally = field(default_factory=Tally)
    parts: list[Values] = field(default_factory=list)
    """The traces, in stretches."""
    values: Values = field(default_factory=dict)
    """The model's unknowns at the checkpoint, from which any engine could go on."""
    engine: Arrays = field(default_factory=dict)
    """What the engine needs besides, to go on exactly as it would have."""

    @property
    def iterations(self) -> int:
        return self.tally.warm_up + self.latent.count

    def traces(self, first: int = 0, end: int | None = None) -> Values:
        """Joins the stretches from that draw on."""
        start, parts = self.latent.count, list[Values]()
        while start > first:
            parts.append(self.parts.pop())
            start -= len(parts[-1]["deviance"])
        if not parts:
            return {}
        self.parts.append({n: np.concatenate([p[n] for p in parts[::-1]]) for n in parts[0]})
        return {
            n: trace[first - start : end and end - start] for n, trace in self.parts[-1].items()
        }


@dataclass(frozen=True)
class Checkpoint:
    folder: RunFolder
    chain: int

    @property
    def _name(self) -> str:
        return f"{CHECKPOINTS}/chain{self.chain + 1}.npz"

    def save(self, record: ChainRecord) -> None:
        latent, kept = record.latent, record.latent.thinned.values()
        about = {
            "tally": vars(record.tally),
            "latent": {key: vars(latent)[key] for key in ("capacity", "names", "count", "spacing")},
            "thinned_at": list(latent.thinned),
        }
        groups = {
            "trace": record.traces(),
            "mean": {name: moments.mean for name, moments in latent.moments.items()},
            "squares": {name: moments.squares for name, moments in latent.moments.items()},
            "thinned": {name: np.array([draw[name] for draw in kept]) for name in latent.names},
            "value": record.values,
            "engine": record.engine,
        }
        arrays = {f"{group}/{name}": a for group, own in groups.items() for name, a in own.items()}
        with self.folder.writing(self._name) as file:
            np.savez(file, allow_pickle=False, about=json.dumps(about), **arrays)

    def load(self) -> ChainRecord | None:
        with self._reading() as file:
            if not file:
                return None
            about = json.loads(file["about"].item())
            latent = LatentRecord(**about["latent"])
            for name, mean in array_group(file, "mean").items():
                latent.moments[name] = RunningMoments(latent.count, mean, file[f"squares/{name}"])
            thinned = array_group(file, "thinned")
            for row, draw in enumerate(about["thinned_at"]):
                latent.thinned[draw] = {name: rows[row].copy() for name, rows in thinned.items()}
            parts = [array_group(file, "trace")] * bool(latent.count)
            rest = array_group(file, "value"), array_group(file, "engine")
            return ChainRecord(latent, Tally(**about["tally"]), parts, *rest)

    def position(self) -> tuple[int, int]:
        """The iterations of warm-up, and the draws, that it holds."""
        with self._reading() as file:
            if not file:
                return 0, 0
            about = json.loads(file["about"].item())
            return about["tally"]["warm_up"], about["latent"]["count"]

    @contextmanager
    def _reading(self) -> Iterator[Mapping[str, NDArray[Any]]]:
        path = self.folder.path / self._name
        if not path.exists():
            yield {}
            return
        try:
            with np.load(path, allow_pickle=False) as file:
                yield file
        except (OSError, EOFError, ValueError, KeyError, BadZipFile):
            raise InputError(
                f"{path} is damaged. Delete it, and --resume will run that chain again."
            ) from None


def array_group(file: Mapping[str, NDArray[Any]], group: str) -> Arrays:
    return {key.partition("/")[2]: file[key] for key in file if key.startswith(f"{group}/")}
