"""The `priors:` section. Users give standard deviations, never BUGS precisions."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, computed_field, model_validator

from mhirt_cli.spec.fields import Section


class Normal(Section):
    mean: float = 0
    sd: PositiveFloat

    @computed_field  # type: ignore[prop-decorator]
    @property
    def precision(self) -> float:
        return self.sd**-2


class Beta(Section):
    a: PositiveFloat
    b: PositiveFloat


class Gamma(Section):
    shape: PositiveFloat
    rate: PositiveFloat


class Uniform(Section):
    lower: float
    upper: float

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lower >= self.upper:
            raise ValueError("lower must be below upper.")
        return self


class HalfT(Section):
    scale: PositiveFloat = 1
    df: float = Field(2, ge=1)


class InverseWishart(Section):
    scale: PositiveFloat


class OneFamily(Section):
    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError(f"give exactly one of: {', '.join(type(self).model_fields)}.")
        return self


class ItemPrior(OneFamily):
    normal: Normal | None = None
    lognormal: Normal | None = None
    logit_normal: Normal | None = None
    beta: Beta | None = None
    gamma: Gamma | None = None
    uniform: Uniform | None = None


class NormalPrior(Section):
    normal: Normal


class CovariancePrior(OneFamily):
    half_t: HalfT | None = None
    inverse_wishart: InverseWishart | None = None


class Priors(BaseModel):
    """Priors of the structure by field; any other key names a parameter of an item template."""

    model_config = ConfigDict(frozen=True, extra="allow")
    __pydantic_extra__: dict[str, ItemPrior] = Field(init=False)

    paper: bool = False
    loading: NormalPrior = NormalPrior(normal=Normal(mean=0.5, sd=10**0.5))
    effect: NormalPrior = NormalPrior(normal=Normal(sd=2))
    cov: CovariancePrior = Field(
        default_factory=lambda given: (
            CovariancePrior(inverse_wishart=InverseWishart(scale=0.1))
            if given.get("paper")
            else CovariancePrior(half_t=HalfT())
        )
    )

    @model_validator(mode="before")
    @classmethod
    def _named_set(cls, given: Any) -> Any:
        if not isinstance(given, dict) and given != "paper":
            raise ValueError("expected `paper`, or a mapping from parameter names to priors.")
        return {"paper": True} if given == "paper" else given

    @property
    def of_items(self) -> dict[str, ItemPrior]:
        return self.__pydantic_extra__
