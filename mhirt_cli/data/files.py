"""A file of any format that mhirt takes, by its ending."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mhirt_cli.data.grids import read_delimited, read_workbook
from mhirt_cli.data.sheet import Sheet, as_text
from mhirt_cli.errors import InputError
from mhirt_cli.spec.fields import Code
from mhirt_cli.spec.schema import Spec

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_LABELLED = (".sav", ".zsav", ".dta")
_PARQUET = (".parquet", ".pq")
BINARY_ENDINGS = (*_WORKBOOKS, *_LABELLED, *_PARQUET)


def on_disk(path: Path) -> tuple[Path, str]:
    """The file, and the sheet that `book.xlsx#Sheet` names."""
    name, _, sheet = path.name.partition("#")
    return (path.with_name(name), sheet) if name.lower().endswith(_WORKBOOKS) else (path, "")


def named_files(spec: Spec) -> dict[str, Path]:
    """All that the spec has data in, by their paths from it."""
    paths = [*spec.data.file, spec.data.item_table, spec.fixed.file if spec.fixed else None]
    paths += [path for level in spec.clusters.values() for path in level.file or ()]
    found = (on_disk(path)[0] for path in paths if path)
    return {os.path.relpath(path, spec.folder): path for path in found}


def read_sheet(named: Path, encoding: str | None, expected: Sequence[str], key: str) -> Sheet:
    path, sheet = on_disk(named)
    try:
        path.open("rb").close()
        if path.suffix.lower() in BINARY_ENDINGS:
            return _read_binary(path, sheet, expected)
        return read_delimited(path, encoding or "utf-8-sig", expected)
    except OSError as error:
        raise InputError(
            f"{key}: cannot read {path}: {error.strerror}. Paths are relative to the spec."
        ) from None
    except UnicodeError:
        raise InputError(
            f"{key}: {path} is not {encoding or 'utf-8'} text. Save it as CSV in UTF-8, or name "
            "its encoding under `data.encoding` (such as cp1252 or utf-16)."
        ) from None


def _read_binary(path: Path, sheet: str, expected: Sequence[str]) -> Sheet:
    ending = path.suffix.lower()
    try:
        if ending in _WORKBOOKS:
            return read_workbook(path, sheet, expected)
        return _read_parquet(path) if ending in _PARQUET else _read_labelled(path)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has its own kinds.
        raise InputError(f"{path} cannot be read as a {ending} file: {error}") from None


def _read_parquet(path: Path) -> Sheet:
    cells = pd.read_parquet(path, dtype_backend="numpy_nullable")
    return Sheet(str(path), _numbered(cells.reset_index() if any(cells.index.names) else cells))


def _read_labelled(path: Path) -> Sheet:
    import pyreadstat

    stata = path.suffix.lower() == ".dta"
    cells, about = (pyreadstat.read_dta if stata else pyreadstat.read_sav)(path, user_missing=True)
    labels = {
        as_text(column): {as_text(value): as_text(label) for value, label in own.items()}
        for column, own in about.variable_value_labels.items()
    }
    missing = {
        as_text(column): [_span(as_text(part["lo"]), as_text(part["hi"])) for part in parts]
        for column, parts in about.missing_ranges.items()
    }
    missing |= {as_text(c): [*map(Code, own)] for c, own in about.missing_user_values.items()}
    return Sheet(str(path), _numbered(cells), labels=labels, user_missing=missing)


def _span(low: str, high: str) -> Code:
    """SPSS' LOWEST and HIGHEST arrive as infinities."""
    return Code(low if low == high else f"{low}..{high}".replace("inf", "1e308"))


def _numbered(cells: pd.DataFrame) -> pd.DataFrame:
    if cells.empty:
        raise ValueError("it has no rows.")
    return cells.set_axis(pd.RangeIndex(1, len(cells) + 1)).rename(columns=as_text)
