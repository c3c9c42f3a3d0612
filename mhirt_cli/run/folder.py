"""The run folder. An earlier run is never overwritten."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pandas as pd
import xarray as xr

from mhirt_cli.errors import InputError, MhirtError
from mhirt_cli.spec.fields import as_number

FORMAT = 1
_CLAIM = ".sampling"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def write_bytes(self, name: str, content: bytes) -> None:
        with self._writing(name) as path:
            path.write_bytes(content)

    def write_text(self, name: str, text: str) -> None:
        self.write_bytes(name, text.encode())

    def write_json(self, name: str, content: dict[str, object]) -> None:
        self.write_text(name, json.dumps(content, indent=2, ensure_ascii=False) + "\n")

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        safe = table.map(_not_a_formula).rename(columns=_not_a_formula)
        self.write_text(name, safe.to_csv(index=False, float_format="%.6g", lineterminator="\n"))

    def write_tree(self, name: str, tree: xr.DataTree) -> None:
        with self._writing(name) as path:
            tree.to_netcdf(path, engine="h5netcdf")

    @contextmanager
    def _writing(self, name: str) -> Iterator[Path]:
        path = self.path / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            yield path
        except OSError as error:
            raise MhirtError(f"Cannot write {path}: {error.strerror}.") from None


def default_path(spec: Path) -> Path:
    """runs/NAME, or runs/NAME-2 and so on if that is taken."""
    names = (spec.stem if number == 1 else f"{spec.stem}-{number}" for number in count(1))
    paths = (Path("runs", name) for name in names)
    return next(path for path in paths if not path.is_file() and not any(path.glob("*")))


@contextmanager
def new_run_folder(path: Path) -> Iterator[RunFolder]:
    """Claim an empty folder before sampling, so that no run ends with nowhere to go."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        if any(path.iterdir()):
            raise InputError(
                f"--out: {path} is not empty, and mhirt never overwrites a run. "
                "Name a new folder, or delete this one."
            )
        (path / _CLAIM).touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"--out: cannot use {path} as a folder: {error.strerror}.") from None
    try:
        yield RunFolder(path)
    finally:
        (path / _CLAIM).unlink(missing_ok=True)


def _not_a_formula(cell: object) -> object:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    risky = isinstance(cell, str) and cell.startswith(tuple("=+-@")) and as_number(cell) is None
    return f"'{cell}" if risky else cell
