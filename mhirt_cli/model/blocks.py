"""Items grouped by item model. Each group is a block of BUGS with its own data."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from mhirt_cli.arrays import Ints, Values
from mhirt_cli.data.dataset import Dataset
from mhirt_cli.data.items import Item
from mhirt_cli.data.responses import Responses
from mhirt_cli.errors import InputError

BLOCK_DATA = ("I", "R", "K", "trait", "person", "item", "y", "anchored", "invariant")
OWN = "_own"
"""Ends the name of a template's variable if the structure has one of that name."""


@dataclass(frozen=True)
class Block:
    model: str
    """As the spec names it."""
    items: list[Item]
    first_item: int
    """How many items the earlier blocks hold."""
    suffix: str
    """Keeps this block's variables apart from those of other blocks."""

    @property
    def outcome(self) -> str:
        return "y" + self.suffix

    @property
    def traits(self) -> list[int]:
        return sorted({item.trait for item in self.items})

    @property
    def item_range(self) -> slice:
        return slice(self.first_item, self.first_item + len(self.items))

    def rows(self, responses: Responses) -> Ints:
        items = self.item_range
        return np.flatnonzero((responses.item >= items.start) & (responses.item < items.stop))

    def data(self, responses: Responses, lowest: int) -> Values:
        """`lowest` is the value that stands for the first category."""
        rows = self.rows(responses)
        data = {
            "I": len(self.items),
            "R": len(rows),
            "K": responses.categories_of_item[self.item_range],
            "trait": responses.trait_of_item[self.item_range] + 1,
            "person": responses.person[rows] + 1,
            "item": responses.item[rows] - self.first_item + 1,
            "y": responses.score[rows] + lowest,
        }
        return {name + self.suffix: np.asarray(value, np.float64) for name, value in data.items()}


def make_blocks(dataset: Dataset) -> list[Block]:
    groups: dict[str, list[Item]] = {}
    for item in dataset.items:
        groups.setdefault(item.model if "." in item.model else item.model.lower(), []).append(item)
    blocks: list[Block] = []
    for model, items in groups.items():
        suffix = "_" + re.sub(r"[^A-Za-z0-9]+", "_", PurePath(model).name.split(".")[0])
        while suffix in (OWN, "_raw", "_trait", *(block.suffix for block in blocks)):
            suffix += "2"
        first_item = sum(len(block.items) for block in blocks)
        blocks.append(Block(model, items, first_item, suffix if len(groups) > 1 else ""))
    return blocks


def split_name(variable: str, blocks: list[Block]) -> tuple[str, str]:
    """A variable's name in its template, and what was added to it."""
    endings = sorted([OWN, *(block.suffix for block in blocks)], key=len, reverse=True)
    ending = next((ending for ending in endings if variable.endswith(ending)), "")
    return variable.removesuffix(ending), ending


def block_of(variable: str, blocks: list[Block]) -> Block | None:
    ending = split_name(variable, blocks)[1]
    return next((block for block in blocks if block.suffix in (ending, "")), None)


def require_binary(block: Block) -> None:
    for item in block.items:
        if len(item.scale) > 2:
            used = item.source.used
            rarer = min(max(used), min(used), key=used.__getitem__)
            raise InputError(
                f"item_model: {block.model} is for items with two categories, but '{item.name}' "
                f"has the codes {item.categories[0]}..{item.categories[-1]} "
                f"({item.source.cite(item.source.meanings == rarer)}). Give it a "
                "model for ordered categories, an answer key in `data.item_table`, or a rule "
                "under `data.missing`, `data.wrong` or `data.recode`."
            )


def common_scales(blocks: list[Block]) -> dict[int, range]:
    """One scale for these blocks' items of each trait, since an item may not use all of it."""
    common: dict[int, range] = {}
    for item in (item for block in blocks for item in block.items):
        known = common.get(item.trait, item.scale)
        common[item.trait] = range(min(known[0], item.scale[0]), max(known.stop, item.scale.stop))
    return common


def on_scales(block: Block, scales: dict[int, range]) -> Block:
    for item in block.items:
        common = scales[item.trait]
        if item.declared and item.scale != common:
            raise InputError(
                f"item_model: {block.model} needs one scale for all its items of a trait, but "
                f"'{item.name}' has {item.scale[0]}..{item.scale[-1]} and the others reach "
                f"{common[0]}..{common[-1]}. Give it a model that lets items differ."
            )
    return replace(block, items=[replace(item, scale=scales[item.trait]) for item in block.items])
