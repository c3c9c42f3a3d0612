"""Where each variable of a model lives in the machine's memory.

    parameters of the items | of the structure | persons, clusters | other latent variables

The first two parts are traced, the last two are averaged, and the middle two are what a transport
may have to put back.
"""

from collections.abc import Iterable

import numpy as np

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.bugs.syntax import Assignment, Draw, definitions
from mhirt_cli.engines.native.levels import free_effects, rows_of
from mhirt_cli.model.axes import Axis
from mhirt_cli.model.build import Model
from mhirt_cli.model.recording import Recording


class Layout:
    def __init__(self, model: Model) -> None:
        self._model, self.size = model, 0
        self.recording = Recording.of(model)
        self.rank = _ranks(model)
        """Each person's place in memory."""
        self.addresses: dict[str, Ints] = {}
        """By variable, in its own shape."""
        self.arrays: dict[str, Ints] = {}
        """The sampler's own arrays, by their names in its state."""
        structure, (count, traits) = model.structure, model.responses.shape
        self.levels, uppers = rows_of(structure), len(structure.uppers)
        clusters = max((own.clusters for own in self.levels), default=0)
        size, levels = max((len(own.regressor) for own in self.levels), default=1), len(self.levels)
        factors = [own for own in self.levels if own.level.covariance == "factor"]

        self._allot(name for name in self.recording.traced if name not in structure.variables)
        self.structure_start = self.size
        self._allot(model.present("loading", "alone", "partial", "cor", "lambda"))
        self._allot(f"Sigma{own.level.suffix}" for own in factors)
        self._take("covariance", traits + uppers, traits + uppers)
        self._take("precision", traits, traits)
        self._take("directions", traits + uppers + sum(len(f.regressor) for f in factors), traits)
        built = self._effects()
        sigma, omega = (self._take(name, levels, size, size) for name in ("Sigma", "Omega"))
        mixing = self._take("mixing", levels, size)
        self.latent_start = self.size
        built["theta1"] = self._take("theta", traits, count)[:, self.rank].T
        built["expected"] = np.full(model.program.shapes.get("expected", (count, traits)), -1)
        built["expected"][:, :traits] = self._take("mean", traits, count)[:, self.rank].T
        random = self._take("u", levels, size, clusters)
        for k, own in enumerate(self.levels):
            rows, s, factor = (
                slice(len(own.regressor)),
                own.level.suffix,
                own.level.covariance == "factor",
            )
            built[f"xi{s}" if factor else f"u{s}"] = random[k, rows, : own.clusters].T
            if not factor:
                built[f"Sigma{s}"], built[f"Omega{s}"] = sigma[k, rows, rows], omega[k, rows, rows]
                built[f"mixing{s}"] = mixing[k, rows]
        self.structure_end = self.size
        upper = self._take("upper", uppers, count)[:, self.rank].T
        built["theta2"] = upper if uppers > 1 else upper.reshape(-1)
        self.built_in = {name: cells for name, cells in built.items() if model.has(name)}
        """The variables that the structure's moves keep up to date."""
        self.addresses |= self.built_in
        self._allot(name for name in self.recording.averaged if name not in self.built_in)

    def leaves(self) -> dict[str, Ints]:
        """The addresses of all that is sampled and not computed, with -1 in other cells."""
        program = self._model.program
        drawn = {
            name: np.where(program.defined_cells(name, Draw), self.addresses[name], -1)
            for name in program.unknowns
        }
        return drawn | self.built_in

    def computed(self) -> list[str]:
        """The recorded variables that have cells which the tape must fill."""
        cells = self._model.program.defined_cells
        return [n for n in self.addresses if n not in self.built_in and cells(n, Assignment).any()]

    def marked(self, addresses: Ints, blocks: Ints | int) -> Ints:
        """The block of every address: these, or else -1."""
        block_of = np.full(self.size, -1)
        block_of[addresses] = blocks
        return block_of

    def view(self, memory: Floats, name: str) -> Floats:
        cells = self.arrays[name]
        start = cells.flat[0] if cells.size else 0
        return memory[start : start + cells.size].reshape(cells.shape)

    def axes(self, name: str) -> tuple[Axis, ...]:
        model = self._model
        if quantity := next((q for q in model.quantities if q.variable == name), None):
            return quantity.axes
        found = definitions(model.evaluator.statements)[name]
        return model.axes.of_variable(found, model.program.shapes[name])

    def _effects(self) -> dict[str, Ints]:
        """Those that the model holds at 0 share one cell."""
        masks, built = self._model.structure.masks, {}
        cells, zero = (
            self._take("effects", len(free_effects(self._model.structure)[0])),
            self._take(""),
        )
        for key, mask in masks.items():
            built[f"effect_{key}"] = own = np.full(mask.shape, zero)
            own[mask], cells = cells[: mask.sum()], cells[mask.sum() :]
        return built

    def _allot(self, names: Iterable[str]) -> None:
        for name in names:
            shape, kinds = self._model.program.shapes[name], [a.kind for a in self.axes(name)]
            if "person" not in kinds:
                self.addresses[name] = self._take("", *shape)
                continue
            along = kinds.index("person")
            cells = self._take("", *shape[:along], *shape[along + 1 :], shape[along])
            self.addresses[name] = np.moveaxis(cells[..., self.rank], -1, along)

    def _take(self, name: str, *shape: int) -> Ints:
        cells = self.size + np.arange(np.prod(shape, dtype=np.intp)).reshape(shape)
        self.arrays[name] = cells = np.asarray(cells)
        self.size += cells.size
        return cells


def _ranks(model: Model) -> Ints:
    """Persons who answered the same items are put side by side, so that an item's responses
    form a few long stretches under any booklet design."""
    responses = model.responses
    answered = np.zeros((len(responses.trait_of_item), responses.shape[0]), dtype=bool)
    answered[responses.item, responses.person] = True
    return np.lexsort(np.packbits(answered, axis=0)[::-1]).argsort()
