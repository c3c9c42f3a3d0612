"""run.json: what a run is a run of, so that it is resumed only with the same."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, Self

from mhirt_cli.data.files import named_files
from mhirt_cli.errors import InputError, listing
from mhirt_cli.model.build import Model
from mhirt_cli.run.claims import IDENTITY, damaged_identity, read_identity
from mhirt_cli.run.folder import FORMAT, RunFolder
from mhirt_cli.spec.schema import LENGTH_KEYS, Spec

_LENGTHS = {f"sampling.{key}" for key in LENGTH_KEYS}
_AFTER_SAMPLING = ("simulate", "study", "scores", "variants")
"""Sections that have no bearing on the draws. A variant's own settings stand in the others."""


@dataclass(frozen=True)
class Identity:
    spec_name: str
    spec: dict[str, Any]
    """Its values by their dotted keys. Comments and layout do not count."""
    options: dict[str, Any]
    """The engine and the seed in use, and the `--iterations` that it has yet to reach."""
    files: dict[str, str]
    templates: dict[str, str]
    """SHA-256 of the data files, and of the user's own templates."""
    model: str
    """SHA-256 of the BUGS model, without its comments, and of its data."""

    @classmethod
    def of(cls, path: Path, model: Model) -> Self:
        spec = model.structure.spec
        templates = {file.name: file.sha256 for file in model.text.own_files}
        digest = sha256(_code(model.evaluator.text).encode())
        for name, values in sorted(model.evaluator.data.items()):
            # Rounded, since the last digits of a centred covariate differ by machine.
            digest.update(name.encode() + (values.round(6) + 0.0).astype("<f4").tobytes())
        options = {"engine": spec.sampling.engine, "seed": spec.sampling.seed}
        return cls(
            path.name, _flat(spec.given), options, file_hashes(spec), templates, digest.hexdigest()
        )

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        try:
            return cls(**read_identity(folder.path))
        except TypeError:
            raise damaged_identity(folder.path) from None

    def write(self, folder: RunFolder) -> None:
        folder.write_json(IDENTITY, {"format": FORMAT, **asdict(self)})

    def continued_with(self, spec: Spec) -> Self:
        """A length that is changed in the spec takes over from an earlier `--iterations`."""
        changed = _changed(self.spec, _flat(spec.given))
        if fixed := [key for key in changed if key not in _LENGTHS]:
            raise _refusal(f"the spec's {listing(fixed)}")
        lengthened = {*changed} - {"sampling.parallel"}
        options = {k: v for k, v in self.options.items() if not (lengthened and k == "iterations")}
        return replace(self, options=options)

    def require_same_inputs(self, spec: Spec, options: dict[str, Any]) -> None:
        changed = [f"--{key}" for key in _changed(self.options, options) if key != "iterations"]
        # A file that cannot be read gets its own message, when the data are loaded.
        if changed := changed + _changed(self.files, self.files | file_hashes(spec)):
            raise _refusal(listing(changed))

    def require_same_model(self, now: Self) -> None:
        if changed := _changed(self.templates, now.templates):
            raise _refusal(listing(changed))
        if self.model != now.model:
            raise _refusal("the model that this version of mhirt makes of the spec")


def require_unedited_copy(folder: RunFolder, model: Model) -> None:
    copy = folder.path / "model.bug"
    if copy.exists() and _code(copy.read_text("utf-8", "replace")) != _code(model.evaluator.text):
        raise InputError(f"--resume would overwrite your edits in {copy}. Move that file first.")


def _code(text: str) -> str:
    return re.sub(r"#.*|\s", "", text)


def _refusal(what: str) -> InputError:
    return InputError(
        f"--resume: {what} changed since the run began, so its draws are of another fit. Undo "
        "the change, or start a new run without --resume."
    )


def _changed(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [key for key in before | now if before.get(key) != now.get(key)]


def _flat(given: dict[str, Any]) -> dict[str, Any]:
    flat = {section: value for section, value in given.items() if section not in _AFTER_SAMPLING}
    for section in ("data", "sampling"):
        flat |= {f"{section}.{key}": value for key, value in flat.pop(section, {}).items()}
    return flat


def file_hashes(spec: Spec) -> dict[str, str]:
    hashes = {}
    for name, path in named_files(spec).items():
        with suppress(OSError), path.open("rb") as file:
            hashes[name] = file_digest(file, "sha256").hexdigest()
    return hashes
