"""What sampling leaves behind, whichever engine did it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values, evenly_spaced

FEWEST_THINNED, MOST_THINNED = 160, 600
"""Room for draws of persons and clusters over all chains, of which at least half is used."""
_THINNED_TYPE: type = np.float32
"""These are the largest arrays of a big run, and seven digits are plenty for a person's draw."""


@dataclass
class RunningMoments:
    """Mean and variance by Welford's updates."""

    count: int = 0
    mean: Floats = field(default_factory=lambda: np.zeros(()))
    squares: Floats = field(default_factory=lambda: np.zeros(()))

    def add(self, value: Floats) -> None:
        self.count += 1
        step = value - self.mean
        self.mean = self.mean + step / self.count
        self.squares = self.squares + step * (value - self.mean)

    @classmethod
    def pooled(cls, parts: list[Self]) -> Self:
        count = sum(part.count for part in parts)
        mean = np.sum([part.count * part.mean for part in parts], axis=0) / count
        squares = [part.squares + part.count * (part.mean - mean) ** 2 for part in parts]
        return cls(count, mean, np.sum(squares, axis=0))

    @property
    def variance(self) -> Floats:
        return self.squares / (self.count - 1)


@dataclass
class LatentRecord:
    """One chain's persons and clusters, in memory that does not grow with its length."""

    capacity: int
    names: list[str]
    """The variables whose draws are kept, and not only their moments."""
    moments: dict[str, RunningMoments] = field(default_factory=dict)
    thinned: dict[int, Values] = field(default_factory=dict)
    """By the number of the draw."""
    count: int = 0
    spacing: int = 1

    def add(self, latent: Values) -> None:
        for name, value in latent.items():
            self.moments.setdefault(name, RunningMoments()).add(value)
        self.advance(1, latent)

    @property
    def draws_until_kept(self) -> int:
        return -self.count % self.spacing + 1

    def advance(self, draws: int, last: Values) -> None:
        """By no more than `draws_until_kept`."""
        self.count += draws
        if (self.count - 1) % self.spacing == 0:
            self.thinned[self.count - 1] = {n: last[n].astype(_THINNED_TYPE) for n in self.names}
        if len(self.thinned) > self.capacity:
            self.spacing *= 2
            self.thinned = {k: v for k, v in self.thinned.items() if k % self.spacing == 0}


@dataclass(frozen=True)
class Draws:
    traces: Values
    """Model parameters and `deviance` at every draw: chains, draws, then the variable's axes."""
    moments: dict[str, RunningMoments]
    thinned: Values
    """Persons and clusters, laid out like `traces`, at the draws in `thinned_at`."""
    thinned_at: Ints
    engine: dict[str, object]
    """What the engine has to say about itself, for the record."""

    @classmethod
    def gather(cls, traces: Values, chains: list[LatentRecord], engine: dict[str, object]) -> Self:
        moments = {
            n: RunningMoments.pooled([c.moments[n] for c in chains]) for n in chains[0].moments
        }
        at = list(chains[0].thinned)
        thinned: Values = {}
        for name in chains[0].names:
            thinned[name] = np.empty(
                (len(chains), len(at), *chains[0].thinned[0][name].shape), _THINNED_TYPE
            )
            for c, k in np.ndindex(len(chains), len(at)):
                thinned[name][c, k] = chains[c].thinned[at[k]].pop(name)
        return cls(traces, moments, thinned, np.array(at), engine)

    def __len__(self) -> int:
        """The number of joint draws."""
        return len(self.traces["deviance"]) * len(self.thinned_at)

    def joint(self, count: int | None = None) -> Iterator[Values]:
        """Each thinned draw together with the parameters that it was drawn with, chain by chain;
        or `count` of them, as far apart as can be."""
        for number in evenly_spaced(len(self), count or len(self)):
            chain, position = divmod(number, len(self.thinned_at))
            draw = {n: trace[chain, self.thinned_at[position]] for n, trace in self.traces.items()}
            yield draw | {
                n: kept[chain, position].astype(float) for n, kept in self.thinned.items()
            }
