"""Runs a program: a list of compiled loops over one array, which holds the model's state too."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.tape.loops import SIGNATURE


class Machine(NamedTuple):
    memory: Floats
    phases: Ints
    """Rows of a loop's address, its table's start, its stretches, and the one block that it is
    about, or -1."""
    programs: Ints
    """Rows of first phase, end, blocks, and a range of memory to clear."""
    tables: Ints
    listed: NDArray[np.uint32]
    small_data: NDArray[np.int8]
    gradient: Floats
    """This and the next three are parts of `memory`. Indexed as the state is."""
    density: Floats
    """By block: the log density. While a program runs, that of all but the responses."""
    likelihood: Floats
    """By block: the responses' part of that. While a program runs, less the log of `product`."""
    product: Floats
    product_to_likelihood: int
    resting: NDArray[np.bool_]
    """Blocks whose results are not wanted just now. The last entry, for -1, is never set."""


@kernel
def run(machine: Machine, program: int) -> None:
    row, phases = machine.programs[program], machine.phases
    vm.fill(machine.memory[row[3] :], 0.0, row[4] - row[3])
    vm.fill(machine.density, 0.0, row[2])
    vm.fill(machine.likelihood, 0.0, row[2])
    vm.fill(machine.product, 1.0, row[2])
    for k in range(row[0], row[1]):
        if not machine.resting[phases[k, 3]]:
            arrays = (
                machine.memory,
                machine.small_data,
                machine.listed,
                machine.tables[phases[k, 1] :],
            )
            _call(phases[k, 0], arrays, phases[k, 2], machine.product_to_likelihood)


@intrinsic  # type: ignore[untyped-decorator]
def _call(context: Any, address: Any, arrays: Any, stretches: Any, to_log: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = [
            context.make_array(kind)(context, builder, builder.extract_value(arguments[1], k)).data
            for k, kind in enumerate(arrays)
        ]
        builder.call(
            builder.inttoptr(arguments[0], SIGNATURE.as_pointer()), [*data, *arguments[2:]]
        )

    return numba.void(address, arrays, stretches, to_log), generate
