"""Which unknowns of the item templates are proposed together, and in what coordinates."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mhirt_cli.arrays import Bools, Floats, Ints
from mhirt_cli.bugs.graph import upstream
from mhirt_cli.bugs.syntax import Draw, Unsupported
from mhirt_cli.engines.native.layout import Layout
from mhirt_cli.engines.native.moves.blocks import WORK_ROWS
from mhirt_cli.engines.native.ordering import exchangeable_cells
from mhirt_cli.engines.native.posterior import Posterior
from mhirt_cli.engines.native.state import LOG, PLAIN, Binary, Blocks
from mhirt_cli.engines.native.tape.assembler import Assembler, blocks_of
from mhirt_cli.engines.native.tape.derivatives import Factor
from mhirt_cli.model.build import Model

_LARGEST_BLOCK = 500
_POSITIVE = ("dchisqr", "dexp", "dgamma", "dlnorm", "dweib")
"""Proposed on the log scale. A bounded one, such as guessing, is nearer to Gaussian as it is."""


def find_updates(model: Model, layout: Layout, posterior: Posterior) -> tuple[list[Ints], Ints]:
    """For each update, the block of each address, or -1; and the addresses of hyperparameters.

    Unknowns of one kind, such as the items' own, share an update. Those of them that meet in a
    factor share a block, so blocks are independent given all else.
    """
    program = model.program
    formulas = {n: used for n, used in program.parents.items() if n not in program.unknowns}
    direct = upstream(formulas, program.observed)
    kinds: dict[tuple[str, bool], list[str]] = {}
    for quantity in model.quantities:
        if quantity.random and quantity.random not in model.binary_of_persons:
            level = quantity.level if quantity.latent or quantity.level == "item" else "shared"
            kinds.setdefault((level, quantity.random in direct), []).append(quantity.random)
    sliced = posterior.cells(kinds.pop(("shared", False), []))
    return [
        _components(posterior.cells(names), posterior.item_factors, layout.size)
        for names in kinds.values()
    ], sliced


def ordered_rows(model: Model, layout: Layout) -> list[Ints]:
    """The addresses of the unknowns that can be kept in order."""
    return [
        layout.addresses[quantity.random].take(cells)
        for quantity in model.quantities
        if quantity.random
        for cells in exchangeable_cells(model.program, quantity.random)
    ]


def make_blocks(
    model: Model,
    layout: Layout,
    bounds: Floats,
    updates: list[tuple[int, int, Ints]],
    sliced: dict[int, int],
) -> Blocks:
    """Each update has its two programs first. `sliced` is by program."""
    block_of, rows, count = np.full(layout.size, -1), [], 0
    for program, steering, own in updates:
        block_of = np.where(own >= 0, own + count, block_of)
        rows.append((program, count, count := count + int(own.max()) + 1, steering))
    address = np.flatnonzero(block_of >= 0)
    address = address[block_of[address].argsort(kind="stable")]
    sizes = np.bincount(block_of[address], minlength=count)
    transform, partner = _coordinates(model, layout)
    cell_of = np.full(layout.size + 1, -1)
    cell_of[address] = np.arange(len(address))
    partner = partner[address]
    usable = (partner >= 0) & (block_of[partner] == block_of[address])
    usable &= (transform[partner] == LOG) & (transform[address] == PLAIN)
    # Multiplying by a slope would bend a bound.
    usable &= np.isinf(bounds[:, address]).all(axis=0)
    with np.errstate(divide="ignore"):
        lower, upper = np.where(transform == LOG, np.log(bounds.clip(0)), bounds)[:, address]
    previous = np.full(layout.size, -1)
    for cells in ordered_rows(model, layout):
        previous[cells[:, 1:]] = cells[:, :-1]
    previous = previous[address]
    gaps = (previous >= 0) & (block_of[previous] == block_of[address])
    gaps &= (transform[address] == PLAIN) & np.isinf(lower) & np.isinf(upper)
    of_items = np.zeros(layout.size, dtype=bool)
    for quantity in model.quantities:
        if quantity.random and quantity.level == "item":
            of_items[layout.addresses[quantity.random]] = True
    return Blocks(
        updates=np.array(rows, dtype=np.intp).reshape(-1, 4),
        of_items=np.array([(own[of_items] >= 0).any() for *_, own in updates], dtype=bool),
        further_turns=np.zeros(1, dtype=np.intp),
        sliced=np.array([(a, transform[a], p) for p, a in sliced.items()], np.intp).reshape(-1, 3),
        first_cell=np.append(0, sizes.cumsum()),
        first_entry=np.append(0, (sizes**2).cumsum()),
        address=address,
        transform=np.where(gaps, LOG, transform[address]),
        slope=np.where(usable, cell_of[partner], -1),
        previous=np.where(gaps, cell_of[previous], -1),
        lower=lower,
        upper=upper,
        root=np.zeros((sizes**2).sum()),
        reach=np.ones(count),
        turn=np.zeros(count),
        accepted=np.zeros(count),
        work=np.zeros((WORK_ROWS, len(address))),
    )


def make_binary(layout: Layout, posterior: Posterior, sliced: Ints, assembler: Assembler) -> Binary:
    columns, frees = [], []
    for prior, cells in posterior.binary.items():
        person_of = layout.marked(cells, np.arange(len(cells)))
        readers = (f for f in posterior.item_factors if blocks_of(f, person_of).max() >= 0)
        others = [factor for factor in readers if factor is not prior]
        columns.append([cells[0], *(assembler.density(f, person_of) for f in ([prior], others))])
        frees.append(_read([prior], sliced) & ~_read(others, sliced))
    table = np.array(frees, dtype=bool).reshape(len(frees), len(sliced))
    return Binary(np.array(columns, np.intp).reshape(-1, 3), np.vstack([table, table.any(axis=0)]))


def _read(factors: list[Factor], addresses: Ints) -> Bools:
    cells = [cell.address for factor in factors for cell in factor.cells]
    return np.isin(addresses, np.hstack([-1, *cells]))


def _components(cells: Ints, factors: list[Factor], size: int) -> Ints:
    member = np.zeros(size, dtype=bool)
    member[cells] = True
    links = [np.zeros((2, 0), dtype=np.intp)]
    for factor in factors:
        last = np.array(-1)
        for address in (cell.address for cell in factor.cells if member[cell.address].any()):
            pairs = np.stack(np.broadcast_arrays(last, np.where(member[address], address, -1)))
            links.append(pairs.reshape(2, -1)[:, (pairs >= 0).all(axis=0).reshape(-1)])
            last = pairs.max(axis=0)
    rows, columns = np.hstack(links)
    graph = coo_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape=(size, size))
    labels = connected_components(graph, directed=False)[1]
    block_of = np.full(size, -1)
    _, block_of[cells], sizes = np.unique(labels[cells], return_inverse=True, return_counts=True)
    if sizes.max() > _LARGEST_BLOCK:
        raise Unsupported(
            f"One formula ties {sizes.max():,} unknowns together; the limit is {_LARGEST_BLOCK}."
        )
    return block_of


def _coordinates(model: Model, layout: Layout) -> tuple[Ints, Ints]:
    """By address: the transform, and the address of a slope to multiply by."""
    transform, partner = np.full(layout.size, PLAIN), np.full(layout.size, -1)
    own = [(quantity, quantity.random) for quantity in model.quantities if quantity.random]
    for quantity, name in own:
        cells = layout.addresses[name]
        for step in model.program.steps_of(name):
            if isinstance(step.relation, Draw):
                law = step.relation.distribution.function
                transform[cells.take(step.cells)] = LOG if law in _POSITIVE else PLAIN
        for other, slope in own if quantity.role in ("location", "distance") else ():
            slopes = layout.addresses[slope]
            if other.role == "scale" and other.axes == quantity.axes[:1]:
                partner[cells.T] = slopes[: len(cells)]
    return transform, partner
