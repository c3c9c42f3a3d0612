"""A data file with the spec's persons, clusters, covariates and booklets, and dummy answers.

It is read like any other, so the simulated model is exactly the one that a fit would build.
"""

import re

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.bugs.distributions import CONTINUOUS
from mhirt_cli.bugs.syntax import Number
from mhirt_cli.data.items import MAX_ITEMS
from mhirt_cli.data.selection import ItemFinder
from mhirt_cli.data.sheet import Sheet
from mhirt_cli.data.table import Table
from mhirt_cli.errors import InputError, listing
from mhirt_cli.model.priors import distribution
from mhirt_cli.simulate.spelling import Speller
from mhirt_cli.spec.priors import ItemPrior
from mhirt_cli.spec.schema import Spec
from mhirt_cli.spec.simulation import Simulation


def item_finder(spec: Spec, plan: Simulation, item_table: Table | None) -> ItemFinder:
    """The items are those of `simulate.items`, of the item table, or of the traits."""
    entries = plan.items or ItemFinder([], "", item_table).listed
    if not entries:
        selections = (trait.items for trait in spec.traits.values())
        entries = [entry for items in selections if isinstance(items, list) for entry in items]
        if patterns := [entry for entry in entries if re.search(r"[*?\[]", entry)]:
            raise InputError(
                f"simulate.items: '{patterns[0]}' does not say which items exist. List them "
                "here, as in [N01..N20, G01..G20]."
            )
    names = [name for entry in entries for name in _spelt_out(entry)]
    return ItemFinder(list(dict.fromkeys(names)), "simulated item", item_table)


def skeleton(
    spec: Spec, plan: Simulation, finder: ItemFinder, speller: Speller, rng: np.random.Generator
) -> Table:
    persons = _persons(spec, plan, rng)
    mapped = spec.data.booklets
    if mapped and plan.booklets:
        raise InputError("simulate.booklets: `data.booklets` has them already. Remove these.")
    selections = plan.booklets or (mapped.items.values() if mapped else ())
    booklets = [finder.select(b, "simulate.booklets", True) for b in selections] or [finder.names]
    booklet = np.arange(plan.persons) % len(booklets)
    if mapped:
        _add(persons, mapped.id, np.array([code.text for code in mapped.items])[booklet])
    elif plan.booklets:
        _add(persons, "booklet", booklet + 1)
    given = pd.concat(
        pd.DataFrame({"booklet": b, "item": items, "position": np.arange(len(items)) + 1})
        for b, items in enumerate(list(dict.fromkeys(items)) for items in booklets)
    )
    rows = pd.DataFrame({"person": np.arange(plan.persons), "booklet": booklet})
    if raters := plan.raters:
        chosen = rng.random((plan.persons, raters.count)).argsort(axis=1)[:, : raters.per_person]
        rows = rows.loc[rows.index.repeat(raters.per_person)]
        rows["rater"] = _numbered("R", raters.count)[np.sort(chosen).ravel()]
    rows = rows.merge(given, on="booklet")
    answers = np.empty(len(rows), dtype=object)
    for item, own in rows.groupby("item", sort=False).indices.items():
        answers[own] = speller.dummies(str(item), rng.random(len(own)) < plan.missing)
    rows["answer"] = answers

    if long := spec.data.long:
        cells = persons.iloc[rows["person"]].reset_index(drop=True)
        extra = {"rater": raters and raters.column, "position": plan.position}
        for name, column in (extra | {"item": long.item, "answer": long.response}).items():
            if column:
                _add(cells, column, rows[name].to_numpy())
    elif plan.raters or plan.position:
        raise InputError("simulate: `raters` and `position` need long data. Add `data.long`.")
    else:
        wide = rows.pivot(index="person", columns="item", values="answer")
        if clashes := persons.columns.intersection(finder.names).tolist():
            raise InputError(f"simulate: {listing(clashes)} would be an item and another column.")
        cells = persons.join(wide.fillna("").reindex(columns=finder.names, fill_value=""))
    cells = cells.astype(str).astype(object).set_axis(np.arange(len(cells)) + 2)
    return Table.of(Sheet(str(spec.data.file[0]), cells, "line"))


