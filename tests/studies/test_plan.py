import numpy as np
import pytest

from mhirt_cli.errors import InputError
from mhirt_cli.simulate.draw import simulate
from mhirt_cli.spec.loader import validated
from mhirt_cli.studies.plan import load_plan
from tests.fitting import CONFIGS
from tests.studies.conftest import TINY, write_study


def plan_of(folder, **changes):
    return load_plan(write_study(folder, **changes), None, None, None)


def crossing(**conditions):
    return {"study": {"replications": 2, "conditions": conditions}}


def test_factors_are_crossed_and_variants_change_each_condition(tmp_path):
    items = {"Rasch": {"item_model": "1pl", "simulate": {"values": {"slope": 2}}}, "free": {}}
    plan = plan_of(tmp_path, **crossing(**{"simulate.persons": [60, 90], "items": items}))
    assert [cell.condition for cell in plan.cells[::2]] == [
        *("persons 60, Rasch", "persons 60, free", "persons 90, Rasch", "persons 90, free")
    ]
    cell = plan.cells[5]
    assert (len(plan.jobs), cell.model, cell.on_generating_scale) == (16, "one", False)
    assert cell.generating["simulate"]["persons"] == "90"
    assert cell.generating["simulate"]["values"].items() >= {"slope": "2", "cov": "1"}.items()
    assert cell.generating["clusters"] == {"school": {"id": "school"}}
    assert cell.analysis["clusters"] == {"school": {"id": "school", "covariance": "none"}}
    assert cell.analysis["item_model"] == [{"model": "1pl"}]


def test_seeds_are_each_fit_s_own_and_stay_when_the_study_grows(tmp_path):
    small, large = (
        {
            job.name: (job.data_seed, job.sampling_seed, job.cell.digest)
            for job in plan_of(tmp_path, **crossing(**{"simulate.persons": sizes})).jobs
        }
        for sizes in ([90], [60, 90])
    )
    assert small.items() < large.items()
    assert [len({*own}) for own in zip(*large.values(), strict=True)] == [4, 8, 4]


def test_one_parameter_seed_gives_the_same_parameters_and_other_persons(tmp_path):
    from_priors = TINY["simulate"] | {"values": {"difficulty": {"normal": {"sd": 1}}}}
    spec = validated(plan_of(tmp_path, simulate=from_priors).cells[0].generating, tmp_path, "")
    first, second, other = (simulate(spec, *seeds).tables for seeds in [(1, 7), (2, 7), (1, 8)])
    assert first["parameters"].equals(second["parameters"])
    assert not np.isclose(first["parameters"]["value"], other["parameters"]["value"]).any()
    for name in ("scores", "cluster_effects"):
        assert not np.isclose(first[name]["a"], second[name]["a"]).any()


def test_files_outside_the_folder_travel_and_count_in_the_digest(tmp_path):
    (template := tmp_path / "mine.j2").write_text("first")
    before = plan_of(tmp_path / "study", item_model=str(template)).cells[0]
    assert before.files == {"__/mine.j2": b"first"}
    assert before.analysis["item_model"] == [{"model": "__/mine.j2"}]
    template.write_text("second")
    assert plan_of(tmp_path / "study", item_model=str(template)).cells[0].digest != before.digest


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"study": ""}, "needs a `study` section"),
        ({"study": {"replications": 1}}, "study.replications: should be greater"),
        ({"simulate": ""}, "`simulate.persons` is required"),
        (crossing(size=3), "study.conditions.size: expected a list of values"),
        (crossing(**{"simulate.persons": [50, 50]}), "listed twice"),
        (crossing(**{"simulate.person": [50]}), "condition person 50: .*Did you mean 'persons'"),
        (crossing(**{"study.redraw": [True]}), "cannot change `study`"),
        (crossing(**{"data.file": ["x.csv"]}), "Remove `data.file`"),
        ({"variants": {"x": {"simulate": {"persons": 9}}}}, "under `study.conditions`"),
        ({"variants": {"x": {"item_model": "absent.j2"}}}, "item_model: cannot read"),
    ],
)
def test_bad_studies_are_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, **changes)


@pytest.mark.parametrize(
    ("name", "fits"), [("schools", 160), ("study1", 280), ("study2", 40), ("five_traits", 40)]
)
def test_the_shipped_studies_can_be_simulated(name, fits):
    plan = load_plan(CONFIGS / f"studies/{name}.yaml", None, None, None)
    assert len(plan.jobs) == fits
    for cell in {cell.condition: cell for cell in plan.cells}.values():
        fewer = cell.generating | {"simulate": cell.generating["simulate"] | {"persons": 200}}
        assert not simulate(validated(fewer, CONFIGS, ""), 1, cell.seed).truth.from_priors
