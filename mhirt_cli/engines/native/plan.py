"""A model compiled for the native sampler, from which each chain gets a state of its own."""

from copy import deepcopy

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values
from mhirt_cli.bugs.graph import upstream
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Unsupported, definitions
from mhirt_cli.engines.invariance import Move, find_move, priors_of
from mhirt_cli.engines.native import state
from mhirt_cli.engines.native.blocking import find_updates, make_binary, make_blocks, ordered_rows
from mhirt_cli.engines.native.histograms import summarise
from mhirt_cli.engines.native.layout import Layout
from mhirt_cli.engines.native.levels import Rows, free_effects, level_state, own_traits
from mhirt_cli.engines.native.moves.persons import WORK_BLOCKS
from mhirt_cli.engines.native.moves.structure import walk_steps
from mhirt_cli.engines.native.posterior import Posterior
from mhirt_cli.engines.native.replicates import Replicator
from mhirt_cli.engines.native.tape.assembler import Assembler, blocks_of
from mhirt_cli.model.build import Model
from mhirt_cli.model.guess import Guess
from mhirt_cli.model.quantities import trait_of_rows
from mhirt_cli.model.valleys import find_valleys

_ROLES = {
    "location": state.LOCATION,
    "distance": state.DISTANCE,
    "scale": state.SCALE,
    "intercept": state.INTERCEPT,
}


def trace_model(model: Model) -> tuple[Layout, Posterior]:
    """Raises `Unsupported`, with the line that is the cause, if the model needs JAGS."""
    for where in model.edits.places.values():
        raise Unsupported(f"{where} changes the built-in structure.")
    if unusual := model.structure.not_normal:
        raise Unsupported(f"It has {unusual}.")
    program, defined = model.program, definitions(model.evaluator.statements)
    for obstacle in program.obstacles:
        raise Unsupported(obstacle)
    own = {*program.unknowns, *program.observed} - model.structure.variables
    read = upstream(program.parents, own, model.structure.variables)
    for name in read & defined.keys():
        for other in program.parents[name] & model.structure.variables - {"theta1"}:
            raise Unsupported(about(defined[name][0][0], f"this reads the structure's {other}"))
    layout = Layout(model)
    posterior = Posterior(model, layout)
    person_of = posterior.person_of()
    for factor in posterior.item_factors:
        person, touched = blocks_of(factor, person_of), (person_of[c.address] for c in factor.cells)
        if any(((own >= 0) & (own != person)).any() for own in touched):
            raise Unsupported("One formula reads the traits of several persons.")
        if factor.of_responses and person.min() < 0:
            raise Unsupported("Some responses do not depend on a trait.")
    return layout, posterior


