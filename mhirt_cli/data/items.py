"""The items that a spec selects, each with its trait, model, categories and scores."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.data.booklets import with_blanks_scored
from mhirt_cli.data.layout import Layout
from mhirt_cli.data.scoring import WRONG, ItemCodes, Rules, read_codes
from mhirt_cli.data.selection import ItemFinder
from mhirt_cli.data.strays import require_no_stray_codes, require_no_stray_options
from mhirt_cli.errors import InputError, each, listing
from mhirt_cli.spec.data import Data
from mhirt_cli.spec.fields import MAX_CATEGORIES
from mhirt_cli.spec.schema import Spec

MAX_ITEMS = 10_000


@dataclass(frozen=True)
class Item:
    source: ItemCodes
    trait: int
    model: str
    scale: range
    """The user's codes, lowest first; or the places of their words."""
    reverse: bool

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def declared(self) -> bool:
        """Whether the spec or an answer key fixes the scale, rather than the codes in use."""
        return self.source.rules.declared is not None

    @property
    def categories(self) -> range | tuple[str, ...]:
        """As the user writes them, lowest first."""
        return self.source.rules.words or self.scale

    @property
    def codes(self) -> range | tuple[str, ...]:
        """The user's code for each score from 0 up."""
        return self.categories[::-1] if self.reverse else self.categories

    @cached_property
    def cell_scores(self) -> Floats:
        """The score of each of its source's cells; NaN for those that are no response."""
        return self.source.scores(self.scale, self.reverse)

    @property
    def scores(self) -> Floats:
        """One for each of its rows in the data."""
        return self.cell_scores[self.source.positions]

    @cached_property
    def score_counts(self) -> Ints:
        return (self.cell_scores == np.arange(len(self.scale))[:, None]) @ self.source.counts

    @cached_property
    def mean(self) -> float:
        return float(np.average(np.arange(len(self.scale)), weights=self.score_counts))

    @cached_property
    def sd(self) -> float:
        squares = (np.arange(len(self.scale)) - self.mean) ** 2
        return float(np.sqrt(np.average(squares, weights=self.score_counts)))


def item_rules(data: Data, finder: ItemFinder, keys: dict[str, str]) -> dict[str, Rules]:
    """For everything that could be an item."""
    groups = finder.apply(data.scoring, finder.names, "data.scoring")
    declared = finder.apply(data.categories, finder.names, "data.categories")
    scales = {name: rule.codes for name, rule in declared.items()}
    return {n: Rules(data, groups.get(n), keys.get(n), scales.get(n)) for n in finder.names}


def read_items(spec: Spec, layout: Layout, finder: ItemFinder, traits: list[str]) -> list[Item]:
    data, trait_of = spec.data, _selected(spec, finder, traits)
    names = list(trait_of)
    models = finder.apply(spec.item_model, names, "item_model")
    if uncovered := [name for name in names if name not in models]:
        raise InputError(
            f"item_model: no rule covers {listing(uncovered)}. Add one; a rule without `items` "
            "covers all the rest."
        )
    keys = finder.answer_keys()
    unkeyed = [name for name in names if name not in keys]
    rules = item_rules(data, finder, starred_keys(data, layout, unkeyed) | keys)
    reverse = set(finder.select(data.reverse, "data.reverse") if data.reverse else [])

    def read(name: str) -> ItemCodes:
        key = f"traits.{traits[trait_of[name]]}.items"
        codes = read_codes(name, layout.answers(name, key), rules[name], key)
        codes.require_key_chosen()
        return codes

    sources = each(read, names)
    _require_informative(sources)
    groups = {t: [s for s in sources if trait_of[s.name] == v] for v, t in enumerate(traits)}
    each(lambda pair: _require_sound(layout, *pair), groups.items())
    items = [
        Item(s, trait_of[s.name], models[s.name].model, _scale(s), s.name in reverse)
        for s in with_blanks_scored(sources, layout, finder, rules, data.booklets)
    ]
    from_zero = {item.trait for item in items if item.scale[0] == 0}
    each(lambda item: _require_known_lowest(item, item.trait in from_zero), items)
    return items


