"""What a spec may say. docs/spec.md describes every key."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from mhirt_cli.spec.clusters import Cluster
from mhirt_cli.spec.covariates import PersonCovariates
from mhirt_cli.spec.data import Data, ItemRule
from mhirt_cli.spec.dif import Dif
from mhirt_cli.spec.fields import File, Section, Text
from mhirt_cli.spec.fixed import Fixed
from mhirt_cli.spec.priors import Priors
from mhirt_cli.spec.scores import Scores
from mhirt_cli.spec.simulation import Simulation
from mhirt_cli.spec.study import Study
from mhirt_cli.spec.traits import Trait, require_sound_paths
from mhirt_cli.spec.variants import VariantName

MAX_TRAITS, MAX_LEVELS, MAX_VARIANTS = 50, 8, 50
LENGTH_KEYS = ("iterations", "max_iterations", "rhat", "ess", "parallel")
"""The settings that may change when a run is resumed."""


class ModelRule(ItemRule):
    model: Text


def _model_rules(given: Any) -> Any:
    return [{"model": given}] if isinstance(given, str) else given


class Identification(Section):
    origin: Literal["persons", "items"] = "persons"
    """Whose mean is 0 in the results: the persons', or the difficulties'."""
    unit: Literal["residual_sd", "first_slope"] = "residual_sd"
    """What is 1 in the results: each trait's residual SD, or its first item's slope."""


class Sampling(Section):
    engine: Literal["jags", "native"] = "jags"
    chains: int = Field(4, ge=2, le=64)
    parallel: int | None = Field(None, ge=1)
    """The most chains to run at a time."""
    seed: int = Field(1, ge=0)
    burn_in: int = Field(250, ge=0)
    iterations: int | None = Field(None, ge=10)
    """A fixed length for each chain, in place of sampling until converged."""
    max_iterations: int = Field(50_000, ge=10)
    rhat: float = Field(1.01, gt=1)
    ess: int = Field(400, ge=1)

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if {"iterations", "max_iterations"} <= self.model_fields_set:
            raise ValueError("give `iterations` (a fixed length) or `max_iterations`, not both.")
        return self

    @property
    def limit(self) -> int:
        return self.iterations or self.max_iterations

    @property
    def at_once(self) -> int:
        return min(self.parallel or self.chains, self.chains)


class Spec(Section):
    """A model for mhirt, and its data."""

    data: Data
    item_model: Annotated[
        list[ModelRule], Field(min_length=1), BeforeValidator(_model_rules, str | list[ModelRule])
    ]
    """Such as 2pl or gpcm, the path of a template, or rules with `items` and `model`."""
    traits: Annotated[
        dict[Text, Trait],
        Field(min_length=1, max_length=MAX_TRAITS),
        AfterValidator(require_sound_paths),
    ]
    covariates: PersonCovariates = Field(default_factory=dict)
    """Columns that predict each person's traits."""
    clusters: Annotated[dict[Text, Cluster], Field(max_length=MAX_LEVELS)] = Field(
        default_factory=dict
    )
    """An entry for each level, under a name such as `class` or `school`."""
    dif: Dif | None = None
    """Differential item functioning."""
    identification: Identification = Identification()
    priors: Annotated[Priors, BeforeValidator(lambda given: given, Priors | Literal["paper"])] = (
        Priors()
    )
    fixed: Fixed | None = None
    """Item parameters that are known, and so set the scale."""
    sampling: Sampling = Sampling()
    templates: File | None = None
    """A folder whose files replace the built-in templates."""
    model: File | None = None
    """A model.bug edited by hand."""
    scores: Scores = Scores()
    variants: Annotated[dict[VariantName, dict[str, Any]], Field(max_length=MAX_VARIANTS)] = Field(
        default_factory=dict
    )
    """Models to fit and compare, each by the keys in which it differs from this spec."""
    simulate: Simulation | None = None
    study: Study | None = None
    """For `mhirt study`, which fits the `variants` to each simulated data set."""
    _variant: str | None = None
    _source: bytes = b""
    _folder: Path = Path()
    _given: dict[str, Any] = PrivateAttr(default_factory=dict)

    @model_validator(mode="after")
    def _clusters_to_centre_in(self) -> Self:
        centred = [name for name, options in self.covariates.items() if options.centre == "cluster"]
        if centred and not self.clusters:
            raise ValueError(f"covariates.{centred[0]}: `centre: cluster` needs `clusters`.")
        return self

    @model_validator(mode="after")
    def _one_scale(self) -> Self:
        if self.fixed and self.identification != Identification():
            raise ValueError("identification: the items under `fixed` set the scale. Remove one.")
        return self

    @property
    def variant(self) -> str | None:
        """The one that was merged into it."""
        return self._variant

    @property
    def given(self) -> dict[str, Any]:
        """The file's keys and values, as text, whatever the command line replaced."""
        return self._given

    @property
    def source(self) -> bytes:
        """The file as it was read."""
        return self._source

    @property
    def folder(self) -> Path:
        """What its paths are relative to."""
        return self._folder

    @property
    def rescaled(self) -> bool:
        """Whether the results are on another scale than the standardised traits'."""
        return bool(self.fixed) or self.identification != Identification()

    @property
    def first_order(self) -> list[str]:
        return [name for name, trait in self.traits.items() if trait.items]


def json_schema() -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | Spec.model_json_schema(), indent=1) + "\n"
