"""Moving each person's first-order traits together, with the higher-order ones integrated out."""

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.moves import dense, gaussian, newton
from mhirt_cli.engines.native.state import Persons, Within
from mhirt_cli.engines.native.tape.machine import Machine, run

WORK_BLOCKS = 7


@kernel
def fit_stand_in(machine: Machine, persons: Persons) -> None:
    """Through the likelihood's gradient at two fixed points. It follows the items, but never the
    traits or the structure, so a transport can treat it as a constant."""
    (traits, count), saved, below = persons.theta.shape, persons.work[0], persons.work[1]
    gaussian.copy_rows(saved, persons.theta, traits, count)
    for side in range(2):
        gaussian.copy_rows(persons.theta, persons.anchor, traits, count)
        gaussian.add_rows(persons.theta, 2.0 * side - 1, persons.spread, traits, count)
        run(machine, persons.with_gradient)
        for v in range(traits):
            here, before = machine.gradient[persons.address + v * count :], below[v]
            if not side:
                vm.copy(before, here, count)
                continue
            curvature, pull = persons.curvature[v], persons.pull[v]
            anchor, spread = persons.anchor[v], persons.spread[v]
            for n in range(count):
                drop, mean = (before[n] - here[n]) / (2 * spread[n]), (before[n] + here[n]) / 2
                curvature[n] = drop if 0 < drop < np.inf else 0.0
                pull[n] = (mean if abs(mean) < np.inf else 0.0) + curvature[n] * anchor[n]
    gaussian.copy_rows(persons.theta, saved, traits, count)


@kernel
def update(machine: Machine, persons: Persons, within: Within, rng: np.random.Generator) -> None:
    (traits, count), work, root = persons.theta.shape, persons.work, persons.root
    saved, gradient, momentum = work[0], work[1], work[2]
    kick, ratio, drift = work[3, 0], work[4, 0], work[5, 0]
    gaussian.factor(within.precision, persons.usual_curvature, True, root, traits, count)
    gaussian.copy_rows(saved, persons.theta, traits, count)
    gaussian.draw_standard(momentum, traits, count, rng)
    vm.fill(ratio, 0.0, count)
    share = newton.this_reach(rng)
    for n in range(count):
        kick[n], drift[n] = newton.kick_and_drift(share * persons.reach[n])

    _look(machine, persons, within, -1.0, ratio, gradient)
    vm.copy(persons.density, machine.density, count)
    vm.copy(persons.likelihood, machine.likelihood, count)
    for v in range(traits):
        vm.add_product(ratio, 0.5, momentum[v], momentum[v], count)
        _push(momentum[v], kick, gradient[v], count)
        vm.multiply(gradient[v], drift, momentum[v], count)
    gaussian.backward(root, gradient, traits, count)
    gaussian.add_rows(persons.theta, 1.0, gradient, traits, count)

    _look(machine, persons, within, 1.0, ratio, gradient)
    for v in range(traits):
        _push(momentum[v], kick, gradient[v], count)
        vm.add_product(ratio, -0.5, momentum[v], momentum[v], count)
    _settle(machine, persons, ratio, saved, rng)
    vm.add_scaled(persons.accepted, 1.0, ratio, count)


@kernel
def mirror(machine: Machine, persons: Persons, within: Within, rng: np.random.Generator) -> None:
    """Jumps across the valley between two values of a trait that both fit the answers."""
    (traits, count), work = persons.theta.shape, persons.work
    saved, ratio = work[0], work[4, 0]
    v = persons.torn_traits[int(rng.random() * len(persons.torn_traits))]
    gaussian.copy_rows(saved, persons.theta, traits, count)
    vm.fill(ratio, 0.0, count)
    vm.add_scaled(ratio, -1.0, persons.density, count)
    _add_prior(persons, within, -1.0, ratio, work[1])
    for n in range(count):
        if persons.valley[v, n] == persons.valley[v, n]:
            persons.theta[v, n] = 2 * persons.valley[v, n] - persons.theta[v, n]
    run(machine, persons.without_gradient)
    vm.add_scaled(ratio, 1.0, machine.density, count)
    _add_prior(persons, within, 1.0, ratio, work[1])
    _settle(machine, persons, ratio, saved, rng)


@kernel
def residuals(persons: Persons, target: Floats) -> None:
    traits, count = persons.theta.shape
    gaussian.copy_rows(target, persons.theta, traits, count)
    gaussian.add_rows(target, -1.0, persons.mean, traits, count)


@kernel
def draw_upper(persons: Persons, within: Within, root: Floats, rng: np.random.Generator) -> None:
    """The higher-order traits, given the first-order ones."""
    (traits, count), uppers = persons.theta.shape, len(persons.upper)
    dense.cholesky(within.covariance, root, traits + uppers)
    standard, noise = persons.work[0], persons.root
    residuals(persons, standard)
    gaussian.clear(persons.upper, uppers, count)
    gaussian.draw_standard(noise, uppers, count, rng)
    for v in range(traits + uppers):
        # Take each independent part out of the later traits, and put it into the upper ones.
        source = standard[v] if v < traits else noise[v - traits]
        scale = 1 / root[v, v] if v < traits else 1.0
        for w in range(v + 1, traits):
            vm.add_scaled(standard[w], -root[w, v] * scale, source, count)
        for w in range(uppers):
            vm.add_scaled(persons.upper[w], root[traits + w, v] * scale, source, count)


@kernel
def _look(
    machine: Machine, persons: Persons, within: Within, sign: float, ratio: Floats, gradient: Floats
) -> None:
    """Adds each person's log density to the ratio, and gives its whitened gradient."""
    traits, count = persons.theta.shape
    run(machine, persons.with_gradient)
    vm.add_scaled(ratio, sign, machine.density, count)
    _add_prior(persons, within, sign, ratio, gradient)
    for v in range(traits):
        vm.add_scaled(gradient[v], 1.0, machine.gradient[persons.address + v * count :], count)
    gaussian.forward(persons.root, gradient, traits, count)


@kernel
def _push(momentum: Floats, kick: Floats, gradient: Floats, count: int) -> None:
    for n in range(count):
        momentum[n] += kick[n] * newton.tamed(gradient[n])


@kernel
def _add_prior(
    persons: Persons, within: Within, sign: float, ratio: Floats, gradient: Floats
) -> None:
    (traits, count), residual = persons.theta.shape, persons.work[6]
    residuals(persons, residual)
    gaussian.clear(gradient, traits, count)
    gaussian.add_times(gradient, -1.0, within.precision, residual, traits, count)
    for v in range(traits):
        vm.add_product(ratio, 0.5 * sign, gradient[v], residual[v], count)


@kernel
def _settle(
    machine: Machine, persons: Persons, ratio: Floats, saved: Floats, rng: np.random.Generator
) -> None:
    """Accepts or refuses each person's proposal, and leaves 1 or 0 in `ratio` to say which."""
    traits, count = persons.theta.shape
    for n in range(count):
        ratio[n] = dense.accepts(ratio[n], rng)
    _choose(persons.density, ratio, 1.0, machine.density, count)
    _choose(persons.likelihood, ratio, 1.0, machine.likelihood, count)
    for v in range(traits):
        _choose(persons.theta[v], ratio, 0.0, saved[v], count)


@kernel
def _choose(target: Floats, flags: Floats, when: float, source: Floats, count: int) -> None:
    for n in range(count):
        new, old = source[n], target[n]
        target[n] = new if flags[n] == when else old
