"""A spec's structure, as BUGS text and data."""

import json
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

import numpy as np

from mhirt_cli.arrays import Bools, Values
from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.syntax import Statements, definitions, names_used
from mhirt_cli.data.clusters import Clusters
from mhirt_cli.data.dataset import Dataset
from mhirt_cli.model.structure.equations import Equations
from mhirt_cli.model.structure.identifiability import identified_paths, require_distinct_shifts
from mhirt_cli.model.structure.paths import Paths
from mhirt_cli.model.structure.terms import Level, effect_masks, family, random_levels
from mhirt_cli.model.templates import BUILT_IN, Templates
from mhirt_cli.spec.schema import Spec


@dataclass(frozen=True)
class Structure:
    spec: Spec
    dataset: Dataset
    paths: Paths
    masks: dict[str, Bools]
    levels: list[Level]

    @classmethod
    def of(cls, spec: Spec, dataset: Dataset) -> "Structure":
        paths = identified_paths(spec)
        masks = effect_masks(spec, dataset, paths)
        levels = random_levels(spec, dataset, paths, masks)
        require_distinct_shifts(paths, dataset, masks, levels)
        return cls(spec, dataset, paths, masks, levels)

    @property
    def trait_count(self) -> int:
        return self.paths.measured

    @property
    def uppers(self) -> list[str]:
        return [self.paths.names[t] for t in self.paths.uppers]

    @cached_property
    def bent(self) -> list[int]:
        """The traits that a product or a varying loading keeps from being jointly normal."""
        varying = (t for level in self.levels for t, term in level.rows if term.parent is not None)
        return sorted(self.paths.below([*self.paths.products, *varying]))

    @property
    def not_normal(self) -> str | None:
        """What keeps the traits from having one normal distribution within all clusters."""
        if self.paths.products:
            return "products of traits"
        return "loadings that vary by cluster" if self.bent else None

    def clusters_of(self, level: Level) -> Clusters:
        return next(own for own in self.dataset.levels if own.name == level.name)

    @cached_property
    def equations(self) -> Equations:
        return Equations(self.paths, self.dataset, self.masks, self.levels)

    @cached_property
    def statements(self) -> Statements:
        """As the built-in templates write it. A user's model may differ."""
        return parse(self.render("model", items=""))

    @cached_property
    def variables(self) -> set[str]:
        return set(definitions(self.statements))

    def named(self, *families: str) -> list[str]:
        """Its variables of these names, at every level."""
        return [n for own in families for n in sorted(self.variables) if family(n) == own]

    def render(self, template: str, templates: Templates = BUILT_IN, **extra: object) -> Source:
        """Templates get plain values only, since the sandbox trusts an object's methods."""
        priors = self.spec.priors.model_dump(include={"loading", "effect", "cov"})
        context = self.equations.context() | {"version": version("mhirt"), "priors": priors}
        return templates.render(template, **context | {"legend": self._legend()} | extra)

    def data(self) -> Values:
        dataset, count = self.dataset, self.trait_count
        data: dict[str, object] = {"N": len(dataset.ids), "V": count, "zero": np.zeros(count)}
        optional: dict[str, object] = {"C": len(self.paths.roots)}
        for own in dataset.levels:
            data |= {f"G{own.suffix}": len(own), f"cluster{own.suffix}": own.of_person + 1}
        for level in self.levels:
            size, s = len(level.rows), level.suffix
            optional |= {
                f"Q{s}": size,
                f"zero_u{s}": np.zeros(size),
                f"term{s}": level.term_of_row + 1,
            }
        data |= {n: own for n, own in optional.items() if n in names_used(self.statements)}
        for key, design in dataset.designs.items():
            data |= {key: design.matrix, f"P_{key}": len(design.names)}
        return {name: np.asarray(value, np.float64) for name, value in data.items()}

    def _legend(self) -> str:
        paths, designs = self.paths, self.dataset.designs
        legend = {"v": self.dataset.traits if self.equations.alike else paths.names}
        if not self.equations.alike:
            legend["loading: j"] = [
                f"{paths.names[p]} -> {paths.names[c]}" for c, p, _ in paths.paths
            ]
        for level in self.levels:
            if level.labels != self.dataset.traits or len(self.dataset.levels) > 1:
                legend[f"u{level.suffix}: q"] = [f"{level.name}, {own}" for own in level.labels]
        legend |= {f"{key}: k": design.names for key, design in designs.items()}
        # Quoted, with line breaks escaped, so that a label can never leave its comment.
        return "\n".join(
            f"#   {letter} = {number}: {json.dumps(label)}"
            for letter, labels in legend.items()
            for number, label in enumerate(labels, 1)
        )
