"""The `traits:` section."""

import re
from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter
from typing import Self

from pydantic import Field, model_validator

from mhirt_cli.errors import suggestion
from mhirt_cli.spec.fields import Section, Selection, Text, Texts

_HIGHEST_DEGREE = 3


class Trait(Section):
    items: Selection | None = None
    """Names, patterns and first..last ranges; or values to match in the item table."""
    governs: Texts = Field(default_factory=list)
    """The traits under this higher-order one."""
    predictors: Texts = Field(default_factory=list)
    """Traits that predict this one, or their products, such as maths^2 and maths*verbal."""
    anchor: Text | None = None
    """The governed trait whose loading is held positive, or the item that marks the high end."""

    @model_validator(mode="after")
    def _measured_or_governing(self) -> Self:
        if (self.items is None) == (not self.governs):
            raise ValueError("give either `items` or `governs`.")
        if len(set(self.governs)) < len(self.governs):
            raise ValueError("`governs` lists a trait twice.")
        if len(self.governs) == 1:
            raise ValueError(
                "a trait that governs only one other cannot be told apart from it. "
                "List two or more traits under `governs`, or remove this one."
            )
        if self.governs and self.anchor and self.anchor not in self.governs:
            raise ValueError(f"the anchor '{self.anchor}' must be listed under `governs`.")
        return self


def factors(predictor: str, traits: Collection[str]) -> tuple[str, ...]:
    """The traits that a predictor multiplies, in the order of the spec."""
    if predictor in traits:
        return (predictor,)
    found = []
    for part in map(str.strip, predictor.split("*")):
        power = re.fullmatch(r"(.+?) *\^ *([1-9])", part)
        name, degree = (power[1], int(power[2])) if power else (part, 1)
        if name not in traits:
            advice = suggestion(name, traits, "A column of the data goes under `covariates`.")
            raise ValueError(f"the predictor '{name}' is not a trait. {advice}")
        found += [name] * degree
    if len(found) > _HIGHEST_DEGREE:
        raise ValueError(f"{predictor} has {len(found)} factors; the limit is {_HIGHEST_DEGREE}.")
    return tuple(sorted(found, key=list(traits).index))


def require_sound_paths(traits: dict[str, Trait]) -> dict[str, Trait]:
    sources = {name: [factors(p, traits) for p in own.predictors] for name, own in traits.items()}
    for parent, trait in traits.items():
        for child in trait.governs:
            if child not in traits:
                raise ValueError(
                    f"{parent} governs '{child}', which is not a trait. "
                    + suggestion(child, (name for name in traits if name != parent))
                )
            sources[child].append((parent,))
    for name, own in sources.items():
        if twice := [source for source in own if own.count(source) > 1]:
            raise ValueError(f"{'*'.join(twice[0])} acts on {name} twice. Keep one.")
    try:
        TopologicalSorter({name: sum(own, ()) for name, own in sources.items()}).prepare()
    except CycleError as error:
        circle = " -> ".join(error.args[1])
        raise ValueError(f"the traits act on each other in a circle: {circle}.") from None
    return traits
