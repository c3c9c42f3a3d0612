"""Where the lanes of a run are in memory, in the form that the machine reads fastest."""

import numpy as np

from mhirt_cli.arrays import Ints
from mhirt_cli.engines.native.tape.machine import TILE

_SHORTEST_USUAL_STRETCH = 24


class Streams:
    def __init__(self) -> None:
        self._tiles, self._segments = [np.zeros(1, np.intp)], [np.zeros((0, 3), np.intp)]
        self._scattered = [np.zeros(0, np.uint32)]
        self._tile_count = self._segment_count = self._scattered_count = 0

    def add(self, addresses: Ints) -> int:
        """Cuts the lanes into stretches of consecutive addresses, each within a tile; or lists
        them one by one if the stretches are short."""
        breaks = np.append(True, addresses[1:] != addresses[:-1] + 1)
        listed = breaks.sum() > 1 + len(addresses) // _SHORTEST_USUAL_STRETCH
        breaks &= not listed
        breaks[::TILE] = True
        starts = np.flatnonzero(breaks)
        where, lengths = addresses[starts], np.append(starts[1:], len(addresses)) - starts
        if listed:
            where, lengths = self._scattered_count + starts, -lengths
            self._scattered.append(addresses.astype(np.uint32))
            self._scattered_count += len(addresses)
        self._segments.append(np.column_stack([starts % TILE, where, lengths]))
        ends = np.bincount(starts // TILE).cumsum()
        self._tiles.append(self._segment_count + ends)
        self._segment_count += len(starts)
        self._tile_count += len(ends)
        return self._tile_count - len(ends)

    def tables(self) -> list[np.ndarray]:
        """The machine's `tiles`, `segments` and `scattered`."""
        parts = (self._tiles, self._segments, self._scattered)
        for pieces in parts:
            pieces[:] = [np.concatenate(pieces)] if len(pieces) > 1 else pieces  # type: ignore[assignment]
        return [pieces[0] for pieces in parts]
