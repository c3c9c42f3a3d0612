"""The model above the items: traits, clusters and covariates."""

import json
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

import numpy as np

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.syntax import Statements, definitions
from mhirt_cli.data.dataset import Dataset
from mhirt_cli.model.templates import BUILT_IN, Templates
from mhirt_cli.spec.schema import Spec


@dataclass(frozen=True)
class Structure:
    spec: Spec
    dataset: Dataset

    @property
    def parent(self) -> str | None:
        return self.spec.parent

    @property
    def trait_count(self) -> int:
        return len(self.dataset.traits)

    @property
    def correlated(self) -> bool:
        return self.trait_count > 1 and not self.parent

    @property
    def pair(self) -> bool:
        """Whether the parent has only two children, whose loadings then share one size."""
        return bool(self.parent) and self.trait_count == 2

    @property
    def random_intercepts(self) -> bool:
        return self.spec.cluster is not None and self.spec.cluster.covariance != "none"

    @property
    def intercepts(self) -> bool:
        return self.random_intercepts or "Z" in self.dataset.designs

    @cached_property
    def statements(self) -> Statements:
        """As the built-in templates write it. A user's model may differ."""
        return parse(self.render("model", items=""))

    @cached_property
    def variables(self) -> set[str]:
        return set(definitions(self.statements))

    def program(self, anchor: int) -> Program:
        return Program(self.statements, self.data(anchor))

    def render(self, template: str, templates: Templates = BUILT_IN, **extra: object) -> Source:
        """Templates get plain values only, since the sandbox trusts an object's methods."""
        designs = self.dataset.designs
        legend = {"v": self.dataset.traits}
        legend |= {f"{level}: k": design.names for level, design in designs.items()}
        # Quoted, with line breaks escaped, so that a label can never leave its comment.
        comments = [
            f"#   {letter} = {number}: {json.dumps(label)}"
            for letter, labels in legend.items()
            for number, label in enumerate(labels, 1)
        ]
        return templates.render(
            template,
            version=version("mhirt"),
            legend="\n".join(comments),
            priors=self.spec.priors.model_dump(include={"loading", "effect", "cov"}),
            several=self.trait_count > 1,
            loadings=bool(self.parent),
            pair=self.pair,
            correlated=self.correlated,
            intercepts=self.intercepts,
            random_intercepts=self.random_intercepts,
            effects=list(designs),
            **extra,
        )

    def anchor(self, loadings: Floats) -> int:
        """The child whose loading is held positive: the one named, or else the strongest."""
        named = self.spec.traits[self.parent].anchor if self.parent else None
        if named:
            return self.dataset.traits.index(named)
        return 0 if self.pair else int(np.abs(loadings).argmax())

    def data(self, anchor: int) -> Values:
        dataset = self.dataset
        data: dict[str, object] = {"N": len(dataset.ids), "V": self.trait_count}
        data |= {"anchor": anchor + 1, "zero": np.zeros(self.trait_count)}
        if dataset.clusters:
            data |= {"G": len(dataset.clusters), "cluster": dataset.clusters.of_person + 1}
        for level, design in dataset.designs.items():
            data |= {level: design.matrix, f"P_{level}": len(design.names)}
        return {name: np.asarray(value, np.float64) for name, value in data.items()}


def implied_correlations(loadings: Floats) -> Floats:
    return np.outer(loadings, loadings) + np.diag(1 - loadings**2)


def one_factor_loadings(correlations: Floats) -> Floats:
    """Principal-axis loadings, up to their common sign."""
    reduced = correlations.copy()
    for _ in range(50):
        eigenvalues, eigenvectors = np.linalg.eigh(reduced)
        loadings = eigenvectors[:, -1] * np.sqrt(max(eigenvalues[-1], 0))
        np.fill_diagonal(reduced, np.minimum(loadings**2, 1))
    return loadings
