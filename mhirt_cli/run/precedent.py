"""How a fit read its files, as far as it learnt that from them. New data are read by it."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from mhirt_cli.data.covariates import Reading
from mhirt_cli.data.sample import indicator_name
from mhirt_cli.data.strays import answered_options
from mhirt_cli.data.variables import Known
from mhirt_cli.model.build import Model
from mhirt_cli.model.columns import Column
from mhirt_cli.run.folder import SAVED, RunFolder

_FILE = f"{SAVED}/data.json"
ITEM_TABLE = f"{SAVED}/item_table.parquet"


class KnownItem(BaseModel):
    name: str
    key: str | None
    ends: tuple[int, int]
    """Of its scale."""
    words: tuple[str, ...]
    reverse: bool
    options: list[str]
    """The answers that were given to its trait's items with a key."""


class KnownCovariate(BaseModel):
    values: Known
    columns: list[str]
    indicator: str | None
    """The column that marks those who lack it."""
    cluster_means: dict[str, list[float | None]]


class KnownDesign(BaseModel):
    names: list[str]
    centres: list[float]
    units: list[float]
    covariates: dict[str, KnownCovariate]


class KnownColumn(BaseModel):
    """One that a template reads for each person or response."""

    label: str
    level: str
    variables: list[str]
    sources: list[str]
    groups: list[str]
    ends: tuple[float, float]
    predictors: bool
    in_item_table: bool


class KnownLevel(BaseModel):
    name: str
    suffix: str
    labels: list[str]
    of_person: list[int]


class Precedent(BaseModel):
    names: list[str]
    """All that could have been items, in the order that the spec's ranges rely on."""
    items: list[KnownItem]
    persons: list[str]
    levels: list[KnownLevel]
    """From the lowest up."""
    designs: dict[str, KnownDesign]
    factors: list[tuple[int, int]]
    groups: list[int]
    """The covariates, counted through all designs, that make X and D."""
    columns: list[KnownColumn]

    @classmethod
    def of(cls, model: Model) -> Self:
        dataset, products = model.dataset, model.dataset.designs.get("X")
        options: list[set[str]] = [set() for _ in dataset.traits]
        for item in (item for item in dataset.items if item.source.rules.key):
            options[item.trait] |= answered_options(item.source)
        return cls(
            names=dataset.finder.names,
            items=[
                KnownItem(
                    name=item.name,
                    key=item.source.rules.key,
                    ends=(item.scale[0], item.scale[-1]),
                    words=item.source.rules.words,
                    reverse=item.reverse,
                    options=sorted(options[item.trait]) if item.source.rules.key else [],
                )
                for block in model.blocks
                for item in block.items
            ],
            persons=dataset.ids,
            levels=[
                KnownLevel(
                    name=x.name, suffix=x.suffix, labels=x.labels, of_person=x.of_person.tolist()
                )
                for x in dataset.levels
            ],
            designs={
                level: KnownDesign(
                    names=design.names,
                    centres=design.centres.tolist(),
                    units=design.units.tolist(),
                    covariates={
                        r.name: _covariate(r, dataset.readings[level])
                        for r in dataset.readings[level]
                    },
                )
                for level, design in dataset.designs.items()
                if design is not products
            },
            factors=list(products.factors) if products else [],
            groups=model.grouping.columns if model.grouping else [],
            columns=[_column(model, column) for column in model.columns if column.level != "item"],
        )

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        return cls.model_validate_json((folder.path / _FILE).read_bytes())


def save_precedent(model: Model, folder: RunFolder) -> None:
    folder.write_text(_FILE, Precedent.of(model).model_dump_json())
    if table := model.dataset.item_table:
        columns = {name: table.column(name, "data.item_table") for name in table.columns}
        folder.write_exact_table(ITEM_TABLE, pd.DataFrame(columns))


def _covariate(reading: Reading, others: list[Reading]) -> KnownCovariate:
    means = {label: values.tolist() for label, values in reading.cluster_means.items()}
    return KnownCovariate(
        values=reading.known,
        columns=list(reading.columns),
        indicator=indicator_name(reading, others),
        cluster_means=means,
    )


def _column(model: Model, column: Column) -> KnownColumn:
    values = np.concatenate([column.data[name].ravel() for name in column.variables])
    return KnownColumn(
        label=column.label,
        level=column.level,
        variables=column.variables,
        sources=column.sources,
        ends=(values.min(), values.max()),
        predictors=f"unit_{column.label}" in column.data,
        groups=column.levels,
        in_item_table=not all(map(model.dataset.layout.table.has, column.sources)),
    )
