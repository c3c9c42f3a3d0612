"""Item parameters fixed from a table."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mhirt_cli.errors import InputError
from mhirt_cli.model.catalogue import built_in_text
from mhirt_cli.model.fixed import description, fixed_values
from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.load import load_model
from mhirt_cli.model.parameters import reported_parameters, slots
from mhirt_cli.model.recording import Recording
from mhirt_cli.model.scores import cluster_scores, person_scores, within_scores
from tests.engines.agreement import ON_TRAITS, tiny_model
from tests.fitting import BRIEF, mhirt, run_fit
from tests.simulation import simulate

BINARY = "A1,A2,A3\n" + "0,1,0\n1,0,1\n1,1,0\n" * 2
ORDERED = "A1,A2,A3\n" + "0,1,2\n1,2,0\n2,0,1\n" * 2
MIXED = "A1,A2,A3\n" + "0,1,1\n1,2,0\n1,0,1\n" * 2
TWO_PL = "item,slope,difficulty\nA1,1.2,-0.5\nA2,0.8,0.5\n"


def anchored(table, **fixed):
    return {"files": {"fixed.csv": table}, "fixed": {"file": "fixed.csv"} | fixed}


def chances(model, item, theta):
    """Of a person at `theta`, reached by way of a mean of 2 and an SD of 3."""
    values = {"theta1": np.full(model.responses.shape, (theta - 2) / 3)}
    values |= {"trait_mean": np.array([2.0]), "trait_sd": np.array([3.0])}
    values = model.program.evaluate(values, model.program.unknowns - values.keys(), _rng())
    row = (model.responses.item == model.item_names.index(item)).argmax()
    return model.evaluator.probabilities(values)[row]


def _rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize(
    ("convention", "right"), [("plain", 0.2 + 0.8 * 0.7685248), (1.7, 0.2 + 0.8 * 0.8849333)]
)
def test_the_constant(model_of, convention, right):
    # The logits are 0.8 * (1 + 0.5) = 1.2, and 1.7 times that.
    table = "item,slope,difficulty,guessing\nA1,0.8,-0.5,0.2\n"
    model = model_of(BINARY, item_model="3pl", **anchored(table, convention=convention))
    assert chances(model, "A1", 1) == pytest.approx([1 - right, right])


def test_timss_steps_are_taken_from_the_difficulty(model_of):
    table = (
        "item,a,b,c,d1,d2\nA1,1.1,0.3,0.25,,\nA2,0.5,0.4,,0.6,\N{MINUS SIGN}0.6\nA3,0.9,0.7,0,,\n"
    )
    columns = {"slope": "a", "difficulty": "b", "guessing": "c", "step": ["d1", "d2"]}
    rules = [{"items": "A1", "model": "3pl"}, {"model": "gpcm"}]
    model = model_of(
        MIXED, item_model=rules, **anchored(table, convention="timss", columns=columns)
    )
    # Sums of 1.7 * 0.5 * (1 - 0.4 + d): 0, 1.02 and 1.02 + 0.
    assert chances(model, "A2", 1) == pytest.approx(np.array([1, 2.773195, 2.773195]) / 6.54639)
    assert chances(model, "A1", 1)[1] == pytest.approx(0.25 + 0.75 * expit(1.309))
    assert fixed_values(model) == {
        "A1": pytest.approx({"slope": 1.87, "difficulty": 0.3, "guessing": 0.25}),
        "A2": pytest.approx({"slope": 0.85, "step1": -0.2, "step2": 1.0}),
        "A3": pytest.approx({"slope": 1.53, "step1": 0.7}),
    }
    assert "TIMSS' convention" in description(model)[0]


def table_of(model, values):
    """Laid out as a run's items.csv."""
    rows = {item.name: {"trait": "", "model": item.model, "infit": 1} for item in model.items}
    for slot in slots(model):
        owner = slot.labels[0] if slot.labels else None
        column = slot.family + "".join(str(k + 1) for k in slot.cell[1:])
        for item in () if slot.kind == "structure" or "_location" in slot.family else model.items:
            if owner in (item.name, model.dataset.traits[item.trait]):
                rows[item.name][column] = values[slot.variable][slot.cell]
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("item")


