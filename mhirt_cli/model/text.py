"""The text of a spec's model: rendered from templates, or read from a file edited by hand."""

from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import indent

from mhirt_cli.arrays import Values
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show_statements
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.syntax import Draw, Statements, definitions, meaning, names_used, relations
from mhirt_cli.errors import InputError, suggestion
from mhirt_cli.model.assembly import assemble
from mhirt_cli.model.blocks import Block, split_name
from mhirt_cli.model.edits import PRIOR_VARIABLES
from mhirt_cli.model.priors import with_priors
from mhirt_cli.model.structure import Structure
from mhirt_cli.model.templates import OwnFile, Templates, read_own
from mhirt_cli.spec.priors import Priors


@dataclass(frozen=True)
class ModelText:
    source: Source
    trait_lists: Values
    name: str
    """What to call it in a message."""
    own_files: list[OwnFile]
    unused_files: list[Path]
    by_hand: bool = False

    @property
    def copies(self) -> dict[str, OwnFile]:
        """The user's files, by their paths in the run folder."""
        return {("" if self.by_hand else "templates/") + f.name: f for f in self.own_files}


def model_text(structure: Structure, blocks: list[Block]) -> ModelText:
    spec = structure.spec
    templates = Templates(spec.templates)
    taken = names_used(structure.statements) | structure.data(0).keys() | {"deviance"}
    items = assemble(blocks, spec, templates, taken)
    shown = show_sections(items.sections)
    source = structure.render("model", templates, items=shown)
    templates.require_all_placed()
    statements = parse(source)
    if templates.own:
        _require_priors_used(structure, templates, shown, statements)
    if spec.model:
        own = read_own(spec.model, "model.bug", "model")
        source = Source.of_file(own.text, str(own.path))
        _require_same_priors(parse(source), statements, structure, blocks)
        return ModelText(source, items.data, str(own.path), [own], [], by_hand=True)

    # An overriding structure may have parameters of its own.
    labels = _labels(statements, structure, blocks)
    priors = {k: prior for k, prior in spec.priors.of_items.items() if k not in items.labels}
    _require_known(list(priors), [*labels.values(), *items.labels])
    if priors:
        body = show_statements(with_priors(statements, priors, labels))
        source = Source.of_marked(f"model {{\n{indent(body, '  ')}\n}}\n")
    return ModelText(source, items.data, "the model", [*templates.own.values()], templates.unused())


def show_sections(sections: list[Statements]) -> str:
    return "\n\n".join(map(show_statements, sections))


def _labels(statements: Statements, structure: Structure, blocks: list[Block]) -> dict[str, str]:
    """The name under `priors:` of each random variable."""
    drawn = {r.target.name for r, _ in relations(statements) if isinstance(r, Draw)}
    drawn -= structure.variables | {block.outcome for block in blocks}
    return {name: split_name(name, blocks)[0].removesuffix("_raw") for name in sorted(drawn)}


def _require_known(names: list[str], labels: list[str]) -> None:
    for name in names:
        if name not in labels:
            advice = suggestion(name, [*labels, *Priors.model_fields])
            raise InputError(f"priors: the model has no '{name}'. {advice}")


def _require_same_priors(
    edited: Statements,
    rendered: Statements,
    structure: Structure,
    blocks: list[Block],
) -> None:
    """An edited file is fitted as it stands, so the spec must not ask for something else."""
    priors, labels = structure.spec.priors, _labels(edited, structure, blocks)
    _require_known(list(priors.of_items), list(labels.values()))
    ours, theirs = definitions(rendered), definitions(edited)
    for key in sorted(priors.model_fields_set | priors.of_items.keys()):
        names = PRIOR_VARIABLES.get(key) or {name for name in labels if labels[name] == key}
        for name in sorted(names & theirs.keys()):
            if meaning(theirs[name]) != meaning(ours.get(name, [])):
                raise InputError(
                    f"priors.{key} differs from {theirs[name][0][0].place}, and an edited model is "
                    "fitted as it stands. State the prior there, and remove it from the spec."
                )


def _require_priors_used(
    structure: Structure, templates: Templates, items: str, statements: Statements
) -> None:
    """An overriding template may have a prior written into it."""
    priors = structure.spec.priors
    for key in sorted(priors.model_fields_set & PRIOR_VARIABLES.keys()):
        usual = priors.model_copy(update={key: getattr(Priors(), key)})
        other = replace(structure, spec=structure.spec.model_copy(update={"priors": usual}))
        matters = other.statements != structure.statements
        if matters and parse(other.render("model", templates, items=items)) == statements:
            raise InputError(
                f"priors.{key} would have no effect, because the files under `templates` state "
                "that prior themselves. Remove it from one or the other."
            )
