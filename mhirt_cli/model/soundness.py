"""Mistakes that JAGS would run without complaint, and that would give wrong numbers."""

from mhirt_cli.bugs.graph import upstream
from mhirt_cli.bugs.printer import show
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Expression, Loops, Variable, definitions, relations, right_side
from mhirt_cli.errors import InputError
from mhirt_cli.model.blocks import split_name
from mhirt_cli.model.build import Model
from mhirt_cli.model.facts import read_facts

_UNITS = ("response", "person", "item", "trait", "cluster")
_DATA_ROWS = {
    **dict.fromkeys(["y", "item", "person"], "response"),
    **dict.fromkeys(["K", "trait", "anchored", "invariant"], "item"),
    **dict.fromkeys(["cluster", "W", "X", "D"], "person"),
    "Z": "cluster",
    "K_trait": "trait",
}


def require_matching_indices(model: Model) -> None:
    """A vector by response that is read by person gives everyone somebody else's value."""
    statements, shapes, data = (
        model.evaluator.statements,
        model.program.shapes,
        model.evaluator.data,
    )
    kinds = {
        name: [axis.kind for axis in model.axes.of_variable(found, shapes[name])]
        for name, found in definitions(statements).items()
        if name in shapes
    }
    rows = _DATA_ROWS | {column.label: column.level for column in model.columns}
    kinds |= {n: [kind] for n in data if (kind := rows.get(split_name(n, model.blocks)[0]))}

    def kind_of(index: Expression | None, loops: Loops) -> str | None:
        if isinstance(index, Variable) and index.name in data:
            return split_name(index.name, model.blocks)[0]
        return axis.kind if (axis := model.axes.of_index(index, loops)) else None

    for relation, loops in relations(statements):
        for part in (part for part in right_side(relation) if isinstance(part, Variable)):
            for wanted, index in zip(kinds.get(part.name, ()), part.indices, strict=False):
                found = kind_of(index, loops)
                if wanted in _UNITS and found in _UNITS and found != wanted:
                    usual = " Write theta[r]." if part.name.split("_")[0] == "theta" else ""
                    problem = f"{part.name} goes by {wanted}, but {show(index)} counts {found}s."
                    raise InputError(about(relation, problem + usual))


def require_informed(model: Model) -> None:
    """What no data bear on would be reported from its prior, and look like an estimate."""
    program, defined = model.program, definitions(model.evaluator.statements)
    informed = upstream(program.parents, program.observed)
    if "theta1" not in informed:
        relation = defined.get("theta", defined[model.evaluator.outcomes[0]])[0][0]
        raise InputError(
            about(relation, "no response depends on the traits. mhirt supplies theta[r]")
        )
    table, items = model.dataset.layout.table, model.dataset.item_table
    columns = {*table.columns, *(items.columns if items else ())}
    wanted = {fact.name for fact in read_facts(model.evaluator.source) if fact.kind == "report"}
    idle = [q for q in model.quantities if q.random and q.random not in informed]
    for quantity in sorted(idle, key=lambda quantity: quantity.label not in columns):
        relation, label = defined[quantity.random or ""][0][0], quantity.label
        if label in columns and quantity.level in ("item", "person", "response"):
            declaration = f"`#: {quantity.level} column: {label} (number)`"
            raise InputError(about(relation, f"to read {label} from your data, add {declaration}"))
        if quantity.level != "response" and quantity.variable not in wanted:
            problem = (
                f"no data depend on {label}, so its estimate would be its prior. Use it in a "
                "formula (a prior in the spec may have replaced the one that did), or remove it. "
                f"If it is a prediction, add `#: report: {label}`"
            )
            raise InputError(about(relation, problem))