def sample(prior: ItemPrior, count: int, rng: np.random.Generator) -> Floats:
    law = distribution(prior)
    numbers = (part.value for part in law.arguments if isinstance(part, Number))
    values = CONTINUOUS[law.function](*numbers).ppf(rng.random(count))
    return 1 / (1 + np.exp(-values)) if prior.logit_normal else values


def _persons(spec: Spec, plan: Simulation, rng: np.random.Generator) -> pd.DataFrame:
    table = pd.DataFrame(index=range(plan.persons))
    of_levels = [column for level in spec.clusters.values() for column in level.id]
    for column in [name for name in spec.data.id if name not in of_levels] or spec.data.id:
        _add(table, column, _numbered("P", plan.persons))
    person, clusters = np.arange(plan.persons), _clusters(spec, plan)
    of_clusters, named = dict[str, Ints](), set[str]()
    for name, cluster in reversed(clusters.items()):
        for column in (column for column in spec.clusters[name].id if column not in named):
            _add(table, column, _numbered(name[0].upper(), int(cluster.max()) + 1)[cluster])
        named |= {*spec.clusters[name].id}
        of_clusters |= dict.fromkeys(spec.clusters[name].covariates, cluster)
    wanted = [*spec.covariates, *(re.sub(r"^mean\((.+)\)$", r"\1", name) for name in of_clusters)]
    if absent := [name for name in wanted if name not in plan.columns]:
        raise InputError(
            f"simulate.columns: say how to draw {listing(absent)}, as in "
            f"`{absent[0]}: [0, 1]` or `{absent[0]}: {{normal: {{sd: 1}}}}`."
        )
    for name, source in plan.columns.items():
        _add(table, name, _column(source, of_clusters.get(name, person), rng))
    return table


def _clusters(spec: Spec, plan: Simulation) -> dict[str, Ints]:
    """Each person's, from the lowest level up."""
    counts = plan.clusters or {}
    if isinstance(counts, int) and len(spec.clusters) == 1:
        counts = dict.fromkeys(spec.clusters, counts)
    if isinstance(counts, int) or counts.keys() != spec.clusters.keys():
        example = ", ".join(f"{name}: {10 * 3**k}" for k, name in enumerate(spec.clusters))
        advice = f"write `{{{example}}}`, say" if len(spec.clusters) > 1 else "have both or neither"
        raise InputError(f"simulate.clusters gives the number of `clusters`: {advice}.")
    found, unit, units = {}, np.arange(plan.persons), plan.persons
    for name in sorted(counts, key=counts.__getitem__, reverse=True):
        found[name] = unit = unit * counts[name] // units
        units = counts[name]
    return found


def _column(source: list[str] | ItemPrior, unit: Ints, rng: np.random.Generator) -> list[str]:
    """One value for each unit. Listed values are dealt out equally."""
    count = int(unit.max()) + 1
    if isinstance(source, list):
        return rng.permutation(np.resize(source, count))[unit].tolist()
    return [f"{value:.4g}" for value in sample(source, count, rng)[unit]]


def _add(table: pd.DataFrame, name: str, values: np.ndarray | list[str]) -> None:
    if name in table:
        raise InputError(f"simulate: two columns would be named '{name}'. Rename one.")
    table[name] = values


def _numbered(prefix: str, count: int) -> np.ndarray:
    return np.array([f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)])


def _spelt_out(entry: str) -> list[str]:
    """N01..N03 as N01, N02, N03."""
    if ".." not in entry:
        return [entry]
    ends = re.fullmatch(r"(.*?)(\d+) *\.\. *\1(\d+)", entry)
    if not ends or not 0 <= int(ends[3]) - int(ends[2]) < MAX_ITEMS:
        raise InputError(f"simulate.items: cannot count from one end of {entry} to the other.")
    return [f"{ends[1]}{n:0{len(ends[2])}}" for n in range(int(ends[2]), int(ends[3]) + 1)]
