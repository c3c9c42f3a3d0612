"""JAGS' errors, restated with the user's files, lines, persons and items."""

import re

from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Call, Relation, definitions, relations, right_side
from mhirt_cli.engines.jags.job import JagsFailure
from mhirt_cli.errors import InputError, MhirtError, SamplingError
from mhirt_cli.model.build import Model
from mhirt_cli.model.locating import describe_cell

_NOISE = r"RUNTIME ERROR:|Error parsing model file:|Model code:.*|Compilation error on line \d+\."
_NODE = r"([A-Za-z][\w.]*?)(?:\.w|\.intercept)?(?:\[([\d,: ]+)\])?(?![\w.\[])"
_MEANINGS = {
    "Invalid parent values": "An argument is outside the range that it allows.",
    "inconsistent with parents": "The model gives this value a chance of 0.",
    "Unable to find appropriate sampler": "JAGS has no sampler for this use of its distribution.",
}


def explain(model: Model, source: Source, error: MhirtError) -> MhirtError:
    """`source` is the text that JAGS was given."""
    if not isinstance(error, JagsFailure):
        return error
    said = " ".join(str(error).split())
    line = re.search(r"line (\d+)", said)
    relation = None if line else _culprit(model, said)
    words = re.sub(r"(?<=node )" + _NODE, lambda n: _in_words(model, n), re.sub(_NOISE, "", said))
    words = re.sub(r" \(line \d+\)| on line \d+", "", words).strip(" .")
    meaning = "".join(f" {text}" for phrase, text in _MEANINGS.items() if phrase in said)
    message = f"JAGS stopped: {words}.{meaning}"
    if relation:
        message = about(relation, message)
    elif line and int(line[1]) <= len(source.places):
        text, where = source.lines()[int(line[1]) - 1]
        message = f"{where}: {message}\n    {text.strip()}"
    return (InputError if model.text.own_files else SamplingError)(message)


def _culprit(model: Model, said: str) -> Relation | None:
    """The relation that defines the node, or else one that calls the function, that JAGS names."""
    statements = model.evaluator.statements
    if (node := re.search("node " + _NODE, said)) and node[1] in model.program.shapes:
        return definitions(statements)[node[1]][0][0]
    named = set(re.findall(r"(?:function|distribution|argument to|node) ([\w.]+)", said))
    callers = [
        relation
        for relation, _ in relations(statements)
        if any(isinstance(part, Call) and part.function in named for part in right_side(relation))
    ]
    return min(callers, key=lambda relation: relation.place.startswith("built-in"), default=None)


def _in_words(model: Model, node: re.Match[str]) -> str:
    if node[1] not in model.program.shapes:
        return node[0]
    cell = tuple(int(index.split(":")[0]) - 1 for index in (node[2] or "").split(",") if index)
    return describe_cell(model, node[1], cell) + ":"
