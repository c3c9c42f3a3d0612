import json
import os
from pathlib import Path

import pytest
import yaml
from hypothesis import settings

from mhirt_cli.model.load import load_model
from tests.fitting import run_fit

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def write_spec(tmp_path):
    """Writes a spec, and its data unless the spec names a file."""

    def write(table=None, data=None, **spec):
        if isinstance(table, str):
            (tmp_path / "data.csv").write_text(table, encoding="utf-8", newline="")
        elif table is not None:
            table.to_csv(tmp_path / "data.csv", index=False)
        spec = {"item_model": "2pl", "traits": {"a": {"items": "A*"}}} | spec
        spec["data"] = {"file": "data.csv"} | (data or {})
        plain = json.loads(json.dumps(spec, default=str))
        (tmp_path / "spec.yaml").write_text(yaml.safe_dump(plain, sort_keys=False))
        return tmp_path / "spec.yaml"

    return write


@pytest.fixture
def model_of(write_spec):
    return lambda *table, **spec: load_model(write_spec(*table, **spec))


@pytest.fixture
def fit_of(write_spec, tmp_path_factory):
    return lambda *table, **spec: run_fit(
        write_spec(*table, **spec), tmp_path_factory.mktemp("run")
    )


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("MHIRT_REFERENCE_DATA")
    if not folder:
        pytest.skip("MHIRT_REFERENCE_DATA does not name the folder of real data sets")
    return Path(folder).resolve()
