import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.fitting import CONFIGS, mhirt

ROOT = Path(__file__).parents[2]
PUBLISHED = (ROOT / "docs/spec.schema.json").read_text()
VALIDATOR = jsonschema.Draft202012Validator(json.loads(PUBLISHED))


def as_an_editor_reads(text):
    return json.loads(json.dumps(yaml.safe_load(text)))


def test_the_published_schema_is_current_and_valid():
    assert mhirt("schema").stdout == PUBLISHED, "Run: mhirt schema > docs/spec.schema.json"
    VALIDATOR.check_schema(VALIDATOR.schema)


@pytest.mark.parametrize(
    "path", [*CONFIGS.glob("*.yaml"), *ROOT.glob("tests/surveys/*.yaml")], ids=lambda p: p.stem
)
def test_it_accepts_every_example(path):
    VALIDATOR.validate(as_an_editor_reads(path.read_text()))


@pytest.mark.parametrize(
    "mistake", ["covariate: [x]", "sampling: {engine: stan}", "clusters: {school: {}}"]
)
def test_it_catches_mistakes(mistake):
    valid = "data: {file: d.csv}\nitem_model: 2pl\ntraits: {a: {items: A*}}\n"
    assert VALIDATOR.is_valid(as_an_editor_reads(valid))
    assert not VALIDATOR.is_valid(as_an_editor_reads(valid + mistake))
