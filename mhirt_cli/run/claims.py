"""Which folder a run gets. It has that folder to itself, and overwrites no other run."""

import fcntl
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from shlex import join
from typing import Any

from mhirt_cli.errors import InputError
from mhirt_cli.run.folder import CHECKPOINTS, UNFINISHED, RunFolder, require_known_format

IDENTITY = "run.json"
CHECK_FILES = ("check.md", "responses.csv", "item_statistics.csv")
_LOCK = ".lock"
_RUNS = Path("runs")


class _Taken(InputError):
    pass


@contextmanager
def new_run_folder(spec: Path, out: Path | None) -> Iterator[RunFolder]:
    """`out`, or else runs/NAME, or runs/NAME-2 and so on if that is taken."""
    with ExitStack() as stack:
        for path in [out] if out else _default_paths(spec):
            try:
                folder = stack.enter_context(_claimed(path, must_be_free=True))
                break
            except _Taken:
                if out:
                    raise
        yield folder


@contextmanager
def earlier_run_folder(spec: Path, out: Path | None) -> Iterator[RunFolder]:
    """`out`, or else the run of this spec under runs/ that was started or resumed last."""
    named = re.compile(rf"{re.escape(spec.stem)}(-\d+)?").fullmatch
    paths = [out] if out else [path for path in _RUNS.glob("*") if named(path.name)]
    runs = [path for path in paths if (path / IDENTITY).is_file()]
    if not (
        runs := [path for path in runs if out or read_identity(path)["spec_name"] == spec.name]
    ):
        raise InputError(
            f"--resume: {out or _RUNS} holds no run of {spec.name}. Name its folder with --out, "
            "or leave out --resume to start one."
        )
    latest = max(runs, key=lambda path: (path / IDENTITY).stat().st_mtime)
    with _claimed(latest, must_be_free=False) as folder:
        if (latest / "posterior.nc").exists() and not has_checkpoints(latest):
            raise InputError(
                f"--resume: the checkpoints of {latest} are gone, so it cannot be extended. "
                "Start a new run without --resume."
            )
        yield folder


def read_identity(folder: Path) -> dict[str, Any]:
    """The contents of run.json, without the format."""
    try:
        saved = json.loads((folder / IDENTITY).read_bytes())
        require_known_format(saved.pop("format"), folder)
        return saved | {"spec_name": saved["spec_name"]}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise damaged_identity(folder) from None


def damaged_identity(folder: Path) -> InputError:
    return InputError(f"{folder / IDENTITY} is damaged, or is not mhirt's.")


def resume_note(spec: Path, folder: Path, edited: Path | None) -> str:
    words = ["mhirt", "fit", spec, "--out", folder, *(["--model", edited] * bool(edited))]
    return f"To go on from the last checkpoint: {join(map(str, words))} --resume"


def check_folder(spec: Path, out: Path | None, inputs: list[Path]) -> RunFolder:
    """A check replaces the files of an earlier check, and no others."""
    path = out or _RUNS / f"{spec.stem}-check"
    for file in filter(Path.exists, (path / name for name in CHECK_FILES)):
        if not _holds_check(path) or any(map(file.samefile, inputs)):
            raise InputError(f"mhirt would overwrite your {file}. Name another folder with --out.")
    return RunFolder(path)


def has_checkpoints(path: Path) -> bool:
    """Those of a fit's chains, or of a study's fits."""
    return any(any((path / CHECKPOINTS).glob(names)) for names in ("chain*", "fit*"))


def _default_paths(spec: Path) -> Iterator[Path]:
    return (_RUNS / (spec.stem if number == 1 else f"{spec.stem}-{number}") for number in count(1))


@contextmanager
def _claimed(path: Path, must_be_free: bool) -> Iterator[RunFolder]:
    """The system lifts the lock when this process ends, however it ends."""
    with ExitStack() as stack:
        try:
            if must_be_free and not (path / _LOCK).exists():
                _require_free(path)
            path.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context((path / _LOCK).open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if must_be_free:
                _require_free(path)
            shutil.rmtree(path / UNFINISHED, ignore_errors=True)
        except BlockingIOError:
            raise _Taken(f"Another run is using {path}. Wait for it, or stop it.") from None
        except OSError as error:
            raise InputError(f"--out: cannot use {path} as a folder: {error.strerror}.") from None
        yield RunFolder(path)


def _require_free(path: Path) -> None:
    """A run that stopped before its first checkpoint has nothing to lose."""
    if path.is_file():
        raise _Taken(f"--out: {path} is a file. Name a new folder.")
    names = {file.name for file in path.glob("*") if not file.name.endswith(UNFINISHED)}
    harmless = {*CHECK_FILES} if _holds_check(path) else set()
    if _LOCK in names and not has_checkpoints(path):
        harmless |= {_LOCK, IDENTITY, CHECKPOINTS}
    if names - harmless:
        resume = "Add --resume to go on with it, name" if IDENTITY in names else "Name"
        raise _Taken(
            f"--out: {path} is not empty, and mhirt never overwrites a run. "
            f"{resume} a new folder, or delete this one."
        )


def _holds_check(path: Path) -> bool:
    return all((path / name).exists() for name in CHECK_FILES)
