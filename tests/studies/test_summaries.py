"""The figures of a study, from made-up outcomes whose answers are known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mhirt_cli.studies import content
from mhirt_cli.studies.errors import person_rmse, recovery
from mhirt_cli.studies.findings import summarise
from mhirt_cli.studies.plan import load_plan
from tests.studies.conftest import write_study


def estimates(errors, half_width):
    table = pd.DataFrame(errors).rename_axis(index="replication", columns="name")
    table = table.stack().reset_index(name="mean").assign(true=0.0, group="g")
    return table.assign(**{"q2.5": table["mean"] - half_width, "q97.5": table["mean"] + half_width})


def test_by_hand():
    table = estimates([[0.3, 0.0], [-0.4, 0.2]], 0.35)
    both, each = recovery(table, "true", ["group"]).iloc[0], recovery(table, "true", ["name"])
    assert each["rmse"].tolist() == pytest.approx([0.125**0.5, 0.02**0.5])
    assert each["bias_mcse"].tolist() == pytest.approx([0.35, 0.1])
    assert both["rmse"] == pytest.approx((0.125**0.5 + 0.02**0.5) / 2)
    assert both[["bias", "bias_mcse"]].tolist() == pytest.approx([0.025, 0.125])
    assert both[["coverage", "coverage_mcse"]].tolist() == pytest.approx([0.75, 0.25])


def test_monte_carlo_errors_match_the_spread_over_studies():
    """Most of the error is shared by a replication's parameters, as a trait's origin is."""
    rng, studies = np.random.default_rng(1), 600
    errors = rng.normal(size=(studies * 40, 1)) + rng.normal(0, 0.5, (studies * 40, 10))
    table = estimates(errors, 1.6)
    found = recovery(table.assign(group=table["replication"] // 40), "true", ["group"])
    for name in ("bias", "rmse", "coverage"):
        # An SD over 600 studies is off by 3% or so.
        assert found[f"{name}_mcse"].mean() == pytest.approx(found[name].std(), rel=0.1)


def test_persons_errors_follow_from_their_moments():
    true, mean = np.random.default_rng(1).multivariate_normal([1, 2], [[2, 1], [1, 1]], 30).T
    row = {"true_mean": true.mean(), "true_variance": true.var(), "mean": mean.mean()}
    row |= {"variance": mean.var(), "covariance": np.cov(true, mean, ddof=0)[0, 1]}
    direct = np.mean((mean - (3 + 2 * true)) ** 2) ** 0.5
    assert person_rmse(pd.DataFrame([row]), 3, 2)[0] == pytest.approx(direct)


def perfect_on_half_the_scale(job):
    """Traits are 1 + truth / 2 in both models, though only `one` has a scale of its own."""
    rows = [("slope", "scale", 1, 2), ("difficulty", "location", 3, 2.5), ("guess", None, 0.2, 0.2)]
    parameters = [
        {"name": name, "group": name, "kind": "item", "role": role, "traits": ["a"], "true": true}
        | {"mean": mean, "sd": 0.1, "q2.5": mean - 0.2, "q97.5": mean + 0.2}
        for name, role, true, mean in [*rows, ("cov", "distance", 4, 1), ("extra", None, None, 0)]
    ]
    parameters[3]["traits"] = ["a", "a"]
    score = {"score": "a", "reliability": 0.75, "true_mean": 0, "true_variance": 4, "mean": 1}
    score |= {"variance": 0.75, "covariance": 1.5, "posterior_variance": 0.25}
    single, r = job.cell.model == "one", job.replication
    checks = [{"statistic": "s", "misfit": single and k < r, "saturated": False} for k in (1, 2)]
    if single and r == 1:
        return {"fit": {"status": "failed", "message": "No luck.", "seconds": 1}}
    fit = {"status": "unconverged" if r == 3 else "converged", "dic": 100 + 10 * r * single}
    return {"fit": fit, "parameters": parameters, "scores": [score], "checks": checks}


@pytest.fixture
def findings(tmp_path):
    jobs = load_plan(write_study(tmp_path), None, None, None).jobs
    return summarise(jobs, [perfect_on_half_the_scale(job) for job in jobs], Path())


def test_generating_values_move_to_a_scale_of_the_model_s_own(findings):
    table = findings.recovery.set_index(["model", "group"])
    for model in ("one", "two"):
        assert table["bias"][model].tolist() == pytest.approx([1, -0.5, 0, -3])
    assert table["rescaled_bias"]["two"].equals(table["bias"]["two"])
    assert table["rescaled_bias"]["one"].tolist() == pytest.approx([0, 0, 0, 0])
    assert table["rescaled_coverage"]["one"].tolist() == [1, 1, 1, 1]
    persons = findings.persons.set_index("model").loc["one"]
    assert persons[["origin", "unit", "rescaled_rmse"]].tolist() == pytest.approx([1, 0.5, 0.5])


def test_failed_and_unconverged_fits_are_counted_and_shown(findings):
    sections = {section.title: section for section in content.overview(findings)}
    assert [row[1:5] for row in sections["Fits"].rows] == [["two", *"210"], ["one", *"111"]]
    assert sections["Failures"].rows == [["all", "one", "No luck.", "1"]]
    assert sections["Predictive checks"].rows[1][3:] == ["2", "2", "4", "3"]
    assert [row[2:5] for row in sections["DIC choices"].rows] == [[*"22", "0.0"], [*"20", "25.0"]]
    assert "left out: extra" in sections["Recovery"].notes[1]
    assert content.verdict(findings).text.startswith("3 of 6 fits converged. 2 did not")
