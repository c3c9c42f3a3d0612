"""Which variables of a model a run keeps, and how."""

from dataclasses import dataclass

from mhirt_cli.model.anchoring.names import MEAN, SD, WATCHED
from mhirt_cli.model.build import Model
from mhirt_cli.model.edits import PARAMETERS

_OF_PERSONS = ("theta1", "theta2", "overall", "within")


@dataclass(frozen=True)
class Recording:
    traced: list[str]
    """Parameters, kept at every draw."""
    averaged: list[str]
    """Variables of persons, clusters and responses, kept as running moments."""
    thinned: list[str]
    """Those of them that are also kept at a few hundred draws."""
    of_persons: list[str]
    """Those of them that a new person would draw afresh."""

    @classmethod
    def of(cls, model: Model) -> "Recording":
        def own(*levels: str) -> list[str]:
            pairs = ((q.variable, q.random) for q in model.quantities if q.level in levels)
            return list(dict.fromkeys(name for pair in pairs for name in pair if name))

        def built_in(*names: str) -> list[str]:
            present = model.present(*names)
            return list(dict.fromkeys([*present, *map(model.reported_as, present)]))

        persons = [*built_in(*_OF_PERSONS), *own("person", "response")]
        clusters = [*built_in("u", "xi"), *own("cluster")]
        reported = [*(q.variable for q in model.quantities), *model.present(*PARAMETERS)]
        reported += filter(model.has_link, (MEAN, SD, WATCHED))
        names = dict.fromkeys([*reported, *model.program.unknowns])
        return cls(
            traced=[name for name in names if name not in persons + clusters],
            averaged=persons + clusters,
            thinned=[*filter(model.has, _OF_PERSONS[:2]), *clusters, *model.binary_of_persons],
            of_persons=persons,
        )
