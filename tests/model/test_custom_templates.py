"""Item templates of the user's own: what they can declare, and how their mistakes are named."""

import numpy as np
import pytest

from mhirt_cli.model.catalogue import built_in_text, item_models
from mhirt_cli.model.parameters import slots
from mhirt_cli.model.scores import cluster_scores, person_scores
from tests.fitting import mhirt

DATA = "id,school,age,A1,A2,A3,A4\np,s,9,0,1,0,1\nq,s,11,1,0,1,0\nr,t,13,1,1,0,0\n"
ITEMS = "item,set,words\nA1,x,10\nA2,x,20\nA3,Y,30\nA4,y,60\n"
TWO_PL = built_in_text("2pl")
SPEC = {"item_model": "mine.bugs.j2", "data": {"id": "id", "item_table": "items.csv"}}


def own(template, **spec):
    files = {"mine.bugs.j2": template, "items.csv": ITEMS} | spec.pop("files", {})
    return SPEC | {"files": files} | spec | {"data": SPEC["data"] | spec.get("data", {})}


def edited(old, new):
    assert old in TWO_PL
    return TWO_PL.replace(old, new)


def names(model):
    return [slot.name for slot in slots(model)]


def test_template_lists_and_prints_the_built_in_files():
    listed = [line.split()[0] for line in mhirt("template").stdout.splitlines() if line[:1] == " "]
    assert listed[: len(item_models())] == item_models()
    assert all(mhirt("template", name).stdout == built_in_text(name) for name in listed)
    assert "Did you mean 'gpcm'?" in mhirt("template", "gcpm").output


@pytest.mark.parametrize("name", item_models())
def test_item_templates_are_plain_bugs(name):
    assert not any(mark in built_in_text(name) for mark in ("{{", "{%", "{#"))


@pytest.mark.parametrize(
    "saved", [TWO_PL, "\ufeff" + TWO_PL.replace("\n", "\r\n"), TWO_PL.replace("<-", "=").strip()]
)
def test_a_copy_gives_the_built_in_model(model_of, saved):
    assert model_of(DATA, **own(saved)).evaluator.text == model_of(DATA).evaluator.text


def test_parameters_of_every_level_are_named_by_their_labels(model_of):
    template = (
        TWO_PL
        + """
    #: item column: set (group)
    #: report: twice, shape, spread, bonus, plain, half, pull, pace, mood, climate, later
    shape ~ dexp(1)
    twice <- 2 * shape
    for (v in 1:V) { spread[v] ~ dexp(1) }
    for (s in 1:N_set) { bonus[s] ~ dnorm(0, 1) }
    for (c in 1:2) { plain[c] ~ dnorm(0, 1) }
    for (j in 1:(I / 2)) { half[j] ~ dnorm(0, 1) }
    for (i in 2:I) { later[i - 1] ~ dnorm(0, 1) }
    for (k in 1:K[1]) { for (i in 2:I) { pull[i, k] ~ dnorm(0, 1) } }
    for (n in 1:N) { pace[n] ~ dnorm(0, 1); for (s in 1:N_set) { mood[s, n] ~ dnorm(0, 1) } }
    for (g in 1:G) { climate[g] ~ dnorm(0, 1) }
    """
    )
    model = model_of(DATA, **own(template, clusters={"school": {"id": "school"}}))
    assert " ".join(names(model)[11:]) == (
        "shape spread[a] bonus[x] bonus[Y] plain[1] plain[2] half[1] half[2] "
        "later[1] later[2] later[3] "
        "pull[A2,0] pull[A2,1] pull[A3,0] pull[A3,1] pull[A4,0] pull[A4,1] twice"
    )
    assert [s.name for s in person_scores(model)] == ["a", "pace", "mood[x]", "mood[Y]"]
    assert [s.name for s in cluster_scores(model, model.dataset.clusters)] == ["a", "climate"]


def test_a_new_parameter_takes_a_prior_from_the_spec(model_of):
    priors = {"shape": {"lognormal": {"sd": 0.5}}}
    model = model_of(
        DATA, **own(edited("(p[r])\n}", "(p[r]^shape)\n}\nshape ~ dexp(1)"), priors=priors)
    )
    assert "shape ~ dlnorm(0, 4)" in model.evaluator.text


def test_a_prior_passes_only_through_sorting_and_centring(model_of, refusal_of):
    template = edited(
        "slope[i] ~ dlnorm(0, 1)", "slope_raw[i] ~ dnorm(0, 1)\nlog(slope[i]) <- slope_raw[i]"
    )
    prior = {"normal": {"sd": 0.5}}
    assert "line 7: priors.slope cannot apply" in refusal_of(
        DATA, **own(template, priors={"slope": prior})
    )
    model = model_of(DATA, **own(template, priors={"slope_raw": prior}))
    assert "slope_raw[i] ~ dnorm(0, 4)" in model.evaluator.text


