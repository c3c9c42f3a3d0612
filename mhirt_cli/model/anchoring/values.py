"""One item's row of the table as values of its model's parameters, in mhirt's own convention."""

from dataclasses import replace
from itertools import pairwise

from mhirt_cli.bugs.syntax import Variable
from mhirt_cli.data.items import Item
from mhirt_cli.errors import InputError, listing
from mhirt_cli.model.anchoring.fixable import Fixable, built_in_parameters
from mhirt_cli.model.anchoring.table import Entry, Row

LOGISTIC_TO_NORMAL = 1.7
_CENTRE = "difficulty"
"""The column from which the timss convention takes an item's steps."""


def item_values(
    item: Item, row: Row, parameters: list[Fixable], convention: str
) -> dict[Fixable, list[Entry]]:
    by_label = {parameter.label: parameter for parameter in parameters}
    if convention == "timss":
        row = _steps_from_deviations(item, row, by_label)
    values = {}
    for label, entries in row.items():
        if parameter := by_label.get(label):
            _require_possible(parameter, entries)
            values[parameter] = entries if convention == "plain" else _times_d(parameter, entries)
        elif entry := next((e for e in entries if e.value or _has_role(label)), None):
            steps = label == _CENTRE and any(p.stepped and p.label in row for p in parameters)
            advice = (
                "If its steps are deviations from this, as in TIMSS, set `convention: timss`"
                if steps
                else "Change its `item_model`, or say what each column is under `fixed.columns`"
            )
            raise InputError(
                f"{entry.cited}, but '{item.name}' has the model {item.model}, with no {label} "
                f"to fix (it has {listing(by_label) or 'none'}). {advice}."
            )
    _require_above_one_another(values)
    return values


def _has_role(label: str) -> bool:
    """Without one, as for guessing, a 0 is how a table says that an item has no such thing."""
    return any(p.role for p in built_in_parameters() if p.label == label)


def _steps_from_deviations(item: Item, row: Row, parameters: dict[str, Fixable]) -> Row:
    steps = [label for label, p in parameters.items() if p.stepped and p.role == "location"]
    if _CENTRE in row.keys() - parameters.keys():
        # A one-point item is listed without deviations.
        row = {label: [replace(row[_CENTRE][0], value=0)] for label in steps} | row
    for label in [label for label, p in parameters.items() if p.stepped and label in row]:
        if label not in steps or _CENTRE in parameters:
            raise InputError(
                f"{row[label][0].cited}, but `convention: timss` has no rule for the {label} of "
                f"{item.model}. Convert the values yourself."
            )
        if _CENTRE not in row:
            raise InputError(
                f"{row[label][0].cited}, which `convention: timss` takes from the item's "
                f"{_CENTRE}, but it has none. For steps as they stand, set `convention: 1.7`."
            )
        taken = [replace(d, value=row[_CENTRE][0].value - d.value) for d in row[label]]
        row = {name: own for name, own in row.items() if name != _CENTRE} | {label: taken}
    return row


def _times_d(parameter: Fixable, entries: list[Entry]) -> list[Entry]:
    if parameter.role == "scale":
        return [replace(entry, value=LOGISTIC_TO_NORMAL * entry.value) for entry in entries]
    lower, upper = parameter.bounds
    if parameter.role in ("location", "distance") or 0 <= lower < upper <= 1:
        return entries
    raise InputError(
        f"{entries[0].cited}, but mhirt cannot tell whether the constant 1.7 applies to "
        f"{parameter.label}. Convert the values yourself, and remove `fixed.convention`."
    )


def _require_possible(parameter: Fixable, entries: list[Entry]) -> None:
    label, (lower, upper) = parameter.label, parameter.bounds
    if len(entries) > 1 and not parameter.stepped:
        raise InputError(f"{entries[1].cited}, but this item has only one {label}.")
    for entry in entries:
        flat = parameter.role == "scale" and entry.value == lower
        if flat or not lower <= entry.value <= upper:
            raise InputError(f"{entry.cited}, but {label} lies between {lower:g} and {upper:g}.")
    for below, above in pairwise(entries) if parameter.ordered else ():
        if above.value <= below.value:
            raise InputError(
                f"{above.cited}, which makes a {label} of {above.value:g} follow one of "
                f"{below.value:g}. In this item's model they must rise."
            )


def _require_above_one_another(values: dict[Fixable, list[Entry]]) -> None:
    """A prior may be bounded by another parameter, as a ceiling is by guessing."""
    single = {p.variable: (p, entries[0]) for p, entries in values.items() if not p.stepped}
    for parameter, entry in single.values():
        bounds = (parameter.prior.lower, parameter.prior.upper) if parameter.prior else ()
        for sign, bound in zip((1, -1), bounds, strict=False):
            if isinstance(bound, Variable) and bound.name in single:
                other, limit = single[bound.name]
                if sign * (entry.value - limit.value) <= 0:
                    raise InputError(
                        f"{entry.cited}, but {parameter.label} must be "
                        f"{'above' if sign > 0 else 'below'} the {other.label} of {limit.value:g}."
                    )
