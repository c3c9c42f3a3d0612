"""Moving each person's first-order traits together, with the higher-order ones integrated out."""

import numpy as np

from mhirt_cli.arrays import Floats
from mhirt_cli.engines.native import vector_math as vm
from mhirt_cli.engines.native.compiling import kernel
from mhirt_cli.engines.native.moves import dense, gaussian, newton
from mhirt_cli.engines.native.state import Persons, Within
from mhirt_cli.engines.native.tape.machine import Machine, run

WORK_BLOCKS = 7
RATIO = 4


@kernel
def fit_stand_in(machine: Machine, persons: Persons) -> None:
    """Through the likelihood's gradient at two fixed points. It follows the items, but never the
    traits or the structure, so a transport can treat it as a constant."""
    (traits, count), saved, below = persons.theta.shape, persons.work[0], persons.work[1]
    gaussian.copy_rows(saved, persons.theta, traits, count)
    for side in range(2):
        gaussian.copy_rows(persons.theta, persons.anchor, traits, count)
        gaussian.add_rows(persons.theta, 2.0 * side - 1, persons.spread, traits, count)
        run(machine, persons.only_gradient)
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
    count, ratio = len(persons.reach), persons.work[RATIO, 0]
    launch(persons, within, newton.this_reach(rng), rng)
    for step in range(2):
        run(machine, persons.with_gradient)
        vm.add_scaled(ratio, 2.0 * step - 1, machine.density, count)
        if step == 0:
            vm.copy(persons.density, machine.density, count)
            vm.copy(persons.likelihood, machine.likelihood, count)
        leap(machine, persons, within, step == 0, step == 1)
    _settle(machine, persons, ratio, persons.work[0], rng)
    vm.add_scaled(persons.accepted, 1.0, ratio, count)


@kernel
def launch(persons: Persons, within: Within, share: float, rng: np.random.Generator) -> None:
    """Saves the traits in work[0], and gives them momentum for steps of this share of their reach.
    Starts each person's log ratio, which `leap` completes but for the templates' part."""
    (traits, count), work = persons.theta.shape, persons.work
    momentum, kick, ratio, drift = work[2], work[3, 0], work[RATIO, 0], work[5, 0]
    gaussian.factor(within.precision, persons.usual_curvature, True, persons.root, traits, count)
    gaussian.copy_rows(work[0], persons.theta, traits, count)
    gaussian.draw_standard(momentum, traits, count, rng)
    for n in range(count):
        kick[n], drift[n] = newton.kick_and_drift(share * persons.reach[n])
    vm.fill(ratio, 0.0, count)
    for v in range(traits):
        vm.add_product(ratio, 0.5, momentum[v], momentum[v], count)


@kernel
def leap(machine: Machine, persons: Persons, within: Within, first: bool, last: bool) -> None:
    """One step of a trajectory, after a program has run. The last only changes the momentum."""
    (traits, count), work = persons.theta.shape, persons.work
    vector, momentum, kick, ratio, drift = work[1], work[2], work[3, 0], work[RATIO, 0], work[5, 0]
    _add_prior(persons, within, 1.0 * last - first, ratio, vector)
    for v in range(traits):
        vm.add_scaled(vector[v], 1.0, machine.gradient[persons.address + v * count :], count)
    gaussian.forward(persons.root, vector, traits, count)
    for v in range(traits):
        _push(momentum[v], 1.0 if first or last else 2.0, kick, vector[v], count)
        if last:
            vm.add_product(ratio, -0.5, momentum[v], momentum[v], count)
        vm.multiply(vector[v], drift, momentum[v], count)
    if not last:
        gaussian.backward(persons.root, vector, traits, count)
        gaussian.add_rows(persons.theta, 1.0, vector, traits, count)


@kernel
def mirror(machine: Machine, persons: Persons, within: Within, rng: np.random.Generator) -> None:
    """Jumps across the valley between two values of a trait that both fit the answers."""
    (traits, count), work = persons.theta.shape, persons.work
    saved, ratio = work[0], work[RATIO, 0]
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
def _push(momentum: Floats, times: float, kick: Floats, gradient: Floats, count: int) -> None:
    for n in range(count):
        momentum[n] += times * kick[n] * newton.tamed(gradient[n])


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