def test_sorted_values_are_reported_whatever_their_source_is_called(model_of):
    template = built_in_text("grm").replace("step_raw", "kappa.star")
    model = model_of("A1,A2\n0,1\n1,2\n2,0\n", item_model="mine.j2", files={"mine.j2": template})
    assert names(model)[4:] == ["step[A1,1]", "step[A1,2]", "step[A2,1]", "step[A2,2]"]


def test_render_points_out_names_that_only_jags_could_know(write_spec):
    result = mhirt("render", write_spec(DATA, **own(edited("dlnorm", "dlnrom"))))
    assert "line 6: mhirt does not know the distribution dlnrom" in result.stderr


def test_a_name_that_the_structure_uses_is_still_free(model_of):
    template = edited("difficulty", "intercept")
    model = model_of(DATA, **own(template, clusters={"school": {"id": "school"}}))
    assert names(model)[-1] == "intercept[A4]"
    assert model.program.shapes["intercept"] == (2, 1)


def test_columns_arrive_as_numbers(model_of):
    template = (
        TWO_PL
        + """
    #: item column: size (predictors)
    #: person column: age (number)
    #: response column: words (number)
    #: response column: school (group)
    used <- sum(size) + sum(unit_size) + sum(age) + sum(words) + sum(school) + N_size
    """
    )
    model = model_of(DATA, **own(template, data={"columns": {"size": ["words", "set"]}}))
    data = model.evaluator.data
    assert data["size"].T.tolist() == [pytest.approx([-20, -10, 0, 30]), [-0.5, -0.5, 0.5, 0.5]]
    assert data["unit_size"].tolist() == pytest.approx([350**0.5, 1])
    assert data["age"].tolist() == [9, 11, 13]
    assert data["words"].tolist() == [10, 20, 30, 60] * 3
    assert data["school"].tolist() == [1] * 8 + [2] * 4


def test_two_item_models_share_their_testlets(model_of):
    probit = built_in_text("testlet").replace("logit(", "probit(")
    rules = [{"items": ["A1", "A3"], "model": "mine.bugs.j2"}, {"model": "testlet"}]
    model = model_of(DATA, **own(probit, item_model=rules, data={"columns": {"testlet": "set"}}))
    assert [n for n in names(model) if "_sd" in n] == ["testlet_sd[x]", "testlet_sd[Y]"]
    assert model.evaluator.data["testlet_mine"].tolist() == [1, 2]
    assert model.program.unknowns.count("testlet_effect_raw") == 1