@pytest.mark.parametrize("item_model", ON_TRAITS)
def test_a_model_s_own_values_give_the_same_chances(model_of, item_model):
    free = tiny_model(model_of, item_model, "pair")
    values = free.program.evaluate({}, [*Recording.of(free).traced, *free.program.unknowns], _rng())
    table = table_of(free, values).drop(["A02", "B03"])
    fixed = anchored(table.to_csv())
    model = tiny_model(model_of, item_model, "pair", **fixed)

    given = {name: values[name] for name in model.program.unknowns if name in values}
    given |= {"trait_mean": np.array([1.0, -2]), "trait_sd": np.array([2.0, 0.5])}
    given["theta1"] = (values["theta1"] - given["trait_mean"]) / given["trait_sd"]

    def only_the_free_cells(name, cells, law):
        return given[name].take(cells)

    ours = model.program.choose({}, model.program.unknowns, only_the_free_cells)
    assert np.allclose(model.evaluator.probabilities(ours), free.evaluator.probabilities(values))
    parameters = table.drop(columns=["trait", "model", "infit"])
    assert fixed_values(model)["B02"] == pytest.approx(parameters.loc["B02"].dropna().to_dict())
    owners = {slot.labels[0] for slot in slots(model) if slot.kind == "item"}
    assert owners == {"A02", "B03"}


def test_single_cells_and_one_trait_s_slope(model_of):
    data = "A1,A2,A3,B1,B2\n" + "0,1,0,1,0\n1,0,1,0,1\n1,1,0,1,1\n" * 2
    table = "item,slope,difficulty\nA1,1.5,-1\nA2,,\nb1,,0\nB2,NA,1\nC1,1,1\n"
    traits = {"a": {"items": "A*"}, "b": {"items": "B*"}}
    model = model_of(data, item_model="1pl", traits=traits, **anchored(table))
    assert {slot.name for slot in slots(model) if "_location" not in slot.name} == {
        *("mean[a]", "mean[b]", "sd[a]", "sd[b]", "cor[a,b]"),
        *("slope[b]", "difficulty[A2]", "difficulty[A3]"),
    }
    assert fixed_values(model)["A3"] == {"slope": 1.5}
    assert description(model)[-1].endswith("not fitted: C1.")


def test_a_selection_and_named_columns_leave_the_rest_free(model_of):
    table = TWO_PL + "A3,1,1\n"
    model = model_of(
        BINARY, **anchored(table, items="A2..A3", columns={"difficulty": "Difficulty"})
    )
    assert fixed_values(model) == {"A2": {"difficulty": 0.5}, "A3": {"difficulty": 1}}
    assert description(model)[-1].endswith("fix nothing: slope.")


def test_a_template_without_roles_that_reads_theta1(model_of):
    template = """for (i in 1:I) { ease[i] ~ dnorm(0, 1) }
        for (r in 1:R) { y[r] ~ dbern(ilogit(theta1[person[r], 1] + ease[item[r]])) }"""
    spec = anchored("item,ease\nA1,0.5\n")
    spec["files"]["mine.j2"] = template
    assert chances(model_of(BINARY, item_model="mine.j2", **spec), "A1", 1)[1] == expit(1.5)


def test_what_is_reported_is_on_the_anchored_scale(model_of):
    table = "item,slope,difficulty\nA01,1,0\nB01,1,0\nC01,1,0\n"
    model = tiny_model(model_of, "2pl", "higher_multilevel", **anchored(table))
    recording = Recording.of(model)
    link = {"trait_mean": np.array([1.0, 2, 3]), "trait_sd": np.array([2.0, 3, 5])}
    wanted = {*recording.traced, *recording.averaged} - link.keys()
    values = model.program.evaluate(link, wanted, _rng())
    traces = {name: values[name][None, None] for name in recording.traced}
    found = {p.name: p.draws.item() for p in reported_parameters(model, traces)}
    assert (found["mean[b]"], found["sd[b]"]) == (2, 3)
    assert found["cov[school,b,c]"] == pytest.approx(15 * values["Sigma"][1, 2])
    assert found["effect[c,private]"] == pytest.approx(5 * values["effect_Z"][0, 2])
    assert found["icc[school,b]"] == pytest.approx(1 - 1 / (1 + values["Sigma"][1, 1]))
    for scores, expected in [
        (person_scores(model), 2 + 3 * values["theta1"][:, 1]),
        (within_scores(model), 3 * values["within"][:, 1]),
        (cluster_scores(model, model.dataset.clusters), 3 * values["u"][:, 1]),
    ]:
        assert values[scores[1].variable][scores[1].index] == pytest.approx(expected)


