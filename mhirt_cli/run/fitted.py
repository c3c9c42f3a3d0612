"""A fitted model that needs no spec, template or data file: its BUGS text and data, and joint
draws of all but the persons. It can be applied to persons other than its own."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy.special import ndtr

from mhirt_cli.arrays import Bools, Floats, Ints, Values, evenly_spaced
from mhirt_cli.bugs.graph import parents, upstream
from mhirt_cli.bugs.printer import show_statements
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.syntax import BugsError, Unsupported, only
from mhirt_cli.data.responses import Responses
from mhirt_cli.model.evaluator import Evaluator
from mhirt_cli.model.structure.paths import Paths
from mhirt_cli.model.structure.terms import Level
from mhirt_cli.run.checkpoints import array_group
from mhirt_cli.run.folder import SAVED, RunFolder

_RESPONSE_ARRAYS = ("person", "item", "score", "trait_of_item", "categories_of_item")
_FACTS, _ARRAYS = f"{SAVED}/model.json", f"{SAVED}/model.npz"


class Anatomy(BaseModel):
    """What the model's variables belong to."""

    text: str
    of_responses: dict[str, list[str]]
    """For each block's outcome, the template's data that have a value for each response."""
    of_persons: list[str]
    """The data that have a row for each person."""
    own_of_persons: dict[str, tuple[int, ...]]
    """The shapes of a template's random variables of persons, with -1 for the persons."""
    binary: list[str]
    """Those of them that are 0 or 1."""
    own_of_clusters: list[str]
    constants: list[str]
    """Computed from the data, as the length of a test is. They keep the values that they had."""
    scores: dict[str, tuple[str, list[int | None]]]
    """The variable and the index of each reported score, with None for the persons."""
    chains: int
    item_obstacle: str | None
    structure_obstacle: str | None
    """Why the items' formulas, or the traits' distribution, cannot be applied to other persons."""
    paths: Paths
    levels: list[Level]


