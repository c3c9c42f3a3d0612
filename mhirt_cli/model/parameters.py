"""The reported parameters: their names in the user's labels, and their values on the user's
scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.model.anchoring.names import LABELS, MEAN, SD, WATCHED
from mhirt_cli.model.build import Model
from mhirt_cli.model.quantities import Quantity, labelled_cells, trait_of_rows
from mhirt_cli.model.shares import shares
from mhirt_cli.model.structure.terms import Level


@dataclass(frozen=True)
class Parameter:
    family: str
    labels: tuple[str, ...]
    draws: Floats
    """Chains by draws."""
    kind: str
    """"item", "structure", or "shared" for a template's parameter that is not an item's."""
    derived: bool = False
    """Whether it is a function of other reported parameters."""

    @property
    def name(self) -> str:
        return indexed(self.family, self.labels)


@dataclass(frozen=True)
class Slot:
    """Where a reported parameter is among the BUGS variables."""

    family: str
    labels: tuple[str, ...]
    variable: str
    cell: tuple[int, ...]
    kind: str
    derived: bool = False
    unit: float = 1
    """The variable is the parameter times this."""
    in_sds_of: tuple[int, ...] = ()
    """The traits by whose SDs, on the scale of the results, the variable is also divided."""
    follows: tuple[Quantity, int] | None = None
    """An item parameter's quantity and trait, if it must be moved to that scale."""

    @property
    def name(self) -> str:
        return indexed(self.family, self.labels)

    def read(self, traces: Values) -> Parameter:
        draws = np.moveaxis(traces[self.variable], (0, 1), (-2, -1))[self.cell] / self.unit
        for trait in self.in_sds_of:
            draws = draws * traces[SD][..., trait]
        if self.follows:
            quantity, trait = self.follows
            draws = quantity.moved(draws, *(traces[name][..., trait].T for name in (MEAN, SD)))
        return Parameter(self.family, self.labels, draws, self.kind, self.derived)


def indexed(family: str, labels: tuple[str, ...]) -> str:
    return f"{family}[{','.join(labels)}]" if labels else family


def slots(model: Model) -> list[Slot]:
    return [*_of_structure(model), *_of_quantities(model)]


def reported_parameters(model: Model, traces: Values) -> list[Parameter]:
    """`traces` holds each traced variable with two leading axes, for chains and draws."""
    structure, own = ([s.read(traces) for s in f(model)] for f in (_of_structure, _of_quantities))
    found = [] if model.edits.of_traits else shares(model.structure, traces)
    return [*structure, *(Parameter(*share, "structure", True) for share in found), *own]


def _of_quantities(model: Model) -> Iterator[Slot]:
    families = list(dict.fromkeys(quantity.label for quantity in model.quantities))
    for quantity in sorted(model.quantities, key=lambda q: families.index(q.label)):
        if not (quantity.latent or model.has_link(quantity.variable)):
            kind, derived = "item" if quantity.level == "item" else "shared", not quantity.random
            for cell, labels in labelled_cells(quantity, model.program, model.axes).items():
                if not (model.anchors and model.anchors.fixes(quantity.variable, cell)):
                    slot = Slot(quantity.label, labels, quantity.variable, cell, kind, derived)
                    yield replace(slot, follows=follower(model, quantity, cell))


def follower(
    model: Model, quantity: Quantity, cell: tuple[int, ...]
) -> tuple[Quantity, int] | None:
    if model.anchors or not (model.structure.spec.rescaled and quantity.by_trait):
        return None
    return quantity, int(trait_of_rows(quantity, cell[0] + 1)[-1])


def _of_link(model: Model) -> Iterator[Slot]:
    traits, chosen = model.dataset.traits, model.structure.spec.identification
    computed = {MEAN: chosen.origin == "items", SD: chosen.unit == "first_slope"}
    for variable, label in LABELS.items():
        if model.has_link(variable) and (variable in model.program.unknowns or computed[variable]):
            for v, trait in enumerate(traits):
                yield Slot(label, (trait,), variable, (v,), "structure", computed[variable])
    for n in range(model.program.shapes[WATCHED][0]) if model.has_link(WATCHED) else ():
        yield Slot("score", (model.dataset.ids[n], traits[0]), WATCHED, (n,), "structure", True)


def _of_structure(model: Model) -> Iterator[Slot]:
    structure, paths, names = model.structure, model.structure.paths, model.structure.paths.names
    yield from _of_link(model)
    for j, path in sorted(enumerate(paths.paths), key=lambda own: not own[1].governs):
        if model.has("loading"):
            labels = names[path.child], names[path.parent]
            yield Slot("loading" if path.governs else "path", labels, "loading", (j,), "structure")
    for (a, s), (b, t) in combinations(enumerate(paths.roots), 2) if model.has("cor") else ():
        yield Slot("cor", (names[s], names[t]), "cor", (a, b), "structure")
    for key, design in model.dataset.designs.items():
        for k, t in np.argwhere(structure.masks[key] & model.has(f"effect_{key}")).tolist():
            slot = Slot("effect", (names[t], design.names[k]), f"effect_{key}", (k, t), "structure")
            yield replace(slot, unit=design.units[k], in_sds_of=_rescaled(model, t))
    for level in structure.levels:
        yield from _of_level(model, level)


def _of_level(model: Model, level: Level) -> Iterator[Slot]:
    units, factor = row_units(model, level), level.covariance == "factor"

    def slot(family: str, variable: str, *rows: int) -> Slot:
        shifted = (level.rows[q].trait for q in rows if level.rows[q].term.parent is None)
        return Slot(
            family,
            (level.name, *(level.labels[q] for q in rows)),
            variable + level.suffix,
            rows,
            "structure",
            derived=factor and family == "cov",
            unit=float(units[list(rows)].prod()),
            in_sds_of=_rescaled(model, *shifted),
        )

    if model.has(f"lambda{level.suffix}"):
        yield from (slot("cluster_loading", "lambda", q) for q in range(len(level.rows)))
    for q, r in combinations_with_replacement(range(len(level.rows)), 2):
        apart = level.covariance == "diagonal" or (factor and level.rows[q][1] != level.rows[r][1])
        if model.has(f"Sigma{level.suffix}") and (q == r or not apart):
            yield slot("cov", "Sigma", q, r)


def row_units(model: Model, level: Level) -> Floats:
    """How many of the user's units of a covariate make the one that each row is a slope on."""
    columns = (row.term.covariate for row in level.rows)
    return np.array([1 if k is None else model.dataset.designs["W"].units[k] for k in columns])


def _rescaled(model: Model, *traits: int) -> tuple[int, ...]:
    """Higher-order traits stay standardised."""
    own = (t for t in traits if t < model.structure.trait_count)
    return tuple(own) if model.structure.spec.rescaled else ()
