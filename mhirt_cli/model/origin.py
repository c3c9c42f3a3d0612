"""The mean of the locations' prior, which item templates read as mean_location[v].

The model has no grand intercept. Held at 0, this mean would let the priors of many hard or easy
items pull every cluster's effect one way, and their variance would count that shift.
"""

from dataclasses import replace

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
from mhirt_cli.spec.schema import Spec

MEAN_LOCATION = "mean_location"


def is_free(spec: Spec) -> bool:
    """Fixed items bring a mean of their own."""
    clustered = any(level.covariance != "none" for level in spec.clusters.values())
    return clustered and not (spec.priors.paper or spec.fixed)


def at_zero(statements: Statements) -> Statements:
    def restated(relation: Relation) -> list[Relation]:
        if isinstance(relation, Assignment):
            return [replace(relation, value=_zeroed(relation.value))]
        arguments = tuple(map(_zeroed, relation.distribution.arguments))
        return [replace(relation, distribution=replace(relation.distribution, arguments=arguments))]

    return replace_relations(statements, restated)


def _zeroed(expression: Expression) -> Expression:
    if isinstance(expression, Variable) and expression.name == MEAN_LOCATION:
        return Number(0)
    if not isinstance(expression, Call):
        return expression
    arguments = tuple(map(_zeroed, expression.arguments))
    if expression.function == "*" and Number(0) in {*arguments} - {*expression.arguments}:
        return Number(0)
    return replace(expression, arguments=arguments)
