"""A folder of templates, and a model.bug edited by hand."""

import pytest

from mhirt_cli.engines.jags.forms import choose_form
from mhirt_cli.model.catalogue import built_in_text
from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.parameters import slots
from tests.fitting import BRIEF, mhirt, run_fit
from tests.simulation import simulate

TABLE = simulate("2pl", 1, dict.fromkeys("abc", 0.7), items=4, clusters=8, variance=0.4).table
TRAITS = {t: {"items": f"{t.upper()}*"} for t in "abc"} | {"g": {"governs": list("abc")}}
SPEC = {"traits": TRAITS, "clusters": {"school": {"id": "school"}}, "sampling": BRIEF}
EXTENDS = '{% extends "builtin/model.bugs.j2" %}\n'
NORMAL = "theta1[n, v] ~ dnorm(expected[n, v] + loading[v] * theta2[n], 1 / (1 - loading[v]^2))"


def folder(**files):
    named = {f"mine/{name.replace('__', '/')}.bugs.j2": text for name, text in files.items()}
    return SPEC | {"templates": "mine", "files": named}


def block(name, text):
    return f"{{% block {name} %}}\n{text}\n{{% endblock %}}\n"


@pytest.fixture
def rendered(model_of):
    return model_of(TABLE, **SPEC).evaluator.text


def by_hand(text, **spec):
    return SPEC | {"model": "edited.bug", "files": {"edited.bug": text}} | spec


def test_a_file_overrides_its_namesake_and_the_run_says_so(fit_of):
    probit = built_in_text("2pl").replace("logit", "probit")
    fit = fit_of(TABLE, **folder(items__2pl=probit, items__spare=probit))
    assert "probit(p[r])" in (fit.folder / "model.bug").read_text()
    assert (fit.folder / "templates/items/2pl.bugs.j2").read_text() == probit
    assert [file["copy"] for file in fit.record["own_files"]] == ["templates/items/2pl.bugs.j2"]
    report = (fit.folder / "report.md").read_text()
    assert "mine/items/2pl.bugs.j2. The rest are built in" in report
    assert "spare.bugs.j2" in report.partition("not in use")[2]


def test_a_new_item_model_in_the_folder_goes_by_its_name(model_of):
    spec = folder(items__Mine=built_in_text("3pl")) | {"item_model": "mine"}
    assert "guessing" in model_of(TABLE, **spec).program.unknowns


def test_a_block_can_change_a_prior_and_bring_a_parameter(model_of):
    loadings = "level ~ dunif(0, 1)\nfor (v in 1:V) { loading[v] ~ dnorm(level, 25) T(0, 1) }"
    spec = folder(model=EXTENDS + block("loadings", loadings))
    model = model_of(TABLE, **spec, priors={"level": {"beta": {"a": 6, "b": 2}}})
    assert "level ~ dbeta(6, 2)" in model.evaluator.text
    assert "level" in [slot.name for slot in slots(model)]
    assert model.edits.places["loading"].endswith("mine/model.bugs.j2, line 4")
    assert choose_form(model, make_guess(model)) != "plain"


def test_a_block_that_this_model_has_no_place_for_is_named(model_of):
    model = model_of(TABLE, **folder(model=EXTENDS + block("correlations", "z <- 1")))
    assert [name.split(" of ")[0] for name in model.text.unused_files] == ["block correlations"]


