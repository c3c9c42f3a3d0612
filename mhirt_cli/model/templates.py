"""Finding and rendering the Jinja templates: a project's own first, then the built-in ones."""

import hashlib
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import (
    BaseLoader,
    Environment,
    StrictUndefined,
    Template,
    TemplateNotFound,
    TemplateSyntaxError,
)
from jinja2 import nodes as jinja
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from jinja2.loaders import split_template_path
from jinja2.sandbox import ImmutableSandboxedEnvironment

from mhirt_cli.bugs.source import Source, marked, place
from mhirt_cli.errors import InputError, listing, suggestion
from mhirt_cli.model.catalogue import SUFFIX, TEMPLATES, built_in_names, item_models

_ORIGINAL = "builtin/"
"""Reaches a built-in file from the one that overrides it."""


@dataclass(frozen=True)
class OwnFile:
    """One of the user's files, as it was read."""

    path: Path
    name: str
    """Its path in a folder of templates."""
    text: str

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


def read_own(path: Path, name: str, key: str) -> OwnFile:
    try:
        # A last line without its line break would get no mark.
        return OwnFile(path, name, path.read_text("utf-8-sig").removesuffix("\n") + "\n")
    except OSError as error:
        raise InputError(f"{key}: cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{key}: {path} is not UTF-8 text. Save it as UTF-8.") from None