@dataclass(frozen=True)
class Fitted:
    anatomy: Anatomy
    data: Values
    responses: Responses
    draws: Values
    """By draw, chain after chain."""
    theta: Floats
    """The posterior means of the persons' traits, and their SDs."""
    compiled: Evaluator | None = None
    """An evaluator of this text and data, if there is one already. They are large."""

    def save(self, folder: RunFolder) -> None:
        arrays = {f"data/{name}": _narrowed(values) for name, values in self.data.items()}
        arrays |= {f"draws/{name}": values for name, values in self.draws.items()}
        arrays |= {name: _narrowed(getattr(self.responses, name)) for name in _RESPONSE_ARRAYS}
        folder.write_text(_FACTS, self.anatomy.model_dump_json(indent=1))
        with folder.writing(_ARRAYS) as file:
            np.savez(file, allow_pickle=False, theta=self.theta, **arrays)

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        anatomy = Anatomy.model_validate_json((folder.path / _FACTS).read_bytes())
        with np.load(folder.path / _ARRAYS, allow_pickle=False) as file:
            data, draws = (
                {name: own.astype(float) for name, own in array_group(file, group).items()}
                for group in ("data", "draws")
            )
            own = {name: file[name].astype(np.intp) for name in _RESPONSE_ARRAYS}
            theta = file["theta"]
        responses = Responses(**own, row=own["person"], shape=theta.shape[1:])
        return cls(anatomy, data, responses, draws, theta)

    def __len__(self) -> int:
        return len(self.draws["deviance"])

    def joint(self, count: int | None = None) -> Iterator[Values]:
        for number in evenly_spaced(len(self), count or len(self)):
            yield {name: values[number] for name, values in self.draws.items()}

    def require_applicable(self, structure: bool) -> None:
        anatomy = self.anatomy
        if obstacle := anatomy.item_obstacle or (anatomy.structure_obstacle if structure else None):
            raise Unsupported(obstacle)

    @cached_property
    def evaluator(self) -> Evaluator:
        if self.compiled:
            return self.compiled
        source = Source.of_file(self.anatomy.text, "model.bug")
        data = {k: v for k, v in self.data.items() if k not in self.anatomy.constants}
        return Evaluator(source, data, list(self.anatomy.of_responses), self.responses)

    @cached_property
    def blocks(self) -> dict[str, slice]:
        """Where each outcome's responses lie among all."""
        outcomes = self.anatomy.of_responses
        ends = accumulate((len(self.data[outcome]) for outcome in outcomes), initial=0)
        return {name: slice(*own) for name, own in zip(outcomes, pairwise(ends), strict=True)}

    def in_block(self, outcome: str, rows: Ints) -> Bools:
        return (rows >= self.blocks[outcome].start) & (rows < self.blocks[outcome].stop)

    def evaluator_for(
        self, like: Ints, responses: Responses, data: Values, also: Iterable[str] = ()
    ) -> Evaluator:
        """For other responses. Each is to the same item as the one of ours that `like` names, in
        the order of the blocks, and shares whatever `data` does not replace."""
        known, outcomes = self.data | {"N": np.array(float(responses.shape[0]))}, []
        for outcome, names in self.anatomy.of_responses.items():
            suffix, first = outcome[1:], self.blocks[outcome].start
            own = self.in_block(outcome, like)
            known |= {name: self.data[name][like[own] - first] for name in [outcome, *names]}
            known[outcome] += responses.score[own] - self.responses.score[like[own]]
            known[f"person{suffix}"] = responses.person[own] + 1.0
            known[f"R{suffix}"] = np.array(float(own.sum()))
            outcomes += [outcome] * bool(own.any())
        statements = self.evaluator.statements
        wanted = [*outcomes, *self.anatomy.own_of_persons, *also]
        body = only(statements, upstream(parents(statements), wanted, self.anatomy.constants))
        source = Source.of_marked(f"model {{\n{show_statements(body)}\n}}")
        evaluator = Evaluator(source, known | data, outcomes, responses)
        try:
            _ = evaluator.program
        except BugsError as error:
            raise Unsupported(f"The model holds only for its own persons. {error}") from None
        return evaluator

    def applied_to(self, evaluator: Evaluator, theta: Floats) -> Self:
        """The same draws, for the persons of an evaluator from `evaluator_for`."""
        blocks = {outcome: self.anatomy.of_responses[outcome] for outcome in evaluator.outcomes}
        changes = {"text": evaluator.text, "of_responses": blocks, "constants": []}
        anatomy = self.anatomy.model_copy(update=changes)
        return type(self)(
            anatomy, evaluator.data, evaluator.responses, self.draws, theta, evaluator
        )

    def subset(self, like: Ints, person: Ints, like_person: Ints) -> Evaluator:
        """For copies of some of our responses, given by copies of some of our persons."""
        ours = self.responses
        picked = {name: getattr(ours, name)[like] for name in ("item", "score", "row")}
        responses = replace(ours, person=person, shape=(len(like_person), ours.shape[1]), **picked)
        data = {name: self.data[name][like_person] for name in self.anatomy.of_persons}
        return self.evaluator_for(like, responses, data)

    @property
    def own_count(self) -> int:
        """How many random variables a template gives each person."""
        return sum(-math.prod(shape) for shape in self.anatomy.own_of_persons.values())

    def as_own_variables(self, columns: Floats) -> Values:
        """From a row for each person to the shapes of a template's variables."""
        values, first = {}, 0
        for name, shape in self.anatomy.own_of_persons.items():
            axis, end = shape.index(-1), first - math.prod(shape)
            own = columns[:, first:end].reshape(len(columns), *shape[:axis], *shape[axis + 1 :])
            values[name], first = np.moveaxis(own, 0, axis), end
        return values

    def with_persons(
        self, evaluator: Evaluator, draw: Values, theta: Floats, normals: Floats
    ) -> Values:
        """`normals` has a column for each of a person's own variables, and sets its quantile."""
        shares = self.as_own_variables(ndtr(normals))
        return evaluator.program.choose(
            draw | {"theta1": theta}, shares, lambda n, at, law: law.quantiles(shares[n].take(at))
        )

    def within(self, draw: Values) -> Floats:
        """The traits' covariance around their expected values."""
        count = self.anatomy.paths.measured
        return self.anatomy.paths.covariance_at(draw)[:count, :count]


def _narrowed(values: Floats | Ints) -> Floats | Ints:
    """Most of the data are small whole numbers."""
    whole = values.size and (values % 1 == 0).all() and values.min() >= 0 and values.max() < 2**32
    return values.astype(np.min_scalar_type(int(values.max()))) if whole else values
