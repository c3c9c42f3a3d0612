"""A spec together with the files that it names, to be unpacked in any folder."""

import os
from pathlib import Path
from typing import Any

from mhirt_cli.data.files import on_disk
from mhirt_cli.errors import InputError
from mhirt_cli.spec.schema import Spec
from mhirt_cli.spec.variants import with_value

type Given = dict[str, Any]
"""A spec's keys and values, as text."""

_TEMPLATE_ENDINGS = (".j2", ".bugs", ".txt")
_WITHOUT_EFFECT = ("scores",)


def packed(given: Given, spec: Spec) -> tuple[Given, dict[str, bytes]]:
    files: dict[str, bytes] = {}

    def inside(path: Path) -> str:
        relative = Path(os.path.relpath(path, spec.folder))
        return Path(*(part.replace("..", "__") for part in relative.parts)).as_posix()

    def pack(path: Path, key: str) -> str:
        found = [on_disk(path)[0]]
        if path.is_dir():
            found = [file for file in sorted(path.rglob("*")) if file.suffix in _TEMPLATE_ENDINGS]
        try:
            files.update({inside(file): file.read_bytes() for file in found})
        except OSError as error:
            raise InputError(
                f"{key}: cannot read {path}: {error.strerror}. Paths are relative to the spec."
            ) from None
        return inside(path)

    named = {
        "data.item_table": spec.data.item_table,
        "fixed.file": spec.fixed and spec.fixed.file,
        "templates": spec.templates,
        "model": spec.model,
    }
    for key, path in named.items():
        if path:
            given = with_value(given, key.split("."), pack(path, key))
    rules = given["item_model"] if isinstance(given["item_model"], list) else [{}]
    for k, rule in enumerate(spec.item_model):
        path = spec.folder / Path(rule.model).expanduser()
        name = pack(path, "item_model") if path.suffix or path.is_file() else rule.model
        rules = [*rules[:k], rules[k] | {"model": name}, *rules[k + 1 :]]
    kept = {key: value for key, value in given.items() if key not in _WITHOUT_EFFECT}
    return kept | {"item_model": rules}, files
