"""The text of a spec's model: rendered from templates, or read from a file edited by hand."""

from collections.abc import Container
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import indent

from mhirt_cli.arrays import Values
from mhirt_cli.bugs.graph import parents, upstream
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show_statements
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.syntax import Statements, definitions, meaning, names_used, only, relations
from mhirt_cli.errors import InputError, suggestion
from mhirt_cli.model.anchoring.anchors import Anchors
from mhirt_cli.model.anchoring.names import LABELS, LINK
from mhirt_cli.model.anchoring.part import anchored
from mhirt_cli.model.anchoring.rewriting import require_same_anchoring
from mhirt_cli.model.assembly import assemble
from mhirt_cli.model.blocks import Block
from mhirt_cli.model.edits import PRIOR_VARIABLES
from mhirt_cli.model.identification import identified
from mhirt_cli.model.priors import prior_labels, with_priors
from mhirt_cli.model.structure.whole import Structure
from mhirt_cli.model.templates import OwnFile, Templates, read_own
from mhirt_cli.spec.priors import Priors


@dataclass(frozen=True)
class ModelText:
    source: Source
    trait_lists: Values
    name: str
    """What to call it in a message."""
    item_models: list[str]
    """What to call each block's."""
    own_files: list[OwnFile]
    unused_files: list[str]
    anchors: Anchors | None
    by_hand: bool = False

    @property
    def copies(self) -> dict[str, OwnFile]:
        """The user's files, by their paths in the run folder."""
        return {("" if self.by_hand else "templates/") + f.name: f for f in self.own_files}


def model_text(structure: Structure, blocks: list[Block]) -> ModelText:
    spec = structure.spec
    templates = Templates(spec.templates)
    taken = names_used(structure.statements) | structure.data().keys() | {"deviance", "anchor"}
    taken |= LINK if structure.spec.rescaled else set()
    items = assemble(blocks, spec, templates, taken)
    items, anchors = anchored(items, structure, blocks, templates)
    items = identified(items, structure, blocks)
    shown = show_sections(items.sections)
    source = structure.render("model", templates, items=shown)
    templates.require_all_placed()
    statements = parse(source)
    if templates.own:
        _require_priors_used(structure, templates, shown, statements)
    if spec.model:
        own = read_own(spec.model, "model.bug", "model")
        source = Source.of_file(own.text, str(own.path))
        edited = parse(source)
        _require_same_priors(edited, statements, structure, blocks, items.labels)
        if structure.spec.rescaled:
            require_same_anchoring(edited, statements, blocks if anchors else [], str(own.path))
        names = [_item_model_name(b, edited, statements, structure, own.path) for b in blocks]
        return ModelText(source, items.data, str(own.path), names, [own], [], anchors, by_hand=True)

    # An overriding structure may have parameters of its own.
    priors = {k: prior for k, prior in spec.priors.of_items.items() if k not in items.labels}
    labels = _labels(statements, structure, blocks, priors)
    _require_known(list(priors), [*labels.values(), *items.labels])
    if priors:
        body = show_statements(with_priors(statements, priors, labels))
        source = Source.of_marked(f"model {{\n{indent(body, '  ')}\n}}\n")
    names, own_files = [block.model for block in blocks], [*templates.own.values()]
    unused = templates.unused(source)
    return ModelText(source, items.data, "the model", names, own_files, unused, anchors)


def show_sections(sections: list[Statements]) -> str:
    return "\n\n".join(map(show_statements, sections))


def _labels(
    statements: Statements, structure: Structure, blocks: list[Block], named: Container[str]
) -> dict[str, str]:
    skip = structure.variables | {block.outcome for block in blocks}
    labels = prior_labels(statements, blocks, skip, named)
    return labels | {
        n: label for n, label in LABELS.items() if n in labels and structure.spec.fixed
    }


def _item_model_name(
    block: Block, edited: Statements, rendered: Statements, structure: Structure, file: Path
) -> str:
    """The file's, unless the block is still what the spec names."""

    def formula(statements: Statements) -> object:
        names = upstream(parents(statements), [block.outcome], structure.variables)
        return meaning(relations(only(statements, names)))

    return block.model if formula(edited) == formula(rendered) else file.name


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
    of_items: set[str],
) -> None:
    """An edited file is fitted as it stands, so the spec must not ask for something else."""
    priors, usual = structure.spec.priors, _labels(rendered, structure, blocks, ())
    labels = _labels(edited, structure, blocks, ()) | usual
    _require_known(
        list(priors.of_items), [*labels.values(), *map(_plain, labels.values()), *of_items]
    )
    ours, theirs = definitions(rendered), definitions(edited)
    keys = priors.model_fields_set | priors.of_items.keys()
    for key in sorted(keys | ({*PRIOR_VARIABLES, *usual.values()} if priors.paper else set())):
        names = {*structure.named(*PRIOR_VARIABLES.get(key, ()))} or {
            name for name in labels if _plain(labels[name]) == _plain(key)
        }
        for name in sorted(names & theirs.keys()):
            if meaning(theirs[name]) != meaning(ours.get(name, [])):
                raise InputError(
                    f"priors.{key if key in keys else 'paper'} differs from "
                    f"{theirs[name][0][0].place}, and an edited model is fitted as it stands. "
                    "State the prior there, and remove it from the spec."
                )


def _plain(label: str) -> str:
    return label.removesuffix("_raw")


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
