"""Items grouped by item model. Each group is a block of BUGS with its own data."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mhirt_cli.arrays import Ints, Values
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show
from mhirt_cli.bugs.syntax import (
    Loop,
    Relation,
    Statements,
    Variable,
    names_used,
    rename,
    replace_relations,
)
from mhirt_cli.data.dataset import Dataset, Item
from mhirt_cli.data.responses import Responses
from mhirt_cli.errors import InputError, listing, suggestion
from mhirt_cli.model.item_priors import with_priors
from mhirt_cli.model.item_template import ItemParameter, ItemTemplate
from mhirt_cli.model.templates import item_models, render
from mhirt_cli.spec.priors import Priors


@dataclass(frozen=True)
class Block:
    model: str
    template: ItemTemplate
    items: list[Item]
    first_item: int
    """How many items the earlier blocks hold."""
    suffix: str
    """Keeps this block's variables apart from those of other blocks."""
    shared: frozenset[str]
    """Parameters of a trait that this block has in common with another."""

    def name(self, variable: str) -> str:
        """The name in the whole model of one of the template's variables."""
        if variable in self.shared:
            return f"{variable}_shared"
        return variable if variable in ("V", "theta1") else variable + self.suffix

    @cached_property
    def parameters(self) -> list[ItemParameter]:
        return [
            replace(p, variable=self.name(p.variable), random=self.name(p.random))
            for p in self.template.parameters
        ]

    @property
    def traits(self) -> list[int]:
        return sorted({item.trait for item in self.items})

    @property
    def item_range(self) -> slice:
        return slice(self.first_item, self.first_item + len(self.items))

    def rows(self, responses: Responses) -> Ints:
        items = self.item_range
        return np.flatnonzero((responses.item >= items.start) & (responses.item < items.stop))

    def statements(self) -> Statements:
        link = parse(render("structure/responses"))
        names = {name: self.name(name) for name in names_used(self.template.statements + link)}
        own = self.template.placed(names, self.name("traits") if self.suffix else None)
        heading = own[0].comments
        shared = {self.name(name) for name in self.shared}
        own = (replace(own[0], comments=()), *own[1:])
        own = replace_relations(own, lambda r: [] if r.target.name in shared else [r])
        return (replace(own[0], comments=heading), *own[1:], *(rename(s, names) for s in link))

    def data(self, responses: Responses) -> Values:
        rows = self.rows(responses)
        per_trait = np.zeros(responses.shape[1])
        per_trait[[item.trait for item in self.items]] = [len(item.scale) for item in self.items]
        data = {
            "I": len(self.items),
            "R": len(rows),
            "K": responses.categories_of_item[self.item_range],
            "K_trait": per_trait,
            "traits": np.add(self.traits, 1),
            "trait": responses.trait_of_item[self.item_range] + 1,
            "person": responses.person[rows] + 1,
            "item": responses.item[rows] - self.first_item + 1,
            "y": responses.score[rows] + self.template.outcome.lowest,
        }
        return {self.name(name): np.asarray(value, np.float64) for name, value in data.items()}


def make_blocks(dataset: Dataset, priors: Priors) -> list[Block]:
    groups: dict[str, list[Item]] = {}
    for item in dataset.items:
        groups.setdefault(item.model.lower(), []).append(item)
    templates = {model: with_priors(_load(model), priors) for model in groups}
    parameters = [p for template in templates.values() for p in template.parameters]
    known = [parameter.label for parameter in parameters]
    for name in priors.of_items:
        if name not in known:
            choices = [*known, *Priors.model_fields]
            raise InputError(f"priors: the model has no '{name}'. {suggestion(name, choices)}")
    uses = Counter(p.random for p in parameters if p.level == "trait")

    blocks: list[Block] = []
    for model, template in templates.items():
        items = groups[model]
        if template.response.distribution.function == "dbern":
            _require_binary(items, model)
        if "K_trait" in names_used(template.statements):
            items = _on_common_scales(items, model)
        shared = {
            p.random for p in template.parameters if p.level == "trait" and uses[p.random] > 1
        }
        suffix = f"_{model}" if len(groups) > 1 else ""
        first_item = sum(len(block.items) for block in blocks)
        blocks.append(Block(model, template, items, first_item, suffix, frozenset(shared)))
    return blocks


def shared_parameters(blocks: list[Block]) -> tuple[Statements, Values]:
    """One prior for each parameter that several blocks share, and the traits that have it."""
    loops, data = [], {}
    for name in sorted({name for block in blocks for name in block.shared}):
        users = [block for block in blocks if name in block.shared]
        variable = users[0].name(name)
        prior: Relation = users[0].template.draws[name]
        traits = f"traits_{variable}"
        data[traits] = np.unique([trait + 1.0 for block in users for trait in block.traits])
        comment = f"# One {name} per trait, shared by {listing(block.model for block in users)}."
        body = (rename(prior, {name: variable}),)
        counter = show(prior.target.indices[0])
        loops.append(Loop(counter, Variable(traits), body, comments=(comment,)))
    return tuple(loops), data


def _load(model: str) -> ItemTemplate:
    if model not in item_models():
        raise InputError(f"item_model: '{model}' is unknown. {suggestion(model, item_models())}")
    return ItemTemplate(parse(render(f"items/{model}")))


def _require_binary(items: list[Item], model: str) -> None:
    for item in items:
        if len(item.scale) > 2:
            raise InputError(
                f"item_model: {model} is for items with two categories, but '{item.name}' has "
                f"the codes {item.scale[0]}..{item.scale[-1]} "
                f"({item.source.cite(item.source.codes == item.source.used[-1])}). Give it a "
                "model for ordered categories, an answer key in `data.item_table`, or a rule "
                "under `data.missing`, `data.wrong` or `data.recode`."
            )


def _on_common_scales(items: list[Item], model: str) -> list[Item]:
    """Give the items of each trait one scale, since an item may not use all of it."""
    widened = []
    for item in items:
        scales = [other.scale for other in items if other.trait == item.trait]
        common = range(min(s.start for s in scales), max(s.stop for s in scales))
        if item.declared and item.scale != common:
            raise InputError(
                f"item_model: {model} needs one scale for all its items of a trait, but "
                f"'{item.name}' has {item.scale[0]}..{item.scale[-1]} and the others reach "
                f"{common[0]}..{common[-1]}. Give it a model that lets items differ."
            )
        widened.append(replace(item, scale=common))
    return widened
