"""The built-in templates, by name."""

import re
from pathlib import Path

from mhirt_cli.errors import InputError, suggestion

_PACKAGE = Path(__file__).resolve().parents[1]
# A checkout keeps these folders beside the package; a wheel keeps them inside it.
_SHIPPED = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES, EXAMPLES = _SHIPPED / "templates", _SHIPPED / "configs"
SUFFIX = ".bugs.j2"


def built_in_names() -> dict[str, Path]:
    """The files that users may edit, by the names that `mhirt template` takes."""
    patterns = ("items/*", "model", "structure/*")
    paths = [path for pattern in patterns for path in sorted(TEMPLATES.glob(pattern + SUFFIX))]
    return {_short(path.relative_to(TEMPLATES)).removeprefix("items/"): path for path in paths}


def built_in_text(name: str) -> str:
    paths = built_in_names()
    short = name.lower().removesuffix(SUFFIX).removeprefix("items/")
    if not (path := paths.get(short) or paths.get(f"structure/{short}")):
        advice = suggestion(short, paths, "`mhirt template` lists them.")
        raise InputError(f"There is no built-in template '{name}'. {advice}")
    return path.read_text("utf-8")


def item_models(folder: Path = TEMPLATES) -> list[str]:
    return sorted(path.name.removesuffix(SUFFIX) for path in folder.glob(f"items/*{SUFFIX}"))


def listing_of_templates() -> str:
    """Each with the first sentence of its first comment."""
    lines = {"items": ["Item models, for `item_model`:"], "rest": ["", "The model around them:"]}
    for name, path in built_in_names().items():
        sentence = re.split(r"[.:](?: |$)", path.read_text("utf-8").split("\n")[0].strip("{#} "))[0]
        lines["items" if path.parent.name == "items" else "rest"].append(f"  {name:26}{sentence}")
    footer = "`mhirt template NAME > FILE` saves one to edit."
    return "\n".join([*lines["items"], *lines["rest"], "", footer, ""])


def _short(path: Path) -> str:
    return path.as_posix().removesuffix(SUFFIX)