def test_the_start_finds_persons_on_a_scale_of_hundreds(model_of):
    sample = simulate("2pl", 2, items=10, size=30, slope=1.3, spread=1.5)
    rows = [
        f"{n},{sample.truth[f'slope[{n}]'] / 80},{560 + 80 * sample.truth[f'difficulty[{n}]']}"
        for n in ("A01", "A02", "A03", "A04")
    ]
    priors = {
        "slope": {"lognormal": {"mean": -4.5, "sd": 1}},
        "difficulty": {"normal": {"mean": 500, "sd": 200}},
    }
    spec = anchored("\n".join(["item,slope,difficulty", *rows]))
    guess = make_guess(model_of(sample.table, priors=priors, **spec)).values
    assert guess["trait_mean"] == pytest.approx(560, abs=25)
    assert guess["trait_sd"] == pytest.approx(80, rel=0.25)
    assert guess["slope"].max() < 0.05


def test_the_priors_of_the_mean_and_the_sd(model_of):
    priors = {"mean": {"normal": {"mean": 9, "sd": 2}}, "sd": {"gamma": {"shape": 2, "rate": 3}}}
    text = model_of(BINARY, priors=priors, **anchored(TWO_PL)).evaluator.text
    assert "trait_mean[v] ~ dnorm(9, 0.25)" in text
    assert "trait_sd[v] ~ dgamma(2, 3)" in text


def test_the_locations_prior_is_reported_only_for_traits_that_have_a_free_one(model_of):
    table = "A1,A2,B1,B2\n" + "0,1,0,1\n1,0,1,0\n" * 2
    traits = {"a": {"items": "A*"}, "b": {"items": "B*"}}
    model = model_of(table, traits=traits, **anchored(TWO_PL + "B1,1,0\n"))
    names = [slot.name for slot in slots(model) if "location" in slot.name]
    assert names == ["mean_location[b]", "sd_location[b]"]


STEPS = "item,slope,step1,step2\n"
CENTRED = built_in_text("2pl").replace(
    "difficulty[i] ~ dnorm(mean_location[trait[i]], 1 / sd_location[trait[i]]^2)",
    "difficulty_raw[i] ~ dnorm(0, 1)\ndifficulty[i] <- difficulty_raw[i] - mean(difficulty_raw)",
)


@pytest.mark.parametrize(
    ("item_model", "table", "fixed", "message"),
    [
        ("2pl", "item,slope,difficulty,guessing\nA1,1,0,0\nA2,1,0,0.2", {}, "3, column 'guessing'"),
        ("gpcm", "item,slope,difficulty,step1,step2\nA1,1,0,1,2", {}, "set `convention: timss`"),
        ("gpcm", STEPS + "A1,1,1,-1", {"convention": "timss"}, "but it has none"),
        ("gpcm", TWO_PL, {"convention": "timss"}, "last of 1 value.*takes 2"),
        ("rsm", "item,difficulty,threshold1\nA1,0,1", {"convention": "timss"}, "has no rule"),
        ("gpcm", STEPS + "A1,1,0,", {}, "'step1' holds '0', the last of 1 value.*takes 2"),
        ("gpcm", "item,slope,step1,step2,step3\nA1,1,0,1,2", {}, "last of 3 value.*takes 2"),
        ("gpcm", STEPS + "A1,1,,1", {}, "column 'step1' is blank"),
        ("gpcm", "item,slope,step1,step3\nA1,1,0,1", {}, "do not count up from 1"),
        ("grm", STEPS + "A1,1,0.5,0.5", {}, "'step2' holds '0.5'.*must rise"),
        ("2pl", "item,slope,difficulty\nA1,0,0", {}, "'slope' holds '0'.*between 0 and inf"),
        ("3pl", "item,slope,difficulty,guessing\nA1,1,0,20", {}, "holds '20'.*between 0 and 1"),
        ("4pl", "item,guessing,ceiling\nA1,0.5,0.4", {}, "above the guessing of 0.5"),
        ("2pl", "item,slope,difficulty\nA1,1,hard", {}, "'hard', which is not a number"),
        ("2pl", "item,slope1,slope2\nA1,1,2", {}, "only one slope"),
        ("1pl", TWO_PL, {}, "line 3.*'0.8', but .*line 2.*share their slope"),
        ("2pl", TWO_PL, {"columns": {"slope": "a"}}, "fixed.columns.slope: .* no column 'a'"),
        ("2pl", TWO_PL, {"columns": {"slop": "slope"}}, "Did you mean 'slope'"),
        ("2pl", TWO_PL, {"columns": dict.fromkeys(["slope", "difficulty"], "slope")}, "twice"),
        ("2pl", "item,a,b\nA1,1,0", {}, "is named after a parameter"),
        ("2pl", "item,slope,difficulty\nZ1,1,0", {}, "Z1, and none of the fitted"),
        ("2pl", TWO_PL, {"items": "A3"}, "none of the selected"),
        ("2pl", "item,slope,difficulty\nA1,,", {}, "no value for A1"),
        ("2pl", TWO_PL + "A1,1,1", {}, "repeats 'A1'"),
        ("grm", "item,model,slope,step1,step2\nA1,gpcm,1,0,1", {}, "'model' says gpcm"),
        ("2pl", "item,slope\nA1,1\nA2,1", {}, "does not set its origin"),
        ("2pl", "item,difficulty\nA1,1\nA2,1", {}, "does not set its unit"),
        ("hcm", "item,slope,location\nA1,1,1", {}, "does not set its direction"),
        ("nominal", "item,category_intercept1\nA1,1", {"convention": 1.7}, "cannot tell whether"),
        ("2pl", "item,slope,difficulty\nA1,1,9\nA2,1,14", {}, "under `priors.difficulty`"),
        ("centred.j2", TWO_PL, {}, "difficulty cannot be fixed"),
    ],
)
def test_refusals(model_of, item_model, table, fixed, message):
    spec = anchored(table, **fixed)
    spec["files"]["centred.j2"] = CENTRED
    data = ORDERED if item_model in ("gpcm", "grm", "rsm") else BINARY
    with pytest.raises(InputError, match=message):
        model_of(data, item_model=item_model, **spec)


