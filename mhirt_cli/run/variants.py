"""The folder of a spec's variants: a run for each, in a folder of its name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mhirt_cli.errors import InputError, MhirtError
from mhirt_cli.run.claims import (
    IDENTITY,
    earlier_run_folder,
    new_run_folder,
    read_identity,
    resume_note,
)
from mhirt_cli.run.folder import FORMAT, RunFolder


@contextmanager
def variants_folder(
    spec: Path, out: Path | None, names: list[str], resume: bool, options: dict[str, Any]
) -> Iterator[tuple[RunFolder, dict[str, Any]]]:
    """With the options for variants that have yet to start: those given now, or else before."""
    with (earlier_run_folder if resume else new_run_folder)(spec, out) as folder:
        earlier = read_identity(folder.path) if resume else {"variants": [], "options": {}}
        if "variants" not in earlier:
            raise InputError(
                f"--resume: {folder.path} holds one run. Name the folder of all the variants."
            )
        options = earlier["options"] | {
            k: value for k, value in options.items() if value is not None
        }
        about = {"spec_name": spec.name, "variants": names, "options": options}
        folder.write_json(IDENTITY, {"format": FORMAT} | about)
        try:
            yield folder, options
        except (KeyboardInterrupt, MemoryError, MhirtError) as error:
            if hasattr(error, "__notes__"):
                error.__notes__ = [resume_note(spec, folder.path, None)]
            raise


def variant_paths(path: Path) -> list[Path]:
    """Those that have been started; none if it is not such a folder."""
    names = read_identity(path).get("variants", []) if (path / IDENTITY).is_file() else []
    return [path / name for name in names if (path / name).is_dir()]