def test_labels_and_column_names_never_become_code(model_of):
    hostile = '"} {{ 7 * 7 }}\n#: scale: z\nz <- 1"'
    files = {"items.csv": ITEMS.replace("set", "z <- 2").replace(",x,", f",{hostile},")}
    data = {"columns": {"testlet": "z <- 2"}}
    model = model_of(DATA, **own(built_in_text("testlet"), files=files, data=data))
    tame = model_of(DATA, **own(built_in_text("testlet"), data={"columns": {"testlet": "set"}}))
    assert model.evaluator.text == tame.evaluator.text
    assert any("7 * 7" in name for name in names(model))


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (edited("difficulty[item", "dificulty[item"), "line 10: dificulty is not defined. Did you"),
        (edited("]])", "]]"), "line 10: a bracket is not closed"),
        (edited(" * (", " (*"), "line 10: cannot read this as BUGS"),
        (TWO_PL.rstrip("}\n"), "line 11: the text ends too soon"),
        (edited("dlnorm(0, 1)", "dnorm(1, 1) I(0, )"), "line 6: JAGS writes a truncation as T("),
        (edited("dlnorm(0, 1)", "dlnorm(0)"), "line 6: the number or the sizes of the arguments"),
        (
            edited("slope[item[r]]", "slope"),
            "line 10: p[r] is 1 value(s), but the right side gives 4",
        ),
        (edited("slope[item[r]]", "slope[r]"), "line 10: slope[r] is out of range: an index is 12"),
        (edited("p[r]", "p"), "line 10: p is defined more than once"),
        (edited("logit(", "logistic("), "line 10: logistic is not a link"),
        (edited("r in 1:R", "r in 2:R"), "line 11: this must cover all 12 values of y"),
        (edited("y[r] ~ dbern(p[r])", "y[r] <- p[r]"), "line 11: y[r] needs one distribution"),
        (edited("y[r]", "x[r]"), "mine.bugs.j2: an item template must give the responses"),
        (edited("theta[r]", "theta[person[r]]"), "theta goes by response, but person[r] counts"),
        (
            edited("slope[item[r]]", "slope[person[r]]"),
            "line 10: slope goes by item, but person[r]",
        ),
        (edited("y[r]", "y[person[r], item[r]]"), "line 11: the responses are one long vector"),
        (TWO_PL + "for (r in 1:R) { theta[r] ~ dnorm(0, 1) }", "line 13: no response depends on"),
        (TWO_PL + "guessing ~ dbeta(5, 17)", "line 13: no data depend on guessing"),
        (TWO_PL + "for (n in 1:N) { age[n] ~ dexp(1) }", "add `#: person column: age (number)`"),
        (TWO_PL + "for (g in 1:G) { z[g] <- 1 }", "line 13: this needs clusters"),
        (edited("dlnorm(0, 1)", "dflat()"), "line 6: JAGS has no dflat()"),
        (TWO_PL + "K <- 2", "line 13: mhirt supplies K"),
        (edited("slope", "loading"), "line 6: the tables use the name loading"),
        (
            edited("#: scale", "#: scael"),
            "line 3: `#: scael` declares nothing. Did you mean 'scale'",
        ),
        (edited("scale: slope", "scale: slop"), "line 3: `#: scale` names slop, which is not"),
        (TWO_PL + "#: start: slope is 1", "line 13: after `#: start:` write NAME = 0.2"),
        (TWO_PL + "#: item column: word (number)", "line 13 needs the item column 'word'"),
        (TWO_PL + "#: item column: set (number)", "items.csv, line 2, column 'set' holds a word"),
        (TWO_PL + "#: item column: set (group of 3 or more)", "'x' has 2 item(s), but the model"),
        (edited("1:I) {", "1:I) {# items"), "line 5: Missing end of comment tag. Jinja reads {#"),
        (edited("^2)\n}", "^{{ precision }})\n}"), "line 7: 'precision' is undefined"),
        ("{% if true %}\n" + TWO_PL, "mine.bugs.j2, line 2: Unexpected end of template"),
        ("{% for k in range(3) %}\n# more\n{% endfor %}\n" + edited("]])", "]]) *"), "line 14"),
        (TWO_PL + "{{ ''.__class__.__mro__ }}", "line 13: access to attribute '__class__'"),
        (TWO_PL + "{% include '../spec.yaml' %}", "line 13: there is no template '../spec.yaml'"),
    ],
    ids=lambda value: value[:40] if "\n" not in value else "",
)
def test_a_mistake_is_named_with_the_users_line(refusal_of, template, message):
    refusal = refusal_of(DATA, **own(template))
    assert message in refusal
    assert refusal.startswith(("mine.bugs.j2", "items.csv"))


def test_mistakes_between_the_spec_and_a_template(refusal_of):
    lltm = built_in_text("lltm")
    assert "cannot read other.bugs.j2" in refusal_of(DATA, item_model="other.bugs.j2")
    assert "add `data.item_table`" in refusal_of(DATA, item_model="lltm")
    assert "Did you mean 'feature'?" in refusal_of(
        DATA, **own(lltm, data={"columns": {"features": "words"}})
    )
    traits = {"a": {"items": "A1..A2"}, "b": {"items": "A3..A4"}}
    assert "'set=Y' follows exactly from the trait b" in refusal_of(
        DATA, **own(lltm, traits=traits, data={"columns": {"feature": "set"}})
    )
    files = {"items.csv": ITEMS.replace("A4,y,60\n", "")}
    assert "items.csv has no row for A4" in refusal_of(
        DATA, **own(lltm, files=files, data={"columns": {"feature": "words"}})
    )
    rules = [{"items": "A1", "model": "mine.bugs.j2"}, {"model": "1pl"}]
    other = built_in_text("1pl").replace("dlnorm(0, 1)", "dexp(1)")
    assert "slope is defined one way in mine.bugs.j2, line 6 and another in built-in" in refusal_of(
        DATA, **own(other, item_model=rules)
    )


def test_a_feature_s_unit_changes_only_its_weight_s(model_of):
    def prior_sd_in_logits(items):
        spec = own(built_in_text("lltm"), files={"items.csv": items})
        model = model_of(DATA, **spec | {"data": SPEC["data"] | {"columns": {"feature": "words"}}})
        ((_, law),) = model.program.laws("weight", {})
        return model.evaluator.data["feature"] * law.arguments[1] ** -0.5

    thousands = ITEMS.replace("0\n", "0000\n")
    np.testing.assert_allclose(prior_sd_in_logits(thousands), prior_sd_in_logits(ITEMS), atol=1e-9)