def test_every_trait_needs_a_scale(refusal_of):
    data = "A1,A2,B1,B2\n0,1,0,1\n1,0,1,0\n"
    traits = {"a": {"items": "A*"}, "b": {"items": "B*"}}
    assert "for b, fixed.csv fixes nothing" in refusal_of(data, traits=traits, **anchored(TWO_PL))


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("dlnorm(0, 0.16)", "dunif(0, 9)", None),
        ("trait_mean[v] + ", "", "needs anchored_theta as"),
        ("slope.table[i]", "1", "needs slope as"),
        ("<- anchored_theta[", "<- theta1[", "must read anchored_theta"),
    ],
)
def test_an_edited_model_keeps_the_scale(write_spec, tmp_path, before, after, message):
    spec, edited = write_spec(BINARY, **anchored(TWO_PL)), tmp_path / "edited.bug"
    edited.write_text(load_model(spec).evaluator.text.replace(before, after))
    if message:
        with pytest.raises(InputError, match=message):
            load_model(spec, edited)
    else:
        assert after in load_model(spec, edited).evaluator.text


def test_simulated_persons_lie_where_the_values_say(write_spec, tmp_path):
    values = {"mean": 3, "sd": 2, "effect": 1, "cov": 1, "slope": 1, "difficulty": 0}
    plan = {"persons": 4000, "clusters": 400, "columns": {"girl": [0, 1]}, "values": values}
    spec = {"covariates": ["girl"], "clusters": {"school": {"id": "school"}}} | anchored(TWO_PL)
    spec["simulate"] = plan | {"items": "A1..A3"}
    assert mhirt("simulate", write_spec(**spec)).exit_code == 0
    data, theta, u, truth = (
        pd.read_csv(tmp_path / f"data{end}.csv")
        for end in ("", "_true_scores", "_true_cluster_effects", "_true_parameters")
    )
    assert truth.set_index("name")["value"][["effect[a,girl]", "cov[school,a,a]"]].tolist() == [
        1,
        1,
    ]
    # Each allowance is four standard errors.
    assert u["a"].std() == pytest.approx(1, abs=0.14)
    rest = theta["a"] - data["school"].map(u.set_index("school")["a"]) - (data["girl"] - 0.5)
    assert (rest.mean(), rest.std()) == (pytest.approx(3, abs=0.13), pytest.approx(2, abs=0.09))
    assert data["A2"].mean() == pytest.approx(expit(0.8 * (theta["a"] - 0.5)).mean(), abs=0.025)
    del values["sd"]
    assert "by giving sd[a]" in mhirt("simulate", write_spec(**spec)).output


@pytest.mark.parametrize("engine", ["jags", "native"])
def test_scoring_alone_and_a_changed_table(write_spec, tmp_path, engine):
    table = TWO_PL + "A3,2,1\n"
    sampling = BRIEF | {"engine": engine}
    spec = write_spec(BINARY, sampling=sampling, **anchored(table, mean=5, sd=0.01))
    fit = run_fit(spec, tmp_path / "run")
    scores = pd.read_csv(fit.folder / "scores.csv")["a"].to_numpy()
    assert scores == pytest.approx(5, abs=0.02)
    assert fit.estimates["mean"].to_numpy() == pytest.approx(scores, abs=1e-5)
    (tmp_path / "fixed.csv").write_text(table.replace("1.2", "1.3"))
    assert "fixed.csv changed" in mhirt("fit", spec, "--out", fit.folder, "--resume").output
