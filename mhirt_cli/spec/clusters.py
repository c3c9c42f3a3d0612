"""One level of the `clusters:` section."""

from typing import Annotated, Literal

from pydantic import Field

from mhirt_cli.spec.covariates import Covariates, OnTraits, with_options
from mhirt_cli.spec.fields import Files, Section, Text, Texts


class RandomSlope(Section):
    traits: OnTraits = None
    """Those on which it varies: by default, all that it acts on."""
    covariates: Texts = Field(default_factory=list)
    """The cluster covariates that predict it."""


class Cluster(Section):
    id: Annotated[Texts, Field(min_length=1)]
    """The column, or columns, that name each person's cluster."""
    file: Files | None = None
    """One row per cluster, joined on the id."""
    spans_files: bool = False
    """Whether one id in two stacked data files is one cluster."""
    covariates: Covariates = Field(default_factory=dict)
    """Columns with one value per cluster, or mean(COLUMN)."""
    traits: OnTraits = None
    """Those with a random intercept: by default, all that have items."""
    random_slopes: Annotated[dict[Text, RandomSlope], with_options(RandomSlope)] = Field(
        default_factory=dict
    )
    """Person covariates whose effects vary by cluster, or traits whose loadings do."""
    covariance: Literal["full", "diagonal", "factor", "none"] = "full"
    """Of the cluster effects. `factor` is a cluster-level trait; `none` fits no cluster effects."""
