"""How a user's model differs from the built-in structure, and what then no longer follows."""

from dataclasses import dataclass

from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.syntax import Statements, definitions, meaning, names_used
from mhirt_cli.errors import InputError
from mhirt_cli.model.structure import Structure

PRIOR_VARIABLES = {
    "loading": {"loading"},
    "effect": {"effect_W", "effect_Z"},
    "cov": {"Omega", "mixing", "scatter"},
    "cor": {"partial"},
}
"""The variables that state each prior of the structure."""
PRIORS = {name for names in PRIOR_VARIABLES.values() for name in names}
_SCORES = {"overall", "within"}
_READ_BY_NAME = ("theta1", "theta2", "u", "loading", "cor", "effect_W", "effect_Z", "Sigma")
_NEEDED_DATA = {"W": "covariates", "Z": "cluster covariates", "cluster": "cluster effects"}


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
        places = (place for name, place in self.places.items() if name not in PRIORS | _SCORES)
        return next(places, None)


def require_same_data(statements: Statements, structure: Structure, file: str) -> None:
    """Otherwise the report would describe a model that was not fitted."""
    for name in (names_used(structure.statements) - names_used(statements)) & _NEEDED_DATA.keys():
        raise InputError(
            f"The spec asks for {_NEEDED_DATA[name]}, but {file} never reads `{name}`. Remove "
            "them from the spec, or start again from the model that `mhirt render` prints."
        )


def require_same_shapes(statements: Statements, program: Program, usual: Program) -> None:
    defined = definitions(statements)
    if "theta1" not in defined:
        raise InputError("The model must define the traits, as theta1[n, v].")
    for name in (*_READ_BY_NAME, *_SCORES):
        shape = usual.shapes.get(name)
        if shape and program.shapes.get(name, shape) != shape:
            raise InputError(
                f"{defined[name][0][0].place}: mhirt reports {name} as an array of "
                f"{' by '.join(map(str, shape))}. Keep that size, or give it another name."
            )
