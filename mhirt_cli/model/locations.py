"""The mean and SD of the locations' prior, which item templates read for each trait.

Every location has a say in the trait's origin and unit. Under a fixed prior, many of them together
pull both: slopes come out too flat, and the clusters' variance counts a shift that all share.
"""

from dataclasses import replace

import numpy as np

from mhirt_cli.bugs.functions import FUNCTIONS
from mhirt_cli.bugs.syntax import (
    Assignment,
    Call,
    Expression,
    Number,
    Relation,
    Statements,
    Variable,
    replace_relations,
)

LOCATION_PRIOR = {"mean_location": 0, "sd_location": 2}
"""With their values where they are not estimated."""


def held(statements: Statements) -> Statements:
    def restated(relation: Relation) -> list[Relation]:
        if isinstance(relation, Assignment):
            return [replace(relation, value=_held(relation.value))]
        return [replace(relation, distribution=held_law(relation.distribution))]

    return replace_relations(statements, restated)


def held_law(law: Call) -> Call:
    return replace(law, arguments=tuple(map(_held, law.arguments)))


def _held(expression: Expression) -> Expression:
    if isinstance(expression, Variable) and expression.name in LOCATION_PRIOR:
        return Number(LOCATION_PRIOR[expression.name])
    if not isinstance(expression, Call):
        return expression
    arguments = tuple(map(_held, expression.arguments))
    changed = [new for new, old in zip(arguments, expression.arguments, strict=True) if new != old]
    if expression.function == "*" and Number(0) in changed:
        return Number(0)
    numbers = [np.array(part.value) for part in arguments if isinstance(part, Number)]
    if changed and expression.function in ("*", "/", "^") and len(numbers) == len(arguments):
        return Number(float(FUNCTIONS[expression.function](*numbers)))
    return replace(expression, arguments=arguments)
