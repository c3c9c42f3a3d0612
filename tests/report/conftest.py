import pytest

from tests.fitting import native_run
from tests.simulation import simulate

HOSTILE = ["<img src=x onerror=alert(1)>", "=1+1", r"$\bad{ 100% & #_^~", "\u6570\u5b66 [*]"]


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Converged, with labels that look like markup in every place."""
    design = {"items": 5, "clusters": 30, "variance": 0.5, "slope": 1.5, "effects": {"ses": 0.4}}
    table = simulate("gpcm", 1, dict.fromkeys("abc", 0.8), spread=1, categories=3, **design).table
    table = table.rename(
        columns={"ses": HOSTILE[1]} | {f"A0{k + 1}": f"A{label}" for k, label in enumerate(HOSTILE)}
    )
    table["school"] = table["school"].replace({"S01": "</svg>"})
    names = [HOSTILE[0], HOSTILE[2], "c"]
    traits = {name: {"items": f"{letter}*"} for name, letter in zip(names, "ABC", strict=True)}
    spec = {"traits": traits | {"overall": {"governs": names}}, "covariates": [HOSTILE[1]]}
    spec |= {
        "clusters": {HOSTILE[0]: {"id": "school"}},
        "sampling": {"chains": 4, "iterations": 1200},
    }
    return native_run(tmp_path_factory.mktemp("report"), table, item_model="gpcm", **spec)
