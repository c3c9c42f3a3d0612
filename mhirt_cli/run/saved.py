"""A finished run, read from its folder alone."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import pandas as pd
import xarray as xr

from mhirt_cli.arrays import Floats
from mhirt_cli.errors import InputError, suggestion
from mhirt_cli.run.claims import IDENTITY
from mhirt_cli.run.fitted import Fitted
from mhirt_cli.run.folder import SAVED, RunFolder, require_known_format
from mhirt_cli.run.precedent import Precedent

RECORD = "fit.json"


@dataclass(frozen=True, eq=False)
class Run:
    """The results of a fit. docs/python.md lists its tables."""

    path: Path
    record: dict[str, Any] = field(repr=False)
    """The contents of fit.json."""
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        folder = Path(path)
        if not (folder / RECORD).is_file():
            if (folder / IDENTITY).is_file():
                raise InputError(f"The run in {folder} is unfinished. Go on with `fit --resume`.")
            raise InputError(f"{folder} is not the folder of a run: it has no {RECORD}.")
        with _reading(folder / RECORD):
            record = json.loads((folder / RECORD).read_bytes())
            require_known_format(record["format"], folder)
            record["tables"] = list(record["tables"])
        return cls(folder, record)

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def converged(self) -> bool:
        return bool(self.record["converged"])

    @property
    def structure(self) -> dict[str, Any]:
        return self.record["structure"]

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Indexed by name."""
        return self.parameters.loc[:, :"rhat"].copy()

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """The estimates, with each one's `family`, `labels` and `kind`."""
        return self.table("estimates").set_index("name")

    @property
    def scores(self) -> pd.DataFrame:
        return self.table("scores")

    @property
    def plausible_values(self) -> pd.DataFrame:
        return self.table("plausible_values")

    @property
    def cluster_effects(self) -> pd.DataFrame:
        return self.table("cluster_effects")

    def effects_of(self, level: str) -> pd.DataFrame:
        """Its rows of `cluster_effects`."""
        table = self.cluster_effects
        if self.structure["clusters"][1:] and not table.empty:
            table = table[table["level"] == level].dropna(axis=1, how="all").reset_index(drop=True)
        return table

    @property
    def dif(self) -> pd.DataFrame:
        return self.table("dif")

    @property
    def items(self) -> pd.DataFrame:
        return self.table("items")

    @property
    def item_pairs(self) -> pd.DataFrame:
        return self.table("item_pairs")

    @property
    def checks(self) -> pd.DataFrame:
        return pd.DataFrame(self.record["ppmc"])

    def table(self, name: str) -> pd.DataFrame:
        """The caller's own copy, which is empty if the model has no such thing."""
        if name not in self.record["tables"]:
            return pd.DataFrame()
        if name not in self._tables:
            with _reading(path := self.path / SAVED / f"{name}.parquet"):
                self._tables[name] = pd.read_parquet(path)
        return self._tables[name].copy()

    @cached_property
    def posterior(self) -> xr.DataTree:
        """As ArviZ takes it."""
        with _reading(path := self.path / "posterior.nc"):
            return xr.load_datatree(path, engine="h5netcdf")

    def draws(self, name: str) -> Floats:
        """Of one parameter, as chains by draws."""
        if name not in self.parameters.index:
            raise InputError(f"The run has no '{name}'. {suggestion(name, self.parameters.index)}")
        family, labels = self.parameters["family"][name], self.parameters["labels"][name]
        values = self._of_parameters[family]
        return (
            values.sel({f"{family}_of": ",".join(labels)}) if len(labels) else values
        ).to_numpy()

    @cached_property
    def fitted(self) -> Fitted:
        with _reading(self.path / SAVED):
            return Fitted.read(RunFolder(self.path))

    @cached_property
    def precedent(self) -> Precedent:
        with _reading(self.path / SAVED):
            return Precedent.read(RunFolder(self.path))

    @cached_property
    def _of_parameters(self) -> xr.Dataset:
        with _reading(path := self.path / "posterior.nc"):
            return xr.load_dataset(path, engine="h5netcdf", group="posterior")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, KeyError, TypeError, BadZipFile):
        raise InputError(
            f"{path} is missing, incomplete or damaged. `mhirt fit SPEC --out DIR --resume` writes "
            "the results again from the checkpoints."
        ) from None
