import os
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

from mhirt_cli.data.dataset import load_dataset
from mhirt_cli.model.load import load_model
from mhirt_cli.spec.loader import load_spec
from tests.fitting import mhirt, run_fit, write_spec_in

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def write_spec(tmp_path):
    return partial(write_spec_in, tmp_path)


@pytest.fixture
def dataset_of(write_spec):
    return lambda *table, **spec: load_dataset(load_spec(write_spec(*table, **spec)))


@pytest.fixture
def model_of(write_spec):
    return lambda *table, **spec: load_model(write_spec(*table, **spec))


@pytest.fixture
def refusal_of(write_spec, tmp_path):
    """The message of a command that must stop at bad input, with paths relative to the spec."""

    def refusal(*table, command="render", **spec):
        out = ["--out", tmp_path / "run"] * (command == "fit")
        result = mhirt(command, write_spec(*table, **spec), *out)
        assert result.exit_code == 2, result.output
        return result.output.replace(f"{tmp_path}/", "").partition("Error: ")[2]

    return refusal


@pytest.fixture
def fit_of(write_spec, tmp_path_factory):
    return lambda *table, **spec: run_fit(
        write_spec(*table, **spec), tmp_path_factory.mktemp("run")
    )


@pytest.fixture(scope="module")
def no_figures():
    """They are a third of a brief fit's time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mhirt_cli.report.files.chapters", lambda *_: [])
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("MHIRT_REFERENCE_DATA")
    if not folder:
        pytest.skip("MHIRT_REFERENCE_DATA does not name the folder of real data sets")
    return Path(folder).resolve()
