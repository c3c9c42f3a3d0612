"""What a spec may say. docs/spec.md describes every key."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator, model_validator

from mhirt_cli.errors import listing, suggestion
from mhirt_cli.spec.covariates import Covariates, PersonCovariates
from mhirt_cli.spec.data import Data, ItemRule
from mhirt_cli.spec.fields import File, Files, Section, Selection, Text, Texts
from mhirt_cli.spec.fixed import Fixed
from mhirt_cli.spec.priors import Priors
from mhirt_cli.spec.scores import Scores
from mhirt_cli.spec.simulation import Simulation
from mhirt_cli.spec.variants import VariantName

MAX_TRAITS, MAX_VARIANTS = 50, 50
LENGTH_KEYS = ("iterations", "max_iterations", "rhat", "ess", "parallel")
"""The settings that may change when a run is resumed."""


class ModelRule(ItemRule):
    model: Text


def _model_rules(given: Any) -> Any:
    return [{"model": given}] if isinstance(given, str) else given


class Trait(Section):
    items: Selection | None = None
    """Names, patterns and first..last ranges; or values to match in the item table."""
    governs: Texts = Field(default_factory=list)
    """The traits under this second-order one."""
    anchor: Text | None = None
    """The governed trait whose loading is held positive, or the item that marks the high end."""

    @model_validator(mode="after")
    def _measured_or_governing(self) -> Self:
        if (self.items is None) == (not self.governs):
            raise ValueError("give either `items` or `governs`.")
        if len(set(self.governs)) < len(self.governs):
            raise ValueError("`governs` lists a trait twice.")
        if len(self.governs) == 1:
            raise ValueError(
                "a trait that governs only one other cannot be told apart from it. "
                "List two or more traits under `governs`, or remove this one."
            )
        if self.governs and self.anchor and self.anchor not in self.governs:
            raise ValueError(f"the anchor '{self.anchor}' must be listed under `governs`.")
        return self


class Cluster(Section):
    unsupported = ("random_slopes",)

    id: Annotated[Texts, Field(min_length=1)]
    """The column, or columns, that name each person's cluster."""
    file: Files | None = None
    """One row per cluster, joined on the id."""
    spans_files: bool = False
    """Whether one id in two stacked data files is one cluster."""
    covariates: Covariates = Field(default_factory=dict)
    """Columns with one value per cluster, or mean(COLUMN)."""
    covariance: Literal["full", "none"] = "full"
    """`none` fits no cluster effects."""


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
    traits: Annotated[dict[Text, Trait], Field(min_length=1, max_length=MAX_TRAITS)]
    covariates: PersonCovariates = Field(default_factory=dict)
    """Columns that predict each person's traits."""
    clusters: dict[Text, Cluster] = Field(default_factory=dict)
    """One entry, under a name such as `school`."""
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
    _variant: str | None = None
    _source: bytes = b""
    _folder: Path = Path()
    _given: dict[str, Any] = PrivateAttr(default_factory=dict)

    @field_validator("traits")
    @classmethod
    def _supported_structure(cls, traits: dict[str, Trait]) -> dict[str, Trait]:
        parents = [name for name, trait in traits.items() if trait.governs]
        if len(parents) > 1:
            raise ValueError(
                f"{listing(parents)} all have `governs`, but this version of mhirt fits one "
                "second-order trait. Keep one."
            )
        measured = [name for name in traits if name not in parents]
        for parent in parents:
            governs = traits[parent].governs
            for child in governs:
                if child not in measured:
                    raise ValueError(
                        f"{parent} governs '{child}', which is not a trait with items. "
                        + suggestion(child, measured)
                    )
            if left_out := [name for name in measured if name not in governs]:
                raise ValueError(
                    f"{parent} must govern every other trait. Add {listing(left_out)} to its "
                    f"`governs`, or remove {parent} to fit correlated traits."
                )
        return traits

    @field_validator("clusters")
    @classmethod
    def _one_level(cls, clusters: dict[str, Cluster]) -> dict[str, Cluster]:
        if len(clusters) > 1:
            raise ValueError(
                "this version of mhirt fits one level of clusters. "
                f"Keep one of {listing(clusters)}."
            )
        return clusters

    @model_validator(mode="after")
    def _clusters_to_centre_in(self) -> Self:
        centred = [name for name, options in self.covariates.items() if options.centre == "cluster"]
        if centred and not self.clusters:
            raise ValueError(f"covariates.{centred[0]}: `centre: cluster` needs `clusters`.")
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
    def parent(self) -> str | None:
        """The second-order trait, if there is one."""
        return next((name for name, trait in self.traits.items() if trait.governs), None)

    @property
    def cluster(self) -> Cluster | None:
        return next(iter(self.clusters.values()), None)


def json_schema() -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | Spec.model_json_schema(), indent=1) + "\n"
