"""One Hamiltonian trajectory of all persons' traits and all the templates' unknowns together.

Taking turns is slow where one side all but determines the other: a steep slope and its persons, or
a testlet's SD and its effects.
"""

import numpy as np

from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.moves import blocks, dense, gaussian, newton, persons
from mhirt_cli.engines.native.state import State
from mhirt_cli.engines.native.tape.machine import run

SHARE, STEPS, ACCEPTED = range(3)


@kernel
def update(state: State, rng: np.random.Generator) -> None:
    machine, own, cells, joint = state.machine, state.persons, state.blocks, state.joint
    (traits, people), (first, end) = own.theta.shape, (cells.updates[0, 1], cells.updates[-1, 2])
    share, steps = newton.this_reach(rng), 1 + int(joint.tuning[STEPS] * (0.5 + rng.random()))
    persons.launch(own, state.within, share * joint.tuning[SHARE], rng)
    blocks.launch(machine, cells, first, end, rng)
    for block in range(end):
        cells.work[blocks.REACH, block] = share * joint.reach[block]
        cells.work[blocks.LEFT, block] = steps
    ratio = 0.0
    for step in range(steps + 1):
        run(machine, joint.program)
        if step in (0, steps):
            ratio += machine.density[0] if step else -machine.density[0]
        blocks.leap(machine, cells, first, end, step == 0, step == steps)
        persons.leap(machine, own, state.within, step == 0, step == steps)
    ratio += vm.total(cells.work[blocks.RATIO], end) + vm.total(own.work[persons.RATIO, 0], people)
    if dense.accepts(ratio, rng):
        joint.tuning[ACCEPTED] += 1
    else:
        gaussian.copy_rows(own.theta, own.work[0], traits, people)
        blocks.restore(machine.memory, cells, first, len(cells.address))
