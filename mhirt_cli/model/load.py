"""From the path of a spec to a model that has passed every check."""

from pathlib import Path

from mhirt_cli.data.dataset import load_dataset
from mhirt_cli.model.build import Model, build_model
from mhirt_cli.model.parameters import require_distinct_names
from mhirt_cli.spec.loader import load_spec


def load_model(path: Path, **sampling: object) -> Model:
    """Keyword arguments that are not None replace the spec's `sampling` settings."""
    spec = load_spec(path, **sampling)
    model = build_model(spec, load_dataset(spec))
    require_distinct_names(model)
    return model