class Plan:
    def __init__(self, model: Model, guess: Guess) -> None:
        self._model, self.evaluator, self.responses = model, model.evaluator, len(model.responses)
        # Before tracing, so that their peaks of memory do not add up.
        move = find_move(model, guess, priors_of(model.evaluator.statements))
        valleys = find_valleys(model, guess.values)
        layout, posterior = trace_model(model)
        self.layout, self.replicator = layout, Replicator(model, layout, posterior)
        self._valleys = self._in_memory_order(valleys)
        factors, theta = posterior.item_factors, layout.arrays["theta"]
        updates, sliced = find_updates(model, layout, posterior)
        most = max([theta.shape[1], *(int(update.max()) + 1 for update in updates)])
        self._assembler = assembler = Assembler(posterior.graph, layout.size, most)
        summaries, self._histograms = summarise(factors, theta, assembler)
        steering = [summaries.get(factor, factor) for factor in factors]
        self._blocks = make_blocks(
            model,
            layout,
            posterior.bounds,
            [
                (assembler.density(factors, u, steering), assembler.density((), u, steering), u)
                for u in updates
            ],
            {assembler.density(factors, layout.marked(cell, 0)): cell for cell in sliced},
        )

        self._binary = make_binary(layout, posterior, sliced, assembler)

        person_of, traits = posterior.person_of(), layout.marked(theta, 0)
        pulling = [factor for factor in factors if blocks_of(factor, traits).max() >= 0]
        self._by_person = [
            assembler.density(terms, person_of, gradient_of)
            for terms, gradient_of in ((factors, pulling), (factors, []), ([], pulling))
        ]

        moving = layout.marked(np.append(self._blocks.address, theta), 0)
        self._joint = assembler.density(factors, moving, factors)

        self._within_cells = posterior.cells(posterior.within)
        self._within = assembler.density(
            posterior.within_factors,
            layout.marked(self._within_cells, 0),
            also=assembler.storing(posterior.covariance()),
        )
        suffixes = (level.suffix for level in model.structure.levels)
        self._lambdas = [
            posterior.cells([f"lambda{s}"] * model.has(f"lambda{s}")) for s in suffixes
        ]
        self._directing = assembler.density(
            posterior.lambda_factors,
            layout.marked(posterior.cells(model.present("lambda")), 0),
            also=assembler.storing(posterior.directions()),
        )
        self._own_traits = own_traits(model.structure, len(layout.arrays["directions"]))
        self.reporting = assembler.program(assembler.storing(posterior.reported()))

        cells = self._frame_cells(move)
        priors = [factor for factor in factors if not factor.of_responses]
        self._frame = state.Frame(
            shifts=move is not None,
            rescales=move is not None and move.rescales,
            program=assembler.density(priors, layout.marked(np.append(cells[:, 0], theta), 0)),
            cells=cells,
            sign=float(move.sign if move else 1),
            tilt=np.zeros(len(theta)),
            stand_in=np.zeros((2, len(theta))),
            loose=not any(self._spans(own) for own in layout.levels),
            own_trait=self._own_traits,
            staying=bool((self._own_traits[self._directions_in_use()] < 0).any()),
            cross=np.zeros((2, len(theta), len(theta))),
        )

    def new_state(self, start: Values) -> state.State:
        layout, machine = self.layout, self._assembler.machine()
        memory = machine.memory
        layout.view(memory, "Omega")[:] = np.eye(layout.arrays["Omega"].shape[1])
        layout.view(memory, "mixing")[:] = 1
        for name in start.keys() & layout.addresses.keys():
            memory[layout.addresses[name]] = start[name]
        for cells in ordered_rows(self._model, layout):
            memory[cells] = np.sort(memory[cells])
        for name in layout.computed():
            memory[layout.addresses[name][~self._model.program.defined_cells(name)]] = np.nan
        levels, effects = self._levels(memory), self._effects(memory)
        sizes = [len(self._own_traits), len(self._within_cells), effects.values.size]
        size = max(4, levels.mixing.shape[1], *sizes)
        return state.State(
            machine=machine,
            blocks=deepcopy(self._blocks),
            binary=self._binary,
            histograms=self._histograms._replace(bins=self._histograms.bins.copy()),
            persons=self._persons(memory),
            within=self._within_state(memory),
            effects=effects,
            levels=levels,
            frame=deepcopy(self._frame),
            joint=state.Joint(self._joint, np.zeros_like(self._blocks.reach), np.zeros(3)),
            matrices=np.zeros((4, size, size)),
            backup=np.zeros(layout.structure_end - layout.structure_start),
            backup_start=layout.structure_start,
            tally=np.zeros(2),
            further_transports=np.zeros(1, dtype=np.intp),
        )

    def _persons(self, memory: Floats) -> state.Persons:
        theta, mean, upper = (self.layout.view(memory, n) for n in ("theta", "mean", "upper"))
        traits, count = theta.shape
        return state.Persons(
            theta=theta,
            mean=mean,
            upper=upper,
            address=int(self.layout.arrays["theta"][0, 0]),
            with_gradient=self._by_person[0],
            without_gradient=self._by_person[1],
            only_gradient=self._by_person[2],
            density=np.zeros(count),
            likelihood=np.zeros(count),
            usual_curvature=np.zeros_like(theta),
            curvature=np.zeros_like(theta),
            pull=np.zeros_like(theta),
            anchor=theta.copy(),
            spread=np.full_like(theta, 0.3),
            valley=self._valleys,
            torn_traits=np.flatnonzero(np.isfinite(self._valleys).any(axis=1)),
            reach=np.ones(count),
            accepted=np.zeros(count),
            root=np.zeros((max(traits**2, len(upper)), count)),
            work=np.zeros((WORK_BLOCKS, traits, count)),
        )

    def _within_state(self, memory: Floats) -> state.Within:
        precision = self.layout.view(memory, "precision")
        size, step = len(self._within_cells), len(self.layout.rank) ** -0.5
        return state.Within(
            program=self._within,
            addresses=self._within_cells,
            covariance=self.layout.view(memory, "covariance"),
            precision=precision,
            directions=self.layout.view(memory, "directions"),
            moves_means=self._moves_means(),
            scatter=np.zeros_like(precision),
            steps=walk_steps((size,), step),
            centre=memory[self._within_cells],
            axes=step * np.eye(size),
            tilt=np.zeros(size),
            trials=np.zeros((size, size + 1)),
        )

    def _effects(self, memory: Floats) -> state.Effects:
        design = self._in_memory_order(self._model.dataset.covariates_per_person())
        prior = self._model.structure.spec.priors.effect.normal
        values = self.layout.view(memory, "effects")
        free = np.arange(len(values)), *free_effects(self._model.structure)
        return state.Effects(
            design, design @ design.T, *free, values, float(prior.mean), prior.precision
        )

    def _levels(self, memory: Floats) -> state.Levels:
        layout, structure = self.layout, self._model.structure
        views = [layout.view(memory, name) for name in ("u", "Sigma", "Omega", "mixing")]
        views[1][:] = np.linalg.inv(views[2])
        return level_state(structure, layout.rank.argsort(), self._directing, self._lambdas, *views)

    def _directions_in_use(self) -> Ints:
        of_levels = (own.direction for own in self.layout.levels)
        return np.concatenate([free_effects(self._model.structure)[1], *of_levels])

    def _moves_means(self) -> bool:
        structure = self._model.structure
        shifted = [*free_effects(structure)[1], *(t for x in structure.levels for t in x.traits)]
        return bool((self._own_traits[shifted] < 0).any())

    def _spans(self, rows: Rows) -> bool:
        return bool((rows.regressor == 0).sum() >= self._model.structure.trait_count)

    def _frame_cells(self, move: Move | None) -> Ints:
        rows, leaves = [np.zeros((0, 4), dtype=np.intp)], self.layout.leaves()
        for name, quantity in move.quantities.items() if move else ():
            cells = leaves[name].T
            trait, slope = trait_of_rows(quantity, cells.shape[-1]), np.array(0)
            if move and (scale := move.slopes.get(name)):
                slopes = self.layout.addresses[scale.variable]
                slope = slopes[slice(len(trait)) if scale.block else trait].T
            table = np.stack(
                np.broadcast_arrays(cells, trait, _ROLES[quantity.role or ""], slope), -1
            )
            rows.append(table[cells >= 0])
        joined = np.vstack(rows)
        return joined[joined[:, 2].argsort(kind="stable")]

    def _in_memory_order[Array: (Floats, Ints)](self, by_person: Array) -> Array:
        return np.ascontiguousarray(by_person[self.layout.rank.argsort()].T)
