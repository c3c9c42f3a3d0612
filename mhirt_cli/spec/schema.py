"""What a spec may say. docs/spec.md describes every key."""

from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    TypeAdapter,
    field_validator,
    model_validator,
)

from mhirt_cli.errors import listing, suggestion
from mhirt_cli.spec.fields import Codes, File, OneCode, Scale, Section, Selection, Text, Texts
from mhirt_cli.spec.priors import Priors
from mhirt_cli.spec.simulation import Simulation


def _for_all_items(key: str) -> BeforeValidator:
    """Lets one value stand for a list with a single rule that covers every item."""
    return BeforeValidator(lambda given: [{key: given}] if isinstance(given, str) else given)


class ModelRule(Section):
    items: Selection | None = None
    model: Text


class CategoryRule(Section):
    items: Selection | None = None
    codes: Scale


class Covariate(Section):
    missing: Codes = Field(default_factory=list)
    reference: OneCode | None = None


def _with_options(given: Any) -> Any:
    if isinstance(given, dict):
        return {name: {} if value in ("", "null", "~") else value for name, value in given.items()}
    names = TypeAdapter[list[str]](Texts).validate_python(given)
    if len(set(names)) < len(names):
        raise ValueError("a column is listed twice.")
    return {name: {} for name in names}


Covariates = Annotated[dict[Text, Covariate], BeforeValidator(_with_options)]


class Long(Section):
    item: Text
    response: Text


class Data(Section):
    file: File
    long: Long | None = None
    columns: dict[Text, Annotated[Covariates, Field(min_length=1)]] = Field(default_factory=dict)
    encoding: Text = "utf-8-sig"
    id: Text | None = None
    item_table: File | None = None
    missing: Codes = Field(default_factory=list)
    wrong: Codes = Field(default_factory=list)
    recode: dict[OneCode, int] = Field(default_factory=dict)
    reverse: Selection | None = None
    categories: Annotated[list[CategoryRule], _for_all_items("codes")] = Field(default_factory=list)

    @field_validator("reverse", mode="before")
    @classmethod
    def _none_reversed(cls, given: Any) -> Any:
        return None if given == [] else given

    @model_validator(mode="after")
    def _long_has_ids(self) -> Self:
        if self.long and not self.id:
            raise ValueError("long data need `id`, the column that tells the persons apart.")
        return self

    @model_validator(mode="after")
    def _one_meaning_per_code(self) -> Self:
        keys = ("missing", "wrong", "recode")
        codes = [(key, code) for key in keys for code in getattr(self, key)]
        for (key, code), (other_key, other) in combinations(codes, 2):
            if code.overlaps(other) and (key != other_key or key == "recode"):
                raise ValueError(
                    f"{code.text} under `{key}` and {other.text} under `{other_key}` cover the "
                    "same code. Give each code one meaning."
                )
        return self


class Trait(Section):
    items: Selection | None = None
    governs: Texts = Field(default_factory=list)
    anchor: Text | None = None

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
    unsupported = ("file", "random_slopes")

    id: Annotated[Texts, Field(min_length=1)]
    covariates: Covariates = Field(default_factory=dict)
    covariance: Literal["full", "none"] = "full"


class Sampling(Section):
    engine: Literal["jags", "native"] = "jags"
    chains: int = Field(4, ge=2, le=64)
    seed: int = Field(1, ge=0)
    burn_in: int = Field(250, ge=0)
    iterations: int | None = Field(None, ge=10)
    max_iterations: int = Field(50_000, ge=10)
    rhat: float = Field(1.01, gt=1)
    ess: int = Field(400, ge=1)

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if {"iterations", "max_iterations"} <= self.model_fields_set:
            raise ValueError("give `iterations` (a fixed length) or `max_iterations`, not both.")
        return self


class Spec(Section):
    data: Data
    item_model: Annotated[list[ModelRule], _for_all_items("model"), Field(min_length=1)]
    traits: Annotated[dict[Text, Trait], Field(min_length=1)]
    covariates: Covariates = Field(default_factory=dict)
    clusters: dict[Text, Cluster] = Field(default_factory=dict)
    priors: Priors = Priors()
    sampling: Sampling = Sampling()
    templates: File | None = None
    model: File | None = None
    simulate: Simulation | None = None
    _source: bytes = b""
    _folder: Path = Path()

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
