import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import mhirt_cli
from mhirt_cli.report.export import latex_table
from mhirt_cli.report.layout import Section
from tests.fitting import mhirt, native_run
from tests.report.conftest import HOSTILE
from tests.simulation import simulate


@pytest.fixture
def copy(run, tmp_path):
    """With neither spec, data nor checkpoints."""
    return shutil.copytree(run.path, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints"))


def test_the_report_is_rebuilt_alike_from_the_folder_alone(run, copy):
    made = [
        copy / "report.html",
        copy / "report.md",
        *copy.glob("tables/*"),
        *copy.glob("figures/*"),
    ]
    before = [path.read_bytes() for path in made]
    for path in made:
        path.unlink()
    assert mhirt("report", copy).exit_code == 0
    assert [path.read_bytes() for path in made] == before


@pytest.mark.slow
def test_figures_come_in_other_formats_and_stay_up_to_date(copy):
    mhirt_cli.write_report(copy, ["pdf"])
    (copy / "figures/traces.pdf").write_bytes(b"old")
    mhirt_cli.write_report(copy)
    assert {path.read_bytes()[:4] for path in copy.glob("figures/*.pdf")} == {b"%PDF"}


@pytest.mark.parametrize(
    "lost", ["saved/items.parquet", "saved/model.npz", "posterior.nc", "fit.json"]
)
def test_a_damaged_file_is_named(copy, lost):
    (copy / lost).write_bytes((copy / lost).read_bytes()[:100])
    result = mhirt("report", copy)
    assert result.exit_code == 2
    assert "damaged" in result.stderr


def test_labels_are_text_in_figures_and_tables(run):
    svg = ElementTree.parse(run.path / "figures/path_diagram.svg")
    assert HOSTILE[2] in {element.text for element in svg.iter()}
    table = pd.read_csv(run.path / "tables/structure.csv", index_col="name")
    assert table["mean"].to_numpy() == pytest.approx(run.estimates["mean"][table.index], abs=5e-4)
    assert table["ESS"].dtype.kind == "i"


def test_a_latex_row():
    rows = [["[a]_1 & 5%", "-0.25"]]
    assert r"{[}a{]}\_1 \& 5\% & $-$0.25 \\" in latex_table(Section("T", ["", "x"], rows))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
def test_latex_sets_every_table(run, tmp_path):
    tables = "\n".join(path.read_text() for path in run.path.glob("tables/*.tex"))
    assert "longtable" in tables
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    # Plain pdflatex has no Chinese font.
    (tmp_path / "a.tex").write_bytes(
        f"{preamble}\n{tables}\\end{{document}}".encode("ascii", "ignore")
    )
    subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True
    )


def test_curves_information_and_proportions_are_those_of_the_formula(tmp_path):
    table = simulate("2pl", 1, items=8, answered=4, clusters=200, slope=1.5, spread=1).table
    run = native_run(tmp_path, table)
    curves, along, observed = (run.table(name) for name in ("curves", "traits", "observed"))
    theta, information = along["theta"].to_numpy(), 0
    for item in run.items["item"]:
        slope, difficulty = (
            run.draws(f"{f}[{item}]").reshape(-1, 1) for f in ("slope", "difficulty")
        )
        each = expit(slope * (theta - difficulty))
        ours = curves.query("item == @item and score == 1")["probability"].to_numpy()
        # The curves are means over 60 of these draws.
        assert (np.abs(ours - each.mean(axis=0)) < 4 * each.std(axis=0) / np.sqrt(60)).all()
        information += (slope**2 * each * (1 - each)).mean(axis=0) * table[item].notna().mean()
        points = observed.query("item == @item and score == 1")
        gaps = points["proportion"] - np.interp(points["theta"], theta, ours)
        assert (gaps.abs() < 4 * 0.5 / np.sqrt(points["persons"])).all()
        assert points["persons"].sum() == pytest.approx(table[item].count())
    assert along["information"].to_numpy() == pytest.approx(information, rel=0.08)
