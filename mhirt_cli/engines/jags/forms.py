"""Which form of a model JAGS samples fastest for these data."""

import re

import numpy as np

from mhirt_cli.bugs.graph import upstream
from mhirt_cli.bugs.steps import operands_of
from mhirt_cli.bugs.syntax import Assignment, Call, Draw, Variable, definitions, names_used
from mhirt_cli.model.build import Model
from mhirt_cli.model.edits import PRIORS
from mhirt_cli.model.guess import Guess
from mhirt_cli.model.structure.sketch import LEAST_VARIANCE
from mhirt_cli.model.structure.terms import family
from mhirt_cli.model.valleys import find_valleys

TAKEN_OVER = (*PRIORS, "cor", "implied", "residual")
"""The structure's parameters, which the tuned forms keep as the model states them."""
_WEAK_SIGNAL = 0.3
"""Below this ratio of true to error variance, the non-centred form mixes faster."""


def choose_form(model: Model, guess: Guess) -> str:
    """By how well the items measure the least variable combination of the traits."""
    if not _tunable(model, guess):
        return "plain"
    structure = model.structure
    torn = model.orientation.signed.any() and np.isfinite(find_valleys(model, guess.values)).any()
    # Outside the glm module's block, a non-centred vector of effects can only take a random walk.
    vectors = any(level.covariance == "full" and level.rows[1:] for level in structure.levels)
    if torn or structure.trait_count == 1 or (vectors and not _suits_glm(model)):
        return "centred"
    root = np.sqrt(guess.information.mean(axis=0))
    # A variance at the sketch's floor may be anything below it.
    within = model.sketch.within - LEAST_VARIANCE / 2 * np.eye(len(root))
    signal = np.linalg.eigvalsh(within * np.outer(root, root))[0]
    return "noncentred" if signal < _WEAK_SIGNAL else "centred"


def origin_is_slow(model: Model) -> bool:
    """Whether the glm module's block would hold the clusters but not the steps they move with."""
    free = any(top.covariance in ("full", "diagonal") for top in model.structure.levels[-1:])
    return free and any(map(_is_ordered, _response_laws(model)))


def kept_as_written(model: Model) -> set[str]:
    """All but the structure's variables of persons and clusters, unless the items read those."""
    program = model.program
    own = {*program.unknowns, *program.observed} - model.structure.variables
    return upstream(program.parents, {*own, *model.present(*TAKEN_OVER)}, ["theta1"])


def _tunable(model: Model, guess: Guess) -> bool:
    """Whether the tuned forms, which rewrite the built-in persons and clusters, are this model."""
    program, usual = model.program, model.structure.variables
    if model.edits.of_traits or not guess.complete or program.blocked():
        return False
    of_persons = {n for n in usual if {"N", "G"} & {*map(family, program.parents.get(n, ()))}}
    names = names_used(model.evaluator.statements)
    taken = (re.fullmatch(r"(.+)\.(w|intercept|pivot|per\..+)|.+\.s", name) for name in names)
    clashes = any(found and found[1] in (None, *names) for found in taken)
    return not (kept_as_written(model) & (of_persons | {"precision"} & usual) or clashes)


def _suits_glm(model: Model) -> bool:
    defined = definitions(model.evaluator.statements)

    def has_plain_link(law: Call) -> bool:
        chance = law.arguments[0]
        own = defined.get(chance.name, []) if isinstance(chance, Variable) else []
        formulas = [chance, *(operands_of(r)[0] for r, _ in own if isinstance(r, Assignment))]
        return any(isinstance(f, Call) and f.function in ("ilogit", "phi") for f in formulas)

    return all(_is_ordered(law) or has_plain_link(law) for law in _response_laws(model))


def _response_laws(model: Model) -> list[Call]:
    defined = definitions(model.evaluator.statements)
    found = (relation for name in model.evaluator.outcomes for relation, _ in defined[name])
    return [relation.distribution for relation in found if isinstance(relation, Draw)]


def _is_ordered(law: Call) -> bool:
    return law.function.startswith("dordered.")
