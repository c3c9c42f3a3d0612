"""The tables that tell loops where their numbers and lanes are in memory."""

import numpy as np

from mhirt_cli.arrays import Ints

WIDTH = 8
"""Lanes in a vector. LLVM splits one for a processor whose own are narrower."""
_SHORTEST_USUAL_STRETCH = 24


class Pile:
    """An array that is built piece by piece. A vector may reach beyond its last entry."""

    def __init__(self, kind: type[np.integer]) -> None:
        self._kind, self._pieces, self._size = kind, [np.zeros(WIDTH, kind)], 0

    def add(self, piece: np.ndarray) -> int:
        """Returns where it starts."""
        self._pieces.insert(-1, piece.astype(self._kind, copy=False))
        self._size += len(piece)
        return self._size - len(piece)

    def whole(self) -> np.ndarray:
        """Only once all pieces are in."""
        self._pieces = [np.concatenate(self._pieces)] if self._pieces[1:] else self._pieces
        return self._pieces[0]


def stretches(streams: list[Ints], lanes: int, listing: Pile) -> tuple[Ints, list[bool]]:
    """Cuts the lanes wherever a stream's addresses jump, into rows of a length and each stream's
    first address. One that jumps too often is listed instead, and has its place in the list."""
    cuts, listed, columns = np.arange(lanes) == 0, [], []
    for addresses in streams:
        jumps = addresses[1:] != addresses[:-1] + 1
        listed.append(bool(jumps.sum() > lanes // _SHORTEST_USUAL_STRETCH))
        columns.append(listing.add(addresses) + np.arange(lanes) if listed[-1] else addresses)
        cuts[1:] |= jumps & (not listed[-1])
    starts = np.flatnonzero(cuts)
    return np.column_stack([np.diff(starts, append=lanes), *(c[starts] for c in columns)]), listed
