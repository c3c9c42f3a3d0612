"""`mhirt init`: putting a spec, and an example's files, in place. No file is ever overwritten."""

import os
from pathlib import Path
from shlex import quote

from mhirt_cli.data.files import named_files, on_disk
from mhirt_cli.data.table import read_table
from mhirt_cli.errors import InputError, listing, suggestion
from mhirt_cli.model.catalogue import EXAMPLES
from mhirt_cli.run.folder import RunFolder
from mhirt_cli.spec.loader import load_spec
from mhirt_cli.starter.columns import survey
from mhirt_cli.starter.draft import draft_spec


def start(data: Path | None, example: str | None, out: Path, encoding: str | None) -> list[str]:
    """Returns what to tell the user."""
    if data and not example:
        spec = _spec_path(out, on_disk(data)[0].stem)
        table = read_table([data], encoding, [], "DATAFILE").without_blank_rows()
        named = str(data) if data.is_absolute() else os.path.relpath(data, spec.parent)
        text = draft_spec(survey(table), named, spec.name, encoding)
        files, step = {spec.name: text.encode()}, "Read and edit it, then run: mhirt check"
    elif example and not data:
        source = _example(example)
        spec = _spec_path(out, source.stem)
        files, step = _example_files(source, spec.name), "Run it with: mhirt fit"
    else:
        raise InputError(
            f"Give a data file, or --example with one of: {listing(_examples(), most=100)}."
        )
    paths = {spec.parent / name: content for name, content in files.items()}
    # Examples share data files, and one that is there already does no harm.
    if taken := [
        p for p, own in paths.items() if p.exists() and (p == spec or p.read_bytes() != own)
    ]:
        raise InputError(f"mhirt would overwrite {listing(taken)}. Name another place with --out.")
    for name, content in files.items():
        RunFolder(spec.parent).write_bytes(name, content)
    return [*(f"Wrote {path}" for path in paths), f"{step} {quote(str(spec))}"]


def _spec_path(out: Path, name: str) -> Path:
    return out if out.suffix in (".yaml", ".yml") else out / f"{name}.yaml"


def _examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted(EXAMPLES.glob("*.yaml"))}


def _example(name: str) -> Path:
    if not (path := _examples().get(name.lower().removesuffix(".yaml"))):
        advice = suggestion(name, _examples(), "`mhirt init` lists them.")
        raise InputError(f"There is no example '{name}'. {advice}")
    return path


def _example_files(source: Path, name: str) -> dict[str, bytes]:
    spec = load_spec(source)
    templates = [rule.model for rule in spec.item_model if (EXAMPLES / rule.model).is_file()]
    others = {own: (EXAMPLES / own).read_bytes() for own in (*named_files(spec), *templates)}
    return {name: spec.source.replace(f"configs/{source.name}".encode(), name.encode())} | others
