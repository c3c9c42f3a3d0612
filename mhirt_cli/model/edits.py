"""How a user's model differs from the built-in structure, and what then no longer follows."""

from dataclasses import dataclass

from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.syntax import Statements, definitions, meaning, names_used
from mhirt_cli.errors import InputError
from mhirt_cli.model.structure.terms import family
from mhirt_cli.model.structure.whole import Structure

PRIOR_VARIABLES = {
    "loading": {"loading", "alone", "unbounded", "shrinkage"},
    "effect": {"effect_W", "effect_Z", "effect_X"},
    "cov": {"Omega", "mixing", "scatter", "lambda"},
    "cor": {"partial"},
}
"""The variables that state each prior of the structure, at any level."""
PRIORS = {name for names in PRIOR_VARIABLES.values() for name in names}
_SCORES = {"overall", "within", "between"}
PARAMETERS = ("loading", "cor", "effect_W", "effect_Z", "effect_X", "lambda", "Sigma")
_READ_BY_NAME = {"theta1", "theta2", "u", "xi", *PARAMETERS, *_SCORES}
_NEEDED_DATA = {
    "W": "covariates",
    "Z": "cluster covariates",
    "cluster": "cluster effects",
    "X": "predictors of slopes",
}


@dataclass(frozen=True)
class Edits:
    places: dict[str, str]
    """Where each variable of the built-in structure is defined otherwise."""

    @classmethod
    def of(cls, statements: Statements, structure: Structure, file: str) -> "Edits":
        theirs, places = definitions(statements), {}
        for name, found in definitions(structure.statements).items():
            own, usual = theirs.get(name, []), meaning(found)
            if meaning(own) != usual:
                changed = (pair[0].place for pair in own if not meaning([pair]) <= usual)
                places[name] = next(changed, f"{file}, which lacks a part of {name},")
        return cls(places)

    @property
    def of_traits(self) -> str | None:
        """Where more than a prior is changed, so that formulas about the traits may not hold."""
        places = (at for name, at in self.places.items() if family(name) not in PRIORS | _SCORES)
        return next(places, None)


def require_same_data(statements: Statements, structure: Structure, file: str) -> None:
    """Otherwise the report would describe a model that was not fitted."""
    unread = names_used(structure.statements) - names_used(statements)
    for name in (name for name in sorted(unread) if family(name) in _NEEDED_DATA):
        raise InputError(
            f"The spec asks for {_NEEDED_DATA[family(name)]}, but {file} never reads `{name}`. "
            "Remove them from the spec, or start again from the model that `mhirt render` prints."
        )


def require_same_shapes(statements: Statements, program: Program, usual: Program) -> None:
    defined = definitions(statements)
    if "theta1" not in defined:
        raise InputError("The model must define the traits, as theta1[n, v].")
    for name, shape in usual.shapes.items():
        if family(name) in _READ_BY_NAME and program.shapes.get(name, shape) != shape:
            raise InputError(
                f"{defined[name][0][0].place}: mhirt reports {name} as an array of "
                f"{' by '.join(map(str, shape))}. Keep that size, or give it another name."
            )
