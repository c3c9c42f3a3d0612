"""Putting the spec's priors in place of a template's own."""

from collections.abc import Container, Mapping
from dataclasses import replace

import numpy as np

from mhirt_cli.bugs.distributions import CONTINUOUS
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import (
    Assignment,
    Call,
    Draw,
    Expression,
    Number,
    Relation,
    Statements,
    replace_relations,
)
from mhirt_cli.errors import InputError
from mhirt_cli.model.blocks import Block, split_name
from mhirt_cli.model.facts import Fact
from mhirt_cli.model.pairs import find_pairs
from mhirt_cli.spec.priors import ItemPrior


def with_paper_priors(statements: Statements, facts: list[Fact]) -> Statements:
    stated = (Source(f"{f.name} {f.detail}", (f.place,)) for f in facts if f.kind == "paper")
    paper = {draw.target.name: draw for s in stated for draw in parse(s) if isinstance(draw, Draw)}

    def restated(relation: Relation) -> list[Relation]:
        prior = paper.get(relation.target.name.removesuffix("_raw"))
        if prior and isinstance(relation, Draw):
            return [replace(prior, target=relation.target, comments=relation.comments)]
        return [relation]

    return replace_relations(statements, restated)


def prior_labels(
    statements: Statements, blocks: list[Block], skip: Container[str], named: Container[str]
) -> dict[str, str]:
    """The name under `priors:` of each random variable. `named` are those that the spec uses."""
    pairs = find_pairs(statements, blocks, skip)
    for pair in pairs:
        label = split_name(pair.reported, blocks)[0]
        if pair.derivation and not pair.same_scale and label in named:
            problem = (
                f"priors.{label} cannot apply, because {label} is computed here. Give a prior to "
                "what it is computed from"
            )
            raise InputError(about(pair.derivation, problem))
    return {pair.random: pair.prior_label(blocks) for pair in pairs}


def with_priors(
    statements: Statements, priors: Mapping[str, ItemPrior], labels: Mapping[str, str]
) -> Statements:
    """`labels` gives the name that `priors` uses for each random variable."""

    def restated(relation: Relation) -> list[Relation]:
        label = labels.get(relation.target.name, "")
        if isinstance(relation, Draw) and label in priors:
            return _under(priors[label], relation, label)
        return [relation]

    return replace_relations(statements, restated)


def support(draw: Draw) -> tuple[float, float]:
    """The range of values that a prior allows, as far as its text shows."""
    law, lower, upper = draw.distribution, -np.inf, np.inf
    numbers = [part.value if isinstance(part, Number) else None for part in law.arguments]
    if law.function == "dunif" and len(numbers) == 2:
        lower, upper = (x if n is None else n for n, x in zip(numbers, (lower, upper), strict=True))
    elif family := CONTINUOUS.get(law.function):
        lower, upper = family(*[1.0] * family.__code__.co_argcount).support()
    return (
        max(lower, draw.lower.value) if isinstance(draw.lower, Number) else lower,
        min(upper, draw.upper.value) if isinstance(draw.upper, Number) else upper,
    )


def distribution(prior: ItemPrior) -> Call:
    """For logit_normal, that of the logit."""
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
    # Rounded as the printer would, so that a model that is read back compares equal.
    return Call(name, tuple(Number(float(show(Number(number)))) for number in numbers))


def _under(prior: ItemPrior, draw: Draw, label: str) -> list[Relation]:
    if draw.distribution.function not in CONTINUOUS:
        raise InputError(
            f"priors.{label}: its prior, {draw.distribution.function}, can be changed only where "
            f"it stands: {draw.place}."
        )
    lower, upper = support(draw)
    # A bound that is a formula, such as an anchor's, is a part of the model.
    below, above = (None if isinstance(b, Number) else b for b in (draw.lower, draw.upper))
    law = replace(draw, distribution=distribution(prior), lower=below, upper=above)
    if prior.normal:
        return [replace(law, lower=below or _bound(lower), upper=above or _bound(upper))]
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
    below, above = (bound and Call("logit", (bound,)) for bound in (below, above))
    return [
        replace(law, target=logit, lower=below, upper=above),
        Assignment(draw.target, logit, "logit", place=draw.place),
    ]


def _bound(value: float) -> Expression | None:
    return Number(float(value)) if np.isfinite(value) else None
