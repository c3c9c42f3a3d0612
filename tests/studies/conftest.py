import json

import pytest
import yaml

from mhirt_cli import api

TINY = {
    "item_model": "2pl",
    "traits": {"a": {"items": "A1..A6"}},
    "clusters": {"school": {"id": "school"}},
    "simulate": {
        "persons": 120,
        "clusters": 12,
        "values": {"slope": 1.3, "difficulty": {"normal": {"sd": 0.7}}, "cov": 1},
    },
    "variants": {"two": {}, "one": {"clusters": {"school": {"covariance": "none"}}}},
    "sampling": {"engine": "native", "chains": 2, "burn_in": 100, "rhat": 1.1, "ess": 40},
    "study": {"replications": 3},
}


def write_study(folder, **changes):
    folder.mkdir(parents=True, exist_ok=True)
    plain = json.loads(json.dumps(TINY | changes))
    (path := folder / "study.yaml").write_text(yaml.safe_dump(plain, sort_keys=False))
    return path


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return api.study(write_study(folder), folder / "out", jobs=2, quiet=True)