class Templates(BaseLoader):
    def __init__(self, folder: Path | None = None) -> None:
        if folder and not folder.is_dir():
            raise InputError(
                f"templates: {folder} is not a folder. Paths are relative to the spec."
            )
        self._folder = folder
        self.own: dict[str, OwnFile] = {}
        """The user's files that have been used."""
        self._shown: set[str] = set()
        self._blocks: dict[str, set[str]] = {}
        """The places of the lines of each overriding block."""
        self._environment = _JINJA.overlay(loader=self)

    def render(self, name: str, **context: object) -> Source:
        return self._rendered(name + SUFFIX, context)

    def item_model(self, model: str, beside: Path) -> Source:
        """`model` is the name of a template, or the path of one."""
        known = {name.casefold(): name for f in self._folders for name in item_models(f)}
        if model.casefold() in known:
            return self.render(f"items/{known[model.casefold()]}")
        path = beside / Path(model).expanduser()
        if not (path.suffix or "/" in model or path.is_file()):
            raise InputError(f"item_model: '{model}' is unknown. {suggestion(model, known)}")
        name = path.name
        while name in self.own:
            name = f"_{name}"
        self.own[name] = read_own(path, name, "item_model")
        return self._rendered(name, {})

    def require_all_placed(self) -> None:
        """A file that was meant to override another must not be passed over in silence."""
        originals = {path.name.split(".")[0]: path for path in TEMPLATES.rglob(f"*{SUFFIX}")}
        used = {file.path.resolve() for file in self.own.values()}
        for path in sorted(self._folder.rglob("*.*")) if self._folder else ():
            original = originals.get(path.name.split(".")[0].casefold())
            if (
                not original
                or path.resolve() in used
                or path.suffix not in (".j2", ".bugs", ".txt")
            ):
                continue
            proper = original.relative_to(TEMPLATES)
            if original not in built_in_names().values():
                raise InputError(
                    f"templates: {path} would change how JAGS samples a model, and not the model, "
                    "so results could differ from model.bug. Remove it."
                )
            if self._folder and not (self._folder / proper).is_file():
                raise InputError(
                    f"templates: {path} overrides nothing. Move it to {self._folder / proper}, "
                    "or give it a name of its own."
                )

    def unused(self, rendered: Source) -> list[str]:
        """The folder's files, and the blocks of those in use, that this model has no place for."""
        used = {file.path.resolve() for file in self.own.values()}
        found = sorted(self._folder.rglob("*.j2")) if self._folder else []
        idle = (name for name, lines in self._blocks.items() if lines.isdisjoint(rendered.places))
        return [*(str(path) for path in found if path.resolve() not in used), *idle]

    def load(self, environment: Environment, name: str, globals: Any = None) -> Template:
        """The models of a study or a comparison read their files afresh, but compile them once."""
        text, shown, _ = self.get_source(environment, name)
        return Template.from_code(environment, _compiled(text, name, shown), globals)

    def get_source(self, environment: Environment, template: str) -> tuple[str, str, None]:
        parts = split_template_path(template.removeprefix(_ORIGINAL))
        overridable = template not in self.own and not template.startswith(_ORIGINAL)
        if self._folder and overridable and (path := self._folder.joinpath(*parts)).is_file():
            self.own[template] = read_own(path, template, "templates")
        if own := self.own.get(template):
            self._shown.add(str(own.path))
            self._require_effective_blocks(own)
            return own.text, str(own.path), None
        if not (path := TEMPLATES.joinpath(*parts)).is_file():
            raise TemplateNotFound(template)
        self._shown.add(shown := f"built-in {'/'.join(parts)}")
        return path.read_text("utf-8"), shown, None

    @property
    def _folders(self) -> list[Path]:
        return [TEMPLATES, *filter(None, [self._folder])]

    def _rendered(self, name: str, context: dict[str, object]) -> Source:
        try:
            return Source.of_marked(self._environment.get_template(name).render(context))
        except InputError:
            raise
        except TemplateSyntaxError as error:
            hint = " Jinja reads {# as its own comment: write { # instead." * (
                "comment" in str(error)
            )
            where = place(str(error.filename or error.name), error.lineno)
            raise InputError(f"{where}: {str(error.message).rstrip('.')}.{hint}") from None
        except Exception as error:
            # A template can raise whatever its expressions can.
            frames = traceback.extract_tb(error.__traceback__)
            frame = next((f for f in reversed(frames) if f.filename in self._shown), None)
            if not frame:
                raise
            raise InputError(f"{place(frame.filename, frame.lineno or 1)}: {_why(error)}") from None

    def _require_effective_blocks(self, file: OwnFile) -> None:
        """Jinja drops unknown blocks, and text outside blocks, from a file that extends another."""
        tree = self._environment.parse(file.text, filename=str(file.path))
        parent = getattr(getattr(tree.find(jinja.Extends), "template", None), "value", None)
        if not parent:
            return
        if parent == file.name:
            raise InputError(f'{file.path} extends itself. Write "{_ORIGINAL}{parent}".')
        inherited = self._environment.parse(self.get_source(self._environment, parent)[0])
        blocks = [block.name for block in inherited.find_all(jinja.Block)]
        for node in tree.body:
            where = place(str(file.path), node.lineno)
            if isinstance(node, jinja.Block) and node.name not in blocks:
                advice = f"It has: {listing(blocks)}." if blocks else "Override the whole file."
                if not inherited.find(jinja.Extends):
                    raise InputError(f"{where}: {parent} has no block '{node.name}'. {advice}")
            texts = (Source.of_marked(text.data) for text in node.find_all(jinja.TemplateData))
            lines = [pair for text in texts for pair in text.lines() if _says_something(pair[0])]
            if isinstance(node, jinja.Block) and lines:
                self._blocks[f"block {node.name} of {file.path}"] = {at for _, at in lines}
            elif isinstance(node, jinja.Output) and lines:
                raise InputError(
                    f"{lines[0][1] or where}: a file that extends another is used only for its "
                    "blocks. Move this line into one."
                )


class _MarkLines(Extension):
    """Ends each line of a template's text with its place, which then survives any rendering."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == "data":
                *lines, last = token.value.split("\n")
                numbered = enumerate(lines, token.lineno)
                lines = [marked(line, place(str(stream.filename), n)) for n, line in numbered]
                token = Token(token.lineno, token.type, "\n".join([*lines, last]))
            yield token


def _says_something(line: str) -> bool:
    code, _, comment = line.partition("#")
    return bool(code.strip()) or comment.startswith(":")


def _why(error: Exception) -> str:
    if isinstance(error, TemplateNotFound):
        return f"there is no template '{error.name}'."
    if isinstance(error, RecursionError):
        return f'this includes itself. The built-in file is "{_ORIGINAL}" and then its name.'
    return f"{error}."


_JINJA = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True, extensions=[_MarkLines]
)
_JINJA.filters["number"] = "{:.15g}".format
_compiled = lru_cache(_JINJA.compile)
BUILT_IN = Templates()
