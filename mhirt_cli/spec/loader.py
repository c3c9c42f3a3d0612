"""A YAML file to a checked `Spec`."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any
from unicodedata import normalize

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from mhirt_cli.errors import InputError
from mhirt_cli.spec.schema import Spec
from mhirt_cli.spec.variants import with_variant

_MOST_BYTES, _MOST_LEVELS, _MOST_VALUES = 1_000_000, 20, 100_000


class _TextLoader(yaml.BaseLoader):
    """Loads every scalar as text, since YAML 1.1 would turn `no` into false and `010` into 8."""

    def construct_scalar(self, node: yaml.ScalarNode) -> str:
        # As in data files, so that an accent matches however it was typed.
        return normalize("NFC", str(super().construct_scalar(node)))

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key '{key.value}' appears twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_spec(
    path: Path,
    model: Path | None = None,
    *,
    variant: str | None = None,
    folder: Path | None = None,
    **sampling: object,
) -> Spec:
    """Read a spec. Arguments that are not None replace its `model` and `sampling` settings.
    `folder` is where it stood, if this is a copy."""
    folder, (text, given) = folder or path.parent, read_yaml(path)
    wanted = given
    if isinstance(given, dict):
        given = with_variant(given, variant, path) if variant else given
        wanted = given | {"sampling": replaced(given.get("sampling", {}), sampling)}
    spec = validated(wanted, folder, f"{path}, variant {variant}" if variant else str(path))
    spec._source, spec._given, spec._variant = text, given, variant
    return spec.model_copy(update={"model": model}) if model else spec


def read_yaml(path: Path) -> tuple[bytes, Any]:
    if path.suffix in (".bug", ".j2"):
        raise InputError(
            f"{path} is a model, but the data and labels come from a YAML spec. Name a template "
            "under the spec's `item_model`, or a whole model with `mhirt fit SPEC --model FILE`."
        )
    try:
        with path.open("rb") as file:
            text = file.read(_MOST_BYTES + 1)
        _require_modest(text, path)
        given = yaml.load(text, _TextLoader)
    except OSError as error:
        raise InputError(f"Cannot read the spec {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}{_describe_syntax(error)}") from None
    if isinstance(given, dict):
        # A section whose lines are all commented out is as good as absent.
        given = {key: value for key, value in given.items() if value != ""}
    return text, given


def validated(given: Any, folder: Path, where: str) -> Spec:
    try:
        spec = Spec.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        raise InputError(f"{where}: {_describe(error.errors()[0])}") from None
    spec._folder = folder
    return spec


def replaced(settings: object, options: dict[str, object]) -> object:
    """By those options that are not None."""
    if not isinstance(settings, dict):
        return settings
    merged = settings | {key: value for key, value in options.items() if value is not None}
    if options.get("iterations"):
        merged.pop("max_iterations", None)
    return merged


def _require_modest(text: bytes, path: Path) -> None:
    """Before anything is built from it, since aliases of aliases can grow without bound."""
    if len(text) > _MOST_BYTES:
        raise InputError(f"{path} is over {_MOST_BYTES:,} bytes, the limit for a spec. Is it data?")
    count = 0
    unfinished: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, _TextLoader):
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            unfinished.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unfinished.pop()
            sizes[anchor] = count - before
        if len(unfinished) > _MOST_LEVELS or count > _MOST_VALUES:
            raise InputError(
                f"{path}: a spec may be nested {_MOST_LEVELS} deep and hold {_MOST_VALUES:,} "
                "values, counting each use of an alias."
            )


def _describe_syntax(error: yaml.YAMLError) -> str:
    if not (isinstance(error, yaml.MarkedYAMLError) and error.problem_mark):
        return " is not UTF-8 text. Save it as UTF-8."
    message = f", line {error.problem_mark.line + 1}: {error.problem}."
    if "alias" in f"{error.context} {error.problem}":
        return f'{message} Put quotes around a pattern that starts with *, as in "*_score".'
    if "'\\t'" in message:
        return f"{message} Indent with spaces, not tabs."
    if "\N{NO-BREAK SPACE}" in (error.problem_mark.buffer or ""):
        return f"{message} The file has no-break spaces, as pasted text may. Use plain ones."
    return message


def _describe(error: ErrorDetails) -> str:
    keys = [str(part + 1) if isinstance(part, int) else part for part in error["loc"]]
    where = ".".join(key for key in keys if key != "[key]")
    if error["type"] == "missing":
        return f"the key `{where}` is required. Add it."
    if error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif error["type"] == "too_long":
        problem = f"there are {len(error['input']):,}; the limit is {error['ctx']['max_length']}."
    else:
        wanted = error["msg"].replace("Input should", "should").replace("dictionary", "mapping")
        problem = f"{wanted.split(', unable')[0]}, but is {error['input']!r}."
    return f"{where}: {problem}" if where else problem
