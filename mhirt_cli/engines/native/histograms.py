"""An item's responses as a histogram of its persons' traits, one for each answer.

Its gradient is close to the exact one at a fraction of the cost, so an item's trajectory can take
many steps. It only steers: the responses themselves accept or refuse where it ends.
"""

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Ints, refined_kinds
from mhirt_cli.engines.native.moves.counting import BINS
from mhirt_cli.engines.native.state import Histograms
from mhirt_cli.engines.native.tape.assembler import Assembler
from mhirt_cli.engines.native.tape.derivatives import Factor
from mhirt_cli.engines.native.tape.graph import Node, Run, ancestors

_LEAST_SAVING = 3
_MOST_KINDS = 256


def summarise(
    factors: list[Factor], theta: Ints, assembler: Assembler
) -> tuple[dict[Factor, Factor], Histograms]:
    """A stand-in for each factor that has enough responses, and reads no other person variable."""
    grid, summaries, rows = assembler.reserve(len(theta) * BINS), {}, []
    cells, kinds, count = [np.zeros(0, np.uint32)], [np.zeros(0, np.uint8)], 0
    for factor in factors:
        varying = [cell for cell in factor.cells if cell.run]
        if not (factor.of_responses and factor.run and len(varying) == 1):
            continue
        own = varying[0].address - theta[0, 0]
        trait, last = np.array([own.min(), own.max()]) // theta.shape[1]
        data = [node for node in ancestors([factor.node]) if node.run and node.constant]
        kind, examples = _kinds(data, len(own))
        most = min(len(own) / (_LEAST_SAVING * BINS), _MOST_KINDS)
        if not 0 <= trait == last < len(theta) or len(examples) > most:
            continue
        graph, run = factor.node.graph, Run(len(examples) * BINS)
        counts, lanes = assembler.reserve(run.lanes), np.arange(run.lanes)
        leaves = {node: graph.data(node.value[examples].repeat(BINS), run) for node in data}
        leaves[varying[0]] = graph.cell(grid + trait * BINS + lanes % BINS, run)
        weight = graph.cell(counts + lanes, run)
        summaries[factor] = Factor(graph.replaced(factor.node, leaves, run), run, True, weight)
        rows.append((counts, run.lanes, count, count := count + len(own)))
        cells.append(own.astype(np.uint32))
        kinds.append(kind.astype(np.uint8))
    table, bins = np.array(rows, dtype=np.intp).reshape(-1, 4), np.zeros(theta.size, np.uint8)
    return summaries, Histograms(grid, table, np.concatenate(cells), np.concatenate(kinds), bins)


def _kinds(data: list[Node], lanes: int) -> tuple[Ints, Ints]:
    """Lanes of a kind have the same data. Returns each lane's kind, and each kind's first lane."""
    kind = refined_kinds(np.zeros(lanes, dtype=np.intp), *(node.value for node in data))
    return kind, pd.Series(kind).drop_duplicates().index.to_numpy()