def starred_keys(data: Data, layout: Layout, names: list[str]) -> dict[str, str]:
    """IEA's files mark the right option with a * in its value label."""
    keys = {}
    for name in names if data.starred_keys and not layout.long else ():
        starred = {value for value, label in layout.table.labels(name) if label.endswith("*")}
        if len(starred) > 1:
            raise InputError(
                f"The value labels of '{name}' star {listing(sorted(starred))}, so its key is "
                "unclear. Give it in `data.item_table`, or set `data.starred_keys: false`."
            )
        if starred:
            keys[name] = starred.pop()
    return keys


def _selected(spec: Spec, finder: ItemFinder, traits: list[str]) -> dict[str, int]:
    data = spec.data
    excluded = set(finder.select(data.exclude, "data.exclude") if data.exclude else [])
    groups = [finder.select(spec.traits[t].items or [], f"traits.{t}.items") for t in traits]
    pairs = [(name, v) for v, group in enumerate(groups) for name in group if name not in excluded]
    if twice := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
        raise InputError(f"traits: {listing(twice)} listed more than once. An item has one trait.")
    if len(pairs) > MAX_ITEMS:
        raise InputError(f"traits: {len(pairs):,} items are selected; the limit is {MAX_ITEMS:,}.")
    others = [*data.id, *spec.covariates, *([data.booklets.id] if data.booklets else [])]
    for level in spec.clusters.values():
        others += [*level.id, *level.covariates]
    taken = set() if data.long else set(map(finder.spelling, others))
    if both := [name for name, _ in pairs if name in taken]:
        raise InputError(
            f"traits: {listing(both)} selected as an item, but also an id or a covariate. "
            "Narrow the selection."
        )
    return dict(pairs)


def _require_informative(sources: list[ItemCodes]) -> None:
    empty = [source.name for source in sources if not source.responses]
    constant = [s.name for s in sources if s.responses and len(s.used) < 2 and not s.rules.declared]
    problems = [f"Nobody answered {listing(empty)}."] * bool(empty)
    if constant:
        problems.append(
            f"Everyone who answered {listing(constant)} has the same code, so the categories are "
            "unknown unless they are declared under `data.categories`."
        )
    if problems:
        advice = f"To leave these out, add `exclude: [{', '.join(empty + constant)}]` under `data`."
        raise InputError(" ".join([*problems, advice]))


def _require_sound(layout: Layout, trait: str, sources: list[ItemCodes]) -> None:
    repeated = sources and np.bincount(layout.person[sources[0].answers.rows]).max() > 1
    if len(sources) < 2 and not repeated:
        count = f"one item, '{sources[0].name}'," if sources else "no items"
        raise InputError(f"traits.{trait}.items: {count} cannot measure a trait. Add more.")
    require_no_stray_codes([source for source in sources if not source.rules.declared])
    keyed = [source for source in sources if source.rules.key is not None]
    require_no_stray_options([source for source in keyed if not source.rules.setting("options")])


def _require_known_lowest(item: Item, others_from_zero: bool) -> None:
    """A wrong answer must not pass for partial credit because nothing else scores 0."""
    source, low, high = item.source, item.scale[0], item.scale[-1]
    wrong = (source.meanings == WRONG) & (source.counts > 0)
    recoded = any(source.rules.stated(cell) == low for cell in source.cells)
    unsure = low > 0 and not (item.declared or item.reverse) and (recoded or others_from_zero)
    if unsure and wrong.any():
        raise InputError(
            f"{source.cite(wrong)}, which gets the lowest score, and that could be 0 or {low}. "
            f"Declare the item's `data.categories`, as 0..{high} or as {low}..{high}."
        )


def _scale(source: ItemCodes) -> range:
    scale = source.rules.declared or range(min(source.used), max(source.used) + 1)
    if len(scale) > MAX_CATEGORIES:
        raise InputError(
            f"The item '{source.name}' has {len(scale)} categories; the limit is {MAX_CATEGORIES}. "
            "Leave it out, or merge some under `data.recode`."
        )
    return scale
