"""Writing files so that each is there whole, or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self

import pandas as pd
import pyarrow
import pyarrow.csv

from mhirt_cli.errors import DiskError, InputError
from mhirt_cli.spec.fields import as_number

if TYPE_CHECKING:
    import xarray as xr

FORMAT = 1
CHECKPOINTS = "checkpoints"
SAVED = "saved"
"""What later commands read: tables with all their digits, and the fitted model."""
UNFINISHED = ".unfinished"
"""Ends the name of whatever is still being written."""
_FORMULA_STARTS = tuple("=+-@\t\r")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def write_bytes(self, name: str, content: bytes | memoryview) -> None:
        with self.writing(name) as file:
            file.write(content)

    def write_text(self, name: str, text: str) -> None:
        self.write_bytes(name, text.encode())

    def write_json(self, name: str, content: dict[str, object]) -> None:
        self.write_text(name, json.dumps(content, indent=2, ensure_ascii=False) + "\n")

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        with self.writing(name) as file:
            as_text_only(table).to_csv(file, index=False, float_format="%.6g", lineterminator="\n")

    def write_large_table(self, name: str, table: pd.DataFrame) -> None:
        """It is many times faster, but quotes all text. Numbers get about seven digits."""
        table = table.astype(dict.fromkeys(table.select_dtypes("float64"), "float32"))
        with self.writing(name) as file:
            columns = pyarrow.Table.from_pandas(as_text_only(table), preserve_index=False)
            pyarrow.csv.write_csv(columns, file)

    def write_exact_table(self, name: str, table: pd.DataFrame) -> None:
        with self.writing(name) as file:
            table.to_parquet(file, index=False)

    def write_tree(self, name: str, tree: "xr.DataTree") -> None:
        # By way of memory, because HDF5 can crash when the disk is full.
        with tree.to_netcdf(engine="h5netcdf") as content:
            self.write_bytes(name, content)

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        path = self.path / name
        draft = path.with_name(f".{path.name}{UNFINISHED}")
        with _disk(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    @contextmanager
    def together(self, last: str, outdated: list[str]) -> Iterator[Self]:
        """A folder whose files replace those here once all are written. While some are old and
        some new, `last` is absent."""
        drafts = self.path / UNFINISHED
        try:
            yield type(self)(drafts)
            with _disk(self.path):
                for name in (last, *outdated):
                    (self.path / name).unlink(missing_ok=True)
                files = [path.relative_to(drafts) for path in drafts.rglob("*") if path.is_file()]
                for file in sorted(files, key=lambda file: file == Path(last)):
                    (self.path / file).parent.mkdir(parents=True, exist_ok=True)
                    (drafts / file).replace(self.path / file)
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


def require_known_format(version: int, folder: Path) -> None:
    if version > FORMAT:
        raise InputError(f"{folder} has format {version}, which needs a newer mhirt.")


def as_text_only(table: pd.DataFrame) -> pd.DataFrame:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    safe = table.copy(deep=False)
    for name in table.select_dtypes(exclude="number"):
        safe[name] = table[name].map(_not_a_formula)
    return safe.rename(columns=_not_a_formula)


def _not_a_formula(cell: object) -> object:
    risky = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and as_number(cell) is None
    return f"'{cell}" if risky else cell


@contextmanager
def _disk(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        shown = Path(*(part for part in path.parts if part != UNFINISHED))
        raise DiskError(f"Cannot write {shown}: {error.strerror}.") from None
