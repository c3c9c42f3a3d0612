"""What the docs tell users to type works, and says what they will see."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from mhirt_cli.bugs.distributions import CATEGORICAL, CONTINUOUS
from mhirt_cli.bugs.functions import FUNCTIONS
from mhirt_cli.studies.plan import load_plan
from tests.fitting import mhirt

ROOT = Path(__file__).parents[1]


def blocks(page):
    """Each fenced block's language and text, with the last file named in the sentence before."""
    text = (ROOT / "docs" / page).read_text()
    for found in re.finditer(r"^```(\w+)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        names = re.findall(r"`([\w/]+\.[\w.]+)`", text[: found.start()].split("\n\n")[-2])
        yield found[1], found[2], names[-1] if names else None


def shell(script, folder):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.check_output(["sh", "-ec", script], cwd=folder, env=env, text=True)


@pytest.mark.slow
def test_choosing_a_model(tmp_path):
    found = list(blocks("model-choice.md"))
    _, items, levels, _ = (shell(text, tmp_path) for language, text, _ in found if language == "sh")
    assert found[1][1] in (tmp_path / "model_choice.yaml").read_text()
    assert "LOO cannot tell it from 2P-HIRT," in items
    assert levels.startswith("2P-MHIRT predicts best.")
    page = (ROOT / "docs/model-choice.md").read_text()
    for row in pd.read_csv(tmp_path / "choice/comparison.csv").to_dict("records"):
        printed = re.search(rf"\| {row['model']} \|(.*)\|", page)[1].replace(",", "").split("|")
        for kind, text in zip(("dic", "loo"), printed[2:4], strict=True):
            assert row[kind] == pytest.approx(float(text), abs=4 * 2**0.5 * row[f"{kind}_mcse"])


@pytest.mark.slow
def test_the_python_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    mhirt("init", "--example", "quickstart")
    exec(next(blocks("python.md"))[1])
    assert capsys.readouterr().out.startswith("True mean")


@pytest.mark.slow
def test_a_model_of_your_own(tmp_path):
    for language, text, name in blocks("custom-models.md"):
        if language == "sh":
            shell(text, tmp_path)
        elif language == "yaml":
            (tmp_path / name).write_text(text)
        elif language == "diff":
            lines = text.splitlines(keepends=True)
            before, after = ("".join(x[1:] for x in lines if x[0] != sign) for sign in "+-")
            assert (tmp_path / name).read_text() == before
            (tmp_path / name).write_text(after)

    slip = pd.read_csv(tmp_path / "mine/estimates.csv", index_col="name").loc["slip[maths]"]
    assert abs(slip["mean"] - 0.12) < 4 * slip["sd"] < 0.05
    page = (ROOT / "docs/custom-models.md").read_text()
    dics = {
        run: json.loads((tmp_path / run / "fit.json").read_text())["dic"] for run in ("mine", "2pl")
    }
    for run, dic in dics.items():
        printed = re.search(rf"\| `{run}` \|.*\| ([\d,.]+) \|", page)[1].replace(",", "")
        # Another platform may draw other numbers: four Monte Carlo errors of a difference.
        assert dic["dic"] == pytest.approx(float(printed), abs=4 * 2**0.5 * dic["dic_mcse"])
    assert dics["mine"]["dic"] < dics["2pl"]["dic"]


def test_the_simulation_page_s_spec(tmp_path):
    (tmp_path / "spec.yaml").write_text(next(blocks("simulation.md"))[1])
    assert mhirt("simulate", tmp_path / "spec.yaml").exit_code == 0
    named = set(re.findall(r"`(pupils\w*\.csv)`", (ROOT / "docs/simulation.md").read_text()))
    assert {path.name for path in tmp_path.glob("*.csv")} == named
    assert mhirt("render", tmp_path / "spec.yaml").exit_code == 0


def test_the_studies_page_s_spec(tmp_path):
    (tmp_path / "study.yaml").write_text(next(blocks("studies.md"))[1])
    assert len(load_plan(tmp_path / "study.yaml", None, None, None).jobs) == 160


def test_the_templates_page_lists_what_is_evaluated():
    listed = set(
        re.findall(r"[\w.]+", (ROOT / "docs/templates.md").read_text().split("JAGS 4:")[1])
    )
    assert {name for name in (*FUNCTIONS, *CATEGORICAL, *CONTINUOUS) if name[0].isalpha()} <= listed
