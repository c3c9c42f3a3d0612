"""Probabilities of the responses, from the model's own text."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.distributions import CATEGORICAL, CONTINUOUS
from mhirt_cli.bugs.graph import upstream
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.steps import about
from mhirt_cli.bugs.syntax import Draw, Statements, names_in, relations
from mhirt_cli.data.responses import Responses
from mhirt_cli.model.structure.conditionals import expected_traits


@dataclass(frozen=True)
class Evaluator:
    source: Source
    data: Values
    outcomes: list[str]
    """The observed variable of each block."""
    responses: Responses

    @property
    def text(self) -> str:
        return self.source.text

    @cached_property
    def statements(self) -> Statements:
        return parse(self.source)

    @cached_property
    def program(self) -> Program:
        return Program(self.statements, self.data)

    @property
    def read_by_items(self) -> set[str]:
        """All that the responses depend on, other than by way of the traits."""
        return upstream(self.program.parents, self.outcomes, ["theta1"])

    def __getstate__(self) -> dict[str, object]:
        # The program is made of closures, so each process compiles its own.
        return {name: value for name, value in vars(self).items() if name != "program"}

    @cached_property
    def obstacle(self) -> str | None:
        """Why only JAGS can compute the likelihood, if that is so."""
        if obstacle := self.program.obstacle(self.program.observed, self.program.unknowns):
            return obstacle
        for draw, _ in relations(self.statements):
            if isinstance(draw, Draw) and (name := draw.target.name) in self.program.observed:
                law = draw.distribution.function
                if law not in CATEGORICAL and (name in self.outcomes or law not in CONTINUOUS):
                    return about(draw, f"mhirt cannot compute the chance of a response from {law}")
        return None

    def drawing_obstacle(self, wanted: list[str], given: Iterable[str]) -> str | None:
        """Why observed variables cannot be drawn anew from those given, if they cannot."""
        needed = self.program.needs(wanted, given)
        for relation, loops in relations(self.statements):
            read = names_in(relation, loops) & {*self.program.observed}
            if read and relation.target.name in needed:
                return about(relation, f"this reads {min(read)}, which new persons would not share")
        return self.obstacle or self.program.obstacle(wanted, given)

    def expected_traits(self, values: Values) -> Floats:
        return expected_traits(self.program, values, self.responses.shape)

    def probabilities(self, values: Values) -> Floats:
        """Responses by scores, padded with zeros."""
        tables = [self.program.probabilities(name, values) for name in self.outcomes]
        width = max(self.responses.categories_of_item.max(), *(t.shape[1] for t in tables))
        if len(tables) == 1 and tables[0].shape[1] == width:
            return tables[0]
        return np.vstack([np.pad(t, [(0, 0), (0, width - t.shape[1])]) for t in tables])

    def log_likelihood(self, values: Values) -> Floats:
        observed = self.probabilities(values)[np.arange(len(self.responses)), self.responses.score]
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(observed)

    def deviance(self, values: Values) -> float:
        return float(-2 * self.log_likelihood(values).sum())

    def other_deviance(self, values: Values) -> float:
        """Of any data that the model explains besides the responses, such as response times."""
        names = (name for name in self.program.observed if name not in self.outcomes)
        laws = ((name, *part) for name in names for part in self.program.laws(name, values))
        return -2 * sum(law.log_density(self.data[n].take(cells)).sum() for n, cells, law in laws)
