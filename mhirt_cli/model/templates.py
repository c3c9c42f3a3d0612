"""Finding and rendering the Jinja templates."""

import json
from functools import cache
from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

_PACKAGE = Path(__file__).resolve().parents[1]
# A checkout keeps the templates beside the package; a wheel keeps them inside it.
TEMPLATES = (_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / "templates"
SUFFIX = ".bugs.j2"


def render(name: str, **context: object) -> str:
    return _environment().get_template(name + SUFFIX).render(context)


def item_models() -> list[str]:
    return sorted(path.name.removesuffix(SUFFIX) for path in TEMPLATES.glob(f"items/*{SUFFIX}"))


@cache
def _environment() -> SandboxedEnvironment:
    environment = SandboxedEnvironment(
        loader=FileSystemLoader(TEMPLATES),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["number"] = "{:.15g}".format
    # Escapes line breaks, so that a label can never leave the comment that shows it.
    environment.filters["quoted"] = json.dumps
    return environment
