import arviz
import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from mhirt_cli.bugs.syntax import Unsupported
from mhirt_cli.comparison.criteria import standard_error, waic_and_loo
from mhirt_cli.comparison.marginal import marginal_log_likelihood
from mhirt_cli.model.catalogue import built_in_text
from mhirt_cli.run.fitted import Fitted
from tests.fitting import BRIEF, each, example, native_run, traits_of
from tests.quadrature import GRID, by_item, joint, likelihood
from tests.simulation import simulate

SHORT = {"burn_in": 100, "iterations": 30}


def assert_same_integrals(ours, theirs):
    """The sampling noise that the integral allows itself is a variance of 0.25 over all persons."""
    gaps = np.array(ours) - theirs
    assert (gaps**2).mean() < 0.25 / 200
    assert abs(gaps.mean()) < 4 * gaps.std() / np.sqrt(gaps.size) + 0.25 / 200


INTEGRALS = [("2pl", "abc", True), ("2pl", "a", False), ("gpcm", "ab", False)]


@each("model, names, parent", INTEGRALS, INTEGRALS[:1])
def test_the_integral_over_traits_matches_a_plain_grid(tmp_path, model, names, parent):
    design = {"items": 8, "answered": 4, "variance": 0.5, "slope": 2, "effects": {"ses": 0.5}}
    table = simulate(model, 1, dict.fromkeys(names, 0.7), spread=1, **design).table
    table.loc[0, table.columns[5:]] = None
    spec = {"item_model": model, "traits": traits_of(names, parent), "covariates": ["ses"]}
    run = native_run(tmp_path, table, clusters={"school": {"id": "school"}}, sampling=SHORT, **spec)
    ours, ses = marginal_log_likelihood(run.fitted), table["ses"] - table["ses"].mean()
    number, persons = 7, range(0, 200, 4)
    draw = list(run.fitted.joint())[number]
    slopes, locations = (
        by_item(run, draw, f) for f in ("slope", "step" if model == "gpcm" else "difficulty")
    )
    curves = [likelihood(table, name, model, slopes, locations) for name in names]
    covariance = draw.get("cor", np.eye(1))
    if parent:
        covariance = np.outer(draw["loading"], draw["loading"]) + np.diag(1 - draw["loading"] ** 2)
    means = draw["u"].repeat(10, axis=0) + np.outer(ses / ses.std(ddof=0), draw["effect_W"][0])
    theirs = [np.log(joint([c[n] for c in curves], means[n], covariance).sum()) for n in persons]
    assert_same_integrals(ours[number, persons], theirs)
    assert ours[:, 0] == pytest.approx(0, abs=1e-12)


def test_draws_of_a_very_steep_slope_do_not_inflate_the_likelihood(tmp_path, monkeypatch):
    """The grid is chosen on a few draws, and at these 1 - p rounds to 0 within it. Such a draw errs
    up or down with its difficulty's place between two points, so the places go round."""
    table = simulate("2pl", 1, items=8, slope=1.5, spread=1).table
    run = native_run(tmp_path, table, sampling=SHORT)
    draws, steep, fine = list(run.fitted.joint()), range(15, 35), np.linspace(-7, 7, 1401)
    for number, difficulty in zip(steep, np.linspace(-0.5, 0.5, 20), strict=True):
        first = {"slope": 25, "difficulty": difficulty}
        draws[number] |= {f: np.array([own, *draws[number][f][1:]]) for f, own in first.items()}
    monkeypatch.setattr(Fitted, "joint", lambda _, count=None: iter(draws[:count]))
    items = ([by_item(run, draws[k], f) for f in ("slope", "difficulty")] for k in steep)
    curves = np.array([likelihood(table, "a", "2pl", *own, fine) for own in items])
    gaps = marginal_log_likelihood(run.fitted)[steep] - np.log(curves @ norm.pdf(fine) * 0.01)
    assert gaps.max() < 0.2 and abs(gaps.mean()) < 0.01


