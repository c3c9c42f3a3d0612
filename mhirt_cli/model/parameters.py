"""The reported parameters: their names in the user's labels, and their values on the user's
scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.model.anchoring.names import LABELS, MEAN, SD, WATCHED
from mhirt_cli.model.build import Model
from mhirt_cli.model.facts import Role
from mhirt_cli.model.quantities import Quantity, labelled_cells, moved, trait_of_rows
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
    role: Role | None = None
    traits: tuple[int, ...] = ()
    """How it follows a change of scale, and of which first-order traits, one after the other."""
    linked: bool = False
    """Whether the variable is on the standardised scale, and the results on another."""

    @property
    def name(self) -> str:
        return indexed(self.family, self.labels)

    def read(self, traces: Values) -> Parameter:
        draws = np.moveaxis(traces[self.variable], (0, 1), (-2, -1))[self.cell] / self.unit
        for trait in self.traits if self.linked else ():
            draws = moved(self.role, draws, *(traces[name][..., trait].T for name in (MEAN, SD)))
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
                    yield following(slot, model, quantity)


def following(slot: Slot, model: Model, quantity: Quantity) -> Slot:
    """Fixed items keep the others on the scale of the results."""
    traits = trait_of_rows(quantity, slot.cell[0] + 1)[-1:].tolist() if quantity.by_trait else []
    linked = model.structure.spec.rescaled and not model.anchors
    return replace(slot, role=quantity.role, traits=tuple(traits), linked=linked)


def _of_link(model: Model) -> Iterator[Slot]:
    traits, chosen = model.dataset.traits, model.structure.spec.identification
    computed = {MEAN: chosen.origin == "items", SD: chosen.unit == "first_slope"}
    for variable, label in LABELS.items():
        if model.has_link(variable) and (variable in model.program.unknowns or computed[variable]):
            for v, trait in enumerate(traits):
                slot = Slot(label, (trait,), variable, (v,), "structure", computed[variable])
                yield replace(slot, role="distance" if variable == SD else "location", traits=(v,))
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
            yield _in_units(replace(slot, unit=design.units[k]), model, t)
    for level in structure.levels:
        yield from _of_level(model, level)


def _of_level(model: Model, level: Level) -> Iterator[Slot]:
    units, factor = row_units(model, level), level.covariance == "factor"

    def slot(family: str, variable: str, *rows: int) -> Slot:
        shifted = (level.rows[q].trait for q in rows if level.rows[q].term.parent is None)
        plain = Slot(
            family,
            (level.name, *(level.labels[q] for q in rows)),
            variable + level.suffix,
            rows,
            "structure",
            derived=factor and family == "cov",
            unit=float(units[list(rows)].prod()),
        )
        return _in_units(plain, model, *shifted)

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


def _in_units(slot: Slot, model: Model, *traits: int) -> Slot:
    """Higher-order traits stay standardised."""
    own = tuple(t for t in traits if t < model.structure.trait_count)
    role: Role | None = "distance" if own else None
    return replace(slot, role=role, traits=own, linked=model.structure.spec.rescaled)
