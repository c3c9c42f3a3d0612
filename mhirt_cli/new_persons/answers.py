"""New persons' answers, scored exactly as the fit scored its own."""

from dataclasses import replace

import numpy as np

from mhirt_cli.arrays import Floats, Ints, Values
from mhirt_cli.data.booklets import with_blanks_scored
from mhirt_cli.data.items import Item, item_rules
from mhirt_cli.data.layout import Layout
from mhirt_cli.data.responses import Responses, require_distinct
from mhirt_cli.data.scoring import ItemCodes, read_codes
from mhirt_cli.data.selection import ItemFinder
from mhirt_cli.data.sheet import BLANKS
from mhirt_cli.data.strays import require_known_options
from mhirt_cli.data.table import Table, read_table
from mhirt_cli.data.variables import Known, read_complete
from mhirt_cli.errors import InputError, each, listing
from mhirt_cli.run.precedent import ITEM_TABLE, KnownColumn, KnownItem
from mhirt_cli.run.saved import Run
from mhirt_cli.spec.covariates import ColumnOptions
from mhirt_cli.spec.data import Data


def read_answers(run: Run, data: Data, layout: Layout) -> tuple[Responses, list[str]]:
    """With the fitted items that the file does not have."""
    known, usual = run.precedent.items, run.fitted.responses
    item_table = (
        read_table([run.path / ITEM_TABLE], None, [], "the run") if data.item_table else None
    )
    finder = ItemFinder(run.precedent.names, "item of the fit", item_table)
    keys = finder.answer_keys() | {item.name: item.key for item in known if item.key is not None}
    rules, present = item_rules(data, finder, keys), {*layout.item_names}
    if not (given := [item for item in known if item.name in present]):
        raise InputError(
            f"No {layout.what} is an item of the fit: {listing((i.name for i in known), 5)}."
        )
    for item in given:
        scale = item.words or range(item.ends[0], item.ends[1] + 1)
        rules[item.name] = replace(rules[item.name], scale=scale)

    def read(item: KnownItem) -> ItemCodes:
        codes = read_codes(
            item.name, layout.answers(item.name, "data"), rules[item.name], "the file"
        )
        if item.key and not codes.rules.setting("options"):
            require_known_options(codes, item.options)
        return codes

    sources = each(read, given)
    sources = with_blanks_scored(sources, layout, finder, rules, data.booklets)
    items = [
        Item(source, 0, "", range(item.ends[0], item.ends[1] + 1), item.reverse)
        for source, item in zip(sources, given, strict=True)
    ]
    found = Responses.of([[item] for item in items], layout, usual.shape[1])
    number = np.flatnonzero([item.name in present for item in known])[found.item]
    of_items = {name: getattr(usual, name) for name in ("trait_of_item", "categories_of_item")}
    return replace(found, item=number, **of_items), [i.name for i in known if i.name not in present]


def template_columns(
    run: Run, data: Data, layout: Layout, responses: Responses, like: Ints
) -> Values:
    """The columns that the item template reads for each person or response. `like` names a fitted
    response to the same item as each of these."""
    anatomy, values = run.fitted.anatomy, dict[str, Floats]()
    for column in (column for column in run.precedent.columns if not column.in_item_table):
        key = f"data.columns.{column.label}"
        if column.level == "person":
            table = layout.persons(column.sources, key)
            values |= {name: _column(table, column, data) for name in column.variables}
        for outcome, names in anatomy.of_responses.items():
            own = run.fitted.in_block(outcome, like)
            for name in {*names} & {*column.variables} if own.any() else ():
                values[name] = _column(layout.table.rows(responses.row[own]), column, data)
    if data.long:
        apart = (n for own in run.precedent.columns if own.level == "response" for n in own.sources)
        require_distinct(responses, layout.table, apart)
    return values


def _column(table: Table, column: KnownColumn, data: Data) -> Floats:
    key, name = f"data.columns.{column.label}", column.sources[0]
    if column.predictors:
        raise InputError(f"{key}: mhirt cannot yet read a template's predictors for new persons.")
    if not column.groups:
        options = data.columns.get(column.label, {}).get(name, ColumnOptions())
        return read_complete(table, name, options, key, False, Known({}, column.ends))[name]
    cells = table.column(name, key)
    numbers = {group.casefold(): k for k, group in enumerate(column.groups, 1)}
    numbers |= dict.fromkeys(
        BLANKS if column.ends[1] > len(column.groups) else (), len(column.groups) + 1
    )
    found = cells.map(lambda text: numbers.get(text, numbers.get(text.casefold(), np.nan)))
    if (unknown := found.isna().to_numpy()).any():
        raise InputError(
            f"{table.where(name, unknown.argmax())} holds '{cells[unknown].iloc[0]}', but the fit "
            f"knew only {listing(column.groups)}. Fit the old and the new data together."
        )
    return found.to_numpy(float)
