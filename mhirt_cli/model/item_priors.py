"""Putting the spec's priors in place of an item template's own."""

from dataclasses import replace

import numpy as np

from mhirt_cli.bugs.distributions import CONTINUOUS
from mhirt_cli.bugs.printer import show
from mhirt_cli.bugs.syntax import (
    Assignment,
    Call,
    Draw,
    Expression,
    Number,
    Relation,
    replace_relations,
)
from mhirt_cli.errors import InputError
from mhirt_cli.model.item_template import ItemTemplate
from mhirt_cli.spec.priors import ItemPrior, Priors


def with_priors(template: ItemTemplate, priors: Priors) -> ItemTemplate:
    labels = {parameter.random: parameter.label for parameter in template.parameters}
    paper = template.paper_priors if priors.paper else {}

    def restated(relation: Relation) -> list[Relation]:
        label = labels.get(relation.target.name)
        if isinstance(relation, Draw) and label in priors.of_items:
            return _under(priors.of_items[label], relation, label)
        if isinstance(relation, Draw) and label in paper:
            return [replace(paper[label], target=relation.target, comments=relation.comments)]
        return [relation]

    return ItemTemplate(replace_relations(template.statements, restated))


def support(draw: Draw) -> tuple[float, float]:
    """The range of values that a prior allows, as far as its text shows."""
    law, lower, upper = draw.distribution, -np.inf, np.inf
    numbers = [argument.value for argument in law.arguments if isinstance(argument, Number)]
    if law.function in CONTINUOUS and len(numbers) == len(law.arguments):
        lower, upper = CONTINUOUS[law.function](*numbers).support()
    return (
        max(lower, draw.lower.value) if isinstance(draw.lower, Number) else lower,
        min(upper, draw.upper.value) if isinstance(draw.upper, Number) else upper,
    )


def _under(prior: ItemPrior, draw: Draw, label: str) -> list[Relation]:
    lower, upper = support(draw)
    law = replace(draw, distribution=_distribution(prior), lower=None, upper=None)
    if prior.normal:
        return [replace(law, lower=_bound(lower), upper=_bound(upper))]
    low, high = (0, 1) if prior.logit_normal else support(law)
    if low < lower or high > upper:
        raise InputError(
            f"priors.{label}: this prior runs from {low:g} to {high:g}, but {show(draw.target)} "
            f"must lie between {lower:g} and {upper:g}. Choose one that stays inside."
        )
    if not prior.logit_normal:
        return [law]
    if draw.target.name != label:
        raise InputError(f"priors.{label}: logit_normal is for probabilities. Choose another.")
    logit = replace(draw.target, name=f"{label}_raw")
    return [replace(law, target=logit), Assignment(draw.target, logit, "logit")]


def _distribution(prior: ItemPrior) -> Call:
    if normal := prior.normal or prior.logit_normal:
        name, numbers = "dnorm", (normal.mean, normal.precision)
    elif prior.lognormal:
        name, numbers = "dlnorm", (prior.lognormal.mean, prior.lognormal.precision)
    elif prior.beta:
        name, numbers = "dbeta", (prior.beta.a, prior.beta.b)
    elif prior.gamma:
        name, numbers = "dgamma", (prior.gamma.shape, prior.gamma.rate)
    else:
        assert prior.uniform
        name, numbers = "dunif", (prior.uniform.lower, prior.uniform.upper)
    return Call(name, tuple(map(Number, numbers)))


def _bound(value: float) -> Expression | None:
    return Number(float(value)) if np.isfinite(value) else None
