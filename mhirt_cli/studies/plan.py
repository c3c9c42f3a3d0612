"""A study's file as the list of its fits."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

from mhirt_cli.errors import InputError
from mhirt_cli.spec.loader import read_yaml, replaced, validated
from mhirt_cli.spec.study import Study
from mhirt_cli.spec.variants import changed, with_value
from mhirt_cli.studies.packing import Given, packed

_OF_THE_STUDY = ("study", "variants")
_SET_THE_SCALE = "traits covariates clusters dif identification fixed templates model".split()


@dataclass(frozen=True)
class Cell:
    """A condition and a model, with all that another machine needs to run them."""

    condition: str
    levels: dict[str, str]
    """Of the condition, by factor."""
    model: str
    generating: Given
    analysis: Given
    files: dict[str, bytes]
    seed: int
    redraw: bool
    version: str = field(default_factory=lambda: version("mhirt"))

    @property
    def on_generating_scale(self) -> bool:
        return all(self.generating.get(key) == self.analysis.get(key) for key in _SET_THE_SCALE)

    @cached_property
    def digest(self) -> str:
        """Of all that its results depend on."""
        files = {name: sha256(content).hexdigest() for name, content in self.files.items()}
        names = self.condition, self.model, self.version
        return _digest(names, self.generating, self.analysis, files, self.seed, self.redraw)


@dataclass(frozen=True)
class Job:
    """Its seeds come from names, so they stay when the study gains conditions or replications."""

    cell: Cell
    replication: int

    @property
    def name(self) -> str:
        return f"{self.cell.condition}, {self.cell.model}, replication {self.replication}"

    @property
    def data_seed(self) -> int:
        return _seed(self.cell.seed, sorted(self.cell.levels.items()), self.replication)

    @property
    def sampling_seed(self) -> int:
        return _seed(self.data_seed, self.cell.model)


@dataclass(frozen=True)
class Plan:
    source: bytes
    cells: list[Cell]
    replications: int

    @cached_property
    def jobs(self) -> list[Job]:
        """Every cell once before any twice, so that a fault in any shows early."""
        return [Job(cell, r + 1) for r in range(self.replications) for cell in self.cells]


def load_plan(path: Path, engine: object, seed: object, replications: object) -> Plan:
    """Arguments that are not None replace the file's settings."""
    source, given = read_yaml(path)
    if not isinstance(given, dict) or "study" not in given:
        raise InputError(f"{path} needs a `study` section, such as `study: {{replications: 20}}`.")
    given["study"] = replaced(given["study"], {"replications": replications})
    if isinstance(data := given.get("data", {}), dict):
        given["data"] = data | {"file": "simulated.csv"}
    spec = validated(given, path.parent, str(path))
    assert spec.study
    base = {key: value for key, value in given.items() if key not in _OF_THE_STUDY}
    cells = []
    for levels, generating in _conditions(base, spec.study):
        condition = ", ".join(_label(spec.study, *pair) for pair in levels.items()) or "all"
        where = f"{path}, condition {condition}" if levels else str(path)
        generating["simulate"] = replaced(generating.get("simulate", {}), {"seed": seed})
        drawn = validated(generating, path.parent, where)
        assert drawn.simulate
        (first, files), settings = (
            packed(generating, drawn),
            (drawn.simulate.seed, spec.study.redraw),
        )
        for name, changes in (spec.variants or {"true": {}}).items():
            analysis = changed(generating, changes)
            if analysis.get("simulate") != generating["simulate"]:
                raise InputError(
                    f"{path}, variant {name}: every variant is fitted to the same data. Move its "
                    "`simulate` under `study.conditions`."
                )
            analysis["sampling"] = replaced(analysis.get("sampling", {}), {"engine": engine})
            fitted = validated(analysis, path.parent, f"{where}, variant {name}")
            if drawn.data.file != spec.data.file or fitted.data.file != spec.data.file:
                raise InputError(f"{where}: a study simulates its data. Remove `data.file`.")
            second, more = packed(analysis, fitted)
            cells.append(Cell(condition, levels, name, first, second, files | more, *settings))
    return Plan(source, cells, spec.study.replications)


def _conditions(base: Given, study: Study) -> Iterator[tuple[dict[str, str], Given]]:
    for chosen in product(*study.conditions.values()):
        levels, given = dict(zip(study.conditions, chosen, strict=True)), dict(base)
        for factor, level in levels.items():
            if isinstance(named := study.conditions[factor], dict):
                given = changed(given, named[level])
            else:
                given = with_value(given, factor.split("."), level)
        if misplaced := [key for key in _OF_THE_STUDY if key in given]:
            raise InputError(f"study.conditions: a condition cannot change `{misplaced[0]}`.")
        yield levels, given


def _label(study: Study, factor: str, level: str) -> str:
    if isinstance(study.conditions[factor], dict):
        return level
    return f"{factor.split('.')[-1]} {level}"


def _digest(*parts: Any) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _seed(*parts: Any) -> int:
    """Short enough for a spreadsheet to keep whole."""
    return int(_digest(*parts)[:12], 16)