def test_one_unusual_draw_does_not_spoil_the_integral_at_the_others(tmp_path):
    table = simulate("2pl", 1, items=8, slope=1.5, spread=1).table
    run = native_run(tmp_path, table, sampling=SHORT)
    draws = list(run.fitted.joint())
    draws[len(draws) // 2]["slope"][:] *= 10
    items = (by_item(run, draws[7], family) for family in ("slope", "difficulty"))
    theirs = np.log(likelihood(table, "a", "2pl", *items) @ norm.pdf(GRID) * (GRID[1] - GRID[0]))
    assert marginal_log_likelihood(run.fitted)[7] == pytest.approx(theirs, abs=0.05)


def test_a_testlet_s_effect_is_integrated_out_too(tmp_path):
    table = simulate("2pl", 1, items=9, slope=1.5, spread=1).table
    groups = "item,testlet\n" + "".join(f"A0{i + 1},{'xxxxyyy  '[i]}\n" for i in range(9))
    spec = {"item_model": "testlet", "files": {"items.csv": groups}, "sampling": SHORT}
    priors = {"testlet_sd": {"uniform": {"lower": 0.8, "upper": 1.5}}}
    run = native_run(tmp_path, table, data={"item_table": "items.csv"}, priors=priors, **spec)
    draw, answers = next(run.fitted.joint()), table.filter(regex="^A").to_numpy(float)
    weights = norm.pdf(GRID) * (GRID[1] - GRID[0])
    total = np.ones((200, len(GRID)))
    for items, sd in zip(
        (slice(4), slice(4, 7), slice(7, 9)), [*draw["testlet_sd"], 0], strict=True
    ):
        ability = (GRID[:, None] + sd * GRID)[..., None]
        p = expit(draw["slope"][items] * (ability - draw["difficulty"][items]))
        total *= np.where(answers[:, None, None, items], p, 1 - p).prod(axis=3) @ weights
    assert_same_integrals(marginal_log_likelihood(run.fitted)[0], np.log(total @ weights))


def test_what_is_out_of_reach_gets_no_number(tmp_path):
    speeded = native_run(tmp_path / "speeded", **example("speeded") | {"sampling": SHORT})
    with pytest.raises(Unsupported, match="two or more of a template's person variables"):
        marginal_log_likelihood(speeded.fitted)
    both = built_in_text("2pl").replace("theta[r] -", "theta[r] + theta1[person[r], 1] -")
    spec = {"files": {"both.j2": both}, "item_model": "both.j2", "traits": traits_of("ab")}
    table = simulate("2pl", 1, dict.fromkeys("ab", 0.7)).table
    run = native_run(tmp_path / "both", table, sampling=SHORT, **spec)
    with pytest.raises(Unsupported, match="more than its own person's value of one trait"):
        marginal_log_likelihood(run.fitted)
    assert "one trait" in run.record["unavailable"]["curves"]


def test_a_formula_about_one_particular_person_costs_the_curves_and_not_the_fit(fit_of):
    odd = built_in_text("2pl").replace("theta[r] -", "theta[r] + 0.1 * theta1[200, 1] -")
    fit = fit_of(
        simulate("2pl", 1).table, files={"odd.j2": odd}, item_model="odd.j2", sampling=BRIEF
    )
    assert "only for its own persons" in fit.record["unavailable"]["curves"]
    assert "Item curves" not in (fit.folder / "report.html").read_text()


def normal_means(seed, draws=1000):
    """Exact draws for 50 values of known SD 1, under a flat prior."""
    y, rng = np.random.default_rng(0).standard_normal(50), np.random.default_rng(seed)
    return y, norm.logpdf(y, rng.normal(y.mean(), 50**-0.5, (draws, 1)))


def test_loo_and_waic_match_arviz_and_the_exact_answer():
    y, each = normal_means(1)
    ours = waic_and_loo(each, 4)
    exact = -2 * norm.logpdf(y, (y.sum() - y) / 49, np.sqrt(1 + 1 / 49)).sum()
    for criterion in ours.values():
        assert criterion.total == pytest.approx(exact, abs=4 * criterion.mcse)
        assert criterion.doubtful == 0
    groups = {
        "log_likelihood": {"y": each.reshape(4, 250, 50)},
        "posterior": {"m": each[:, 0].reshape(4, 250)},
    }
    theirs = arviz.loo(arviz.from_dict(groups), reff=1, pointwise=True)
    assert ours["loo"].by_person == pytest.approx(-2 * theirs.elpd_i.to_numpy())
    assert ours["loo"].parameters == pytest.approx(theirs.p)


def test_their_monte_carlo_errors_are_their_spread_over_seeds():
    results = [waic_and_loo(normal_means(seed, 200)[1], 2) for seed in range(100)]
    for kind in ("waic", "loo"):
        totals, errors = np.array([(r[kind].total, r[kind].mcse) for r in results]).T
        assert totals.std() / errors.mean() == pytest.approx(1, abs=4 / np.sqrt(200))


def test_a_person_who_outweighs_the_rest_is_counted_as_doubtful():
    each = normal_means(1)[1]
    each[:, 0] = -np.random.default_rng(0).chisquare(1, 1000)
    assert [criterion.doubtful for criterion in waic_and_loo(each, 4).values()] == [1, 1]


def test_standard_errors_over_persons_and_over_clusters():
    gaps = np.array([1.0, 1, -1, -1])
    assert standard_error(gaps, None) == pytest.approx(np.sqrt(4 * 4 / 3))
    assert standard_error(gaps, np.array([0, 0, 1, 1])) == pytest.approx(4)
