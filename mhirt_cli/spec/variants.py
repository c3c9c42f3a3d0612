"""The `variants:` section: named changes to the rest of the spec."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from mhirt_cli.errors import InputError, suggestion
from mhirt_cli.spec.fields import Text

_MERGED_LEVELS = dict.fromkeys(["data", "priors", "sampling", "scores", "fixed"], 1)
_MERGED_LEVELS |= {"clusters": 2, "simulate": 2}
"""How deep a variant's mapping adds to the spec's. Anything else replaces it whole."""


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w+-]{0,59}", name):
        raise ValueError("this names a folder, so use only letters, digits, _, + and -.")
    if name.casefold() == "tables":
        raise ValueError("the comparison's tables take that folder. Choose another name.")
    return name


VariantName = Annotated[Text, AfterValidator(_folder_name)]


def with_variant(given: dict[str, Any], name: str, path: Path) -> dict[str, Any]:
    variants = given.get("variants")
    if not isinstance(variants, dict):
        raise InputError(f"--variant: {path} has no `variants`.")
    if name not in variants:
        raise InputError(f"--variant: {path} has no '{name}'. {suggestion(name, variants)}")
    changes = variants[name] if isinstance(variants[name], dict) else {}
    if "variants" in changes:
        raise InputError(f"{path}, variant {name}: a variant cannot have variants.")
    return changed(given, changes)


def changed(given: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = given | {
        key: _merged(given.get(key), value, _MERGED_LEVELS.get(key, 0))
        for key, value in changes.items()
    }
    # An empty mapping, as in `clusters: {}`, takes a section away.
    return {key: value for key, value in merged.items() if value != {}}


def with_value(given: Any, keys: list[str], value: Any) -> Any:
    if not keys:
        return value
    usual = given if isinstance(given, dict) else {}
    return usual | {keys[0]: with_value(usual.get(keys[0]), keys[1:], value)}


def _merged(usual: Any, own: Any, levels: int) -> Any:
    if not (levels and own and isinstance(usual, dict) and isinstance(own, dict)):
        return own
    return usual | {key: _merged(usual.get(key), value, levels - 1) for key, value in own.items()}
