"""How often item fit and the odds ratios reject, over data sets. docs/results.md has the counts."""

from collections import Counter

import pytest
from scipy.stats import binom

from tests.fitting import native_run
from tests.misfits import MEANT_FOR, binary_design, failed, graded_design

pytestmark = pytest.mark.slow
STATISTICS = {*MEANT_FOR.values()}


@pytest.mark.parametrize(
    "design", [lambda seed: binary_design(None, seed), graded_design], ids=["binary", "graded"]
)
def test_they_stay_quiet_on_the_true_model(tmp_path, design):
    rejected, made = Counter(), Counter()
    for seed in range(100, 140):
        table, spec = design(seed)
        checks = native_run(tmp_path / str(seed), table, **spec).checks
        made.update(checks["statistic"])
        rejected.update(checks.query("misfit")["statistic"])
    print({name: f"{rejected[name]}/{made[name]}" for name in made})
    for name in STATISTICS:
        assert made[name] >= 40
        assert rejected[name] <= binom.ppf(0.999, made[name], 0.025)


@pytest.mark.parametrize("fault", MEANT_FOR)
def test_they_catch_what_they_are_for(tmp_path, fault):
    caught = Counter()
    for seed in range(100, 120):
        table, spec = binary_design(fault, seed)
        caught.update(failed(native_run(tmp_path / str(seed), table, **spec)))
    print(fault, dict(caught))
    assert caught[MEANT_FOR[fault]] >= 16
