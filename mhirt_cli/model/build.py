"""A spec and its data as one BUGS model, with the evaluator of that same text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show_statements
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.syntax import Statements, names_used
from mhirt_cli.data.classical import Moments, moments
from mhirt_cli.data.dataset import Dataset
from mhirt_cli.data.responses import Responses
from mhirt_cli.model.blocks import Block, make_blocks, shared_parameters
from mhirt_cli.model.structure import Structure, one_factor_loadings
from mhirt_cli.spec.schema import Spec


@dataclass(frozen=True)
class Evaluator:
    """Probabilities of the responses, from the model's own text."""

    text: str
    data: Values
    outcomes: list[str]
    """The observed variable of each block."""
    responses: Responses

    @cached_property
    def program(self) -> Program:
        return Program(parse(self.text), self.data)

    def __getstate__(self) -> dict[str, object]:
        # The program is made of closures, so each process compiles its own.
        return {name: value for name, value in vars(self).items() if name != "program"}

    def probabilities(self, values: Values) -> Floats:
        """Responses by scores, padded with zeros."""
        tables = [self.program.probabilities(name, values) for name in self.outcomes]
        if len(tables) == 1:
            return tables[0]
        width = max(table.shape[1] for table in tables)
        return np.vstack([np.pad(t, [(0, 0), (0, width - t.shape[1])]) for t in tables])

    def log_likelihood(self, values: Values) -> Floats:
        observed = self.probabilities(values)[np.arange(len(self.responses)), self.responses.score]
        with np.errstate(divide="ignore"):
            return np.log(observed)

    def deviance(self, values: Values) -> float:
        return float(-2 * self.log_likelihood(values).sum())


@dataclass(frozen=True)
class Model:
    structure: Structure
    blocks: list[Block]
    sections: list[Statements]
    """The statements about items: shared parameters, then block by block."""
    evaluator: Evaluator
    moments: Moments
    anchor: int

    @property
    def dataset(self) -> Dataset:
        return self.structure.dataset

    @property
    def responses(self) -> Responses:
        return self.evaluator.responses

    @property
    def program(self) -> Program:
        return self.evaluator.program

    def expected_traits(self, values: Values) -> Floats:
        """Each person's traits as predicted by clusters and covariates."""
        if "expected" not in self.program.shapes:
            return np.zeros(self.responses.shape)
        return self.program.evaluate(values, ["expected"])["expected"]


def build_model(spec: Spec, dataset: Dataset) -> Model:
    structure = Structure(spec, dataset)
    blocks = make_blocks(dataset, spec.priors)
    shape = (len(dataset.ids), structure.trait_count)
    responses = Responses.of([block.items for block in blocks], shape)
    clusters = dataset.clusters if structure.random_intercepts else None
    summary = moments(responses, clusters.of_person if clusters else None)
    anchor = structure.anchor(one_factor_loadings(summary.within))

    shared, data = shared_parameters(blocks)
    sections = [shared] * bool(shared) + [block.statements() for block in blocks]
    text = structure.render("model", items=show_sections(sections))
    data |= structure.data(anchor)
    for block in blocks:
        data |= block.data(responses)
    outcomes = [block.name("y") for block in blocks]
    evaluator = Evaluator(text, used_by(text, data), outcomes, responses)
    return Model(structure, blocks, sections, evaluator, summary, anchor)


def show_sections(sections: list[Statements]) -> str:
    return "\n\n".join(map(show_statements, sections))


def used_by(text: str, values: Values) -> Values:
    """JAGS refuses data that its model does not mention."""
    used = names_used(parse(text))
    return {name: value for name, value in values.items() if name in used}
