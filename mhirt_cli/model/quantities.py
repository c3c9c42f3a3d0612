"""The variables that a model has beyond the built-in structure, found in its text."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.syntax import Statements, definitions
from mhirt_cli.errors import InputError, suggestion
from mhirt_cli.model.axes import LATENT_KINDS, Axes, Axis
from mhirt_cli.model.blocks import Block, split_name
from mhirt_cli.model.facts import ROLES, Fact, Role
from mhirt_cli.model.pairs import find_pairs


@dataclass(frozen=True, eq=False)
class Quantity:
    label: str
    """Its name in the template, under `priors:` and in the tables."""
    variable: str
    """The BUGS variable that is reported."""
    random: str | None
    """The one that has the prior: the same, NAME_raw, or none if it is only reported."""
    axes: tuple[Axis, ...]
    role: Role | None
    start: float | None
    signed: bool

    @property
    def level(self) -> str:
        """The kind of its latent axis if it has one, or else of its first."""
        kinds = [axis.kind for axis in self.axes]
        return next((kind for kind in (*LATENT_KINDS, *kinds) if kind in kinds), "model")

    @property
    def latent(self) -> bool:
        """Whether it belongs to persons, clusters or responses, and is not a parameter."""
        return self.level in LATENT_KINDS

    @property
    def by_trait(self) -> bool:
        """Whether each of its rows belongs to one trait."""
        return self.level in ("item", "trait") and len(self.axes) <= 2

    @property
    def block(self) -> Block | None:
        return self.axes[0].block if self.axes else None

    def moved(self, value: Floats, origin: Floats, unit: Floats) -> Floats:
        return moved(self.role, value, origin, unit)


def moved(role: Role | None, value: Floats, origin: Floats, unit: Floats) -> Floats:
    """As its role has it follow a trait that becomes origin + unit * trait, row by row."""
    if role == "scale":
        return (value.T / unit).T
    if role in ("location", "distance"):
        return (value.T * unit + origin * (role == "location")).T
    return value


def trait_of_rows(quantity: Quantity, rows: int) -> Ints:
    if quantity.block:
        return np.array([item.trait for item in quantity.block.items])[:rows]
    return np.arange(rows)


def find_quantities(
    statements: Statements,
    facts: list[Fact],
    program: Program,
    axes: Axes,
    blocks: list[Block],
    structure: set[str],
) -> list[Quantity]:
    """The unknowns and the variables under `#: report:`, in the order of the text."""
    defined = definitions(statements)
    pairs = find_pairs(statements, blocks, {*structure, *program.observed})
    randoms: dict[str, str | None] = {
        p.reported: p.random for p in pairs if p.random in program.shapes
    }
    for fact in facts:
        _require_subject(fact, randoms, program)
        if fact.kind == "report":
            randoms.setdefault(fact.name, None)

    roles = {fact.name: role for role in ROLES for fact in facts if fact.kind == role}
    starts = {fact.name: float(fact.detail[1:]) for fact in facts if fact.kind == "start"}
    signed = {fact.name for fact in facts if fact.kind == "signed"}
    quantities = []
    for name, random in randoms.items():
        shape = program.shapes[name]
        twin = random if random and program.shapes[random] == shape else name
        found = axes.of_variable([*defined[name], *defined[twin]], shape)
        label = split_name(name, blocks)[0]
        start = starts.get(random or "", starts.get(name) if random == name else None)
        role = roles.get(name, roles.get(twin)) if twin == random else None
        if role == "scale" and random != name:
            # Its raw value is then a logarithm or the like, and does not scale.
            role = None
        quantities.append(Quantity(label, name, random, found, role, start, name in signed))
    # Two item models may each have, say, a mean difficulty. They then keep their suffixes.
    uses = Counter(q.label for q in quantities if q.level != "item")
    return [
        replace(q, label=q.variable) if q.level != "item" and uses[q.label] > 1 else q
        for q in quantities
    ]


def labelled_cells(
    quantity: Quantity, program: Program, axes: Axes
) -> dict[tuple[int, ...], tuple[str, ...]]:
    cells = map(tuple, np.argwhere(program.defined_cells(quantity.variable)).tolist())
    labelled = ((cell, axes.labels(quantity.axes, cell)) for cell in cells)
    return {cell: labels for cell, labels in labelled if labels is not None}


def _require_subject(fact: Fact, randoms: dict[str, str | None], program: Program) -> None:
    if fact.kind == "report":
        known = [name for name in program.shapes if name not in program.observed]
    elif fact.kind in (*ROLES, "signed", "start"):
        known = [name for pair in randoms.items() if pair[1] for name in filter(None, pair)]
    else:
        return
    if fact.name not in known:
        raise InputError(
            f"{fact.place}: `#: {fact.kind}` names {fact.name}, which is not a parameter of the "
            f"model. {suggestion(fact.name, known, 'Correct or remove this line.')}"
        )