def test_a_block_inside_a_part_of_the_structure(model_of):
    text = '{% extends "builtin/structure/clusters.bugs.j2" %}\n' + block(
        "covariance", "sd ~ dunif(0, 3)\nOmega[1, 1] <- 1 / sd^2"
    )
    spec = folder(structure__clusters=text) | {"traits": {"a": TRAITS["a"]}}
    model = model_of(TABLE, **spec)
    assert {*model.program.unknowns} - {*model_of(TABLE).program.unknowns} == {"sd", "u"}
    assert not model.edits.of_traits


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (folder(**{"2pl": "x"}), "Move it to mine/items/2pl.bugs.j2"),
        (folder(jags__centred="x"), "how JAGS samples"),
        (
            folder(model=EXTENDS + block("loading", "")),
            "line 2: builtin/model.bugs.j2 has no block",
        ),
        (folder(model=EXTENDS + "\nz <- 1\n"), "model.bugs.j2, line 3: a file that extends"),
        (folder(model=EXTENDS + "#: report: z\n"), "line 2: a file that extends"),
        (folder(model='{% extends "model.bugs.j2" %}'), 'Write "builtin/model.bugs.j2"'),
        (folder(structure__scores='{% include "structure/scores.bugs.j2" %}'), "includes itself"),
        (folder(structure__scores="\n\nz <- nothing"), "scores.bugs.j2, line 3: nothing is not"),
        (folder(structure__scores="{{ priors.clear() }}"), "line 1: access to attribute 'clear'"),
        (
            folder(structure__loadings="for (v in 1:V) { loading[v] ~ dunif(0, 1) }")
            | {"priors": {"loading": {"normal": {"sd": 1}}}},
            "priors.loading would have no effect",
        ),
        (SPEC | {"templates": "absent"}, "absent is not a folder"),
    ],
)
def test_an_override_that_would_not_do_what_it_seems_to(refusal_of, spec, message):
    assert message in refusal_of(TABLE, **spec)


def test_an_unedited_model_file_gives_the_same_numbers(write_spec, tmp_path):
    spec = write_spec(TABLE, **SPEC, priors={"slope": {"lognormal": {"sd": 0.3}}})
    first = run_fit(spec, tmp_path / "first")
    again = run_fit(spec, tmp_path / "again", "--model", first.folder / "model.bug")
    assert again.estimates.equals(first.estimates)


def test_an_edited_item_formula_is_fitted_at_full_speed(fit_of, rendered):
    text = rendered.replace("dbern(p[r])", "dbern(p[r]^shape)").replace("{", "{ shape ~ dexp(1)", 1)
    fit = fit_of(TABLE, **by_hand(text))
    assert (fit.folder / "model.bug").read_text() == text
    assert fit.estimates.loc["shape", "sd"] > 0
    assert {item["model"] for item in fit.record["items"]} == {"edited.bug"}
    assert (fit.record["engine"]["form"] != "plain", fit.record["unavailable"]) == (True, {})
    assert fit.record["engine"]["deviance_error"] < 1e-9


def test_an_edited_structure_runs_as_written_without_formulas_that_assume_ours(fit_of, rendered):
    heavy = NORMAL.replace("dnorm", "dt").replace("^2))", "^2), 4)")
    fit = fit_of(TABLE, **by_hand(rendered.replace(NORMAL, heavy)))
    line = rendered[: rendered.index(NORMAL)].count("\n") + 1
    assert fit.record["engine"]["form"] == "plain"
    assert list(fit.record["unavailable"]) == ["icc", "reproduced_correlation"]
    assert f"edited.bug, line {line} changes" in fit.record["unavailable"]["icc"]
    assert not fit.estimates.index.str.startswith("icc").any()
    assert fit.p("group_mean_sd") and fit.p("chi_square") and not fit.p("reproduced_correlation")
    assert fit.record["dic"]["pd"] > 0


def test_items_that_read_the_second_order_trait_are_not_tuned(model_of, rendered):
    """The centred form integrates theta2 out, which would then be another model."""
    text = rendered.replace("(theta[r] - ", "(theta[r] + 0.3 * theta2[person[r]] - ")
    model = model_of(TABLE, **by_hand(text))
    assert choose_form(model, make_guess(model)) == "plain"


def test_an_edited_file_that_no_longer_fits_its_spec(refusal_of, rendered, write_spec):
    assert "never reads `W`" in refusal_of(TABLE, **by_hand(rendered, covariates="ses"))
    priors = {"slope": {"lognormal": {"sd": 0.3}}}
    assert "priors.slope differs from edited.bug, line 24" in refusal_of(
        TABLE, **by_hand(rendered, priors=priors)
    )
    assert "priors.paper differs from" in refusal_of(TABLE, **by_hand(rendered, priors="paper"))
    assert "keep only `model { }`" in refusal_of(TABLE, **by_hand("data {\nz <- 1 }\n" + rendered))
    assert "it is a whole model" in refusal_of(
        TABLE, **SPEC, item_model="edited.bug", files={"edited.bug": rendered}
    )
    assert "--model FILE" in mhirt("fit", write_spec(TABLE).with_name("edited.bug")).output
