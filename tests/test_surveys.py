"""Real survey files, as they come, from the specs in surveys/ alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.fitting import assert_near_maximum_likelihood, mhirt, run_fit
from tests.real_data import reference


@pytest.fixture
def survey(real_data, tmp_path):
    def spec(name, change=None):
        (tmp_path / "data").unlink(missing_ok=True)
        (tmp_path / "data").symlink_to(real_data / name)
        text = (Path(__file__).parent / f"surveys/{name}.yaml").read_text()
        changed = change and yaml.safe_dump(change(yaml.load(text, yaml.BaseLoader)))
        (tmp_path / "spec.yaml").write_text(changed or text)
        return tmp_path / "spec.yaml"

    return spec


def checked(spec):
    result = mhirt("check", spec, "--out", spec.parent / "check")
    assert result.exit_code == 0, result.output
    return result.stdout, pd.read_csv(spec.parent / "check/responses.csv", index_col=0)


def fitted(spec):
    fit = run_fit(spec, spec.parent / "run", "--engine", "native")
    print(fit.stdout.splitlines()[0], fit.record["iterations"], fit.record["timings"])
    assert fit.status == 0
    return fit


def test_timss_2019_is_scored_as_its_codebook_says(survey, real_data, tmp_path):
    raw = pd.read_csv(real_data / "timss2019_g8_tur/data.csv", index_col="IDSTUD")
    items = pd.read_csv(real_data / "timss2019_g8_tur/items.csv", index_col="item")
    block, wanted = items["block"].str[2:].astype(int), []
    for book, pupils in raw.groupby("IDBOOK"):
        given = pupils[[*block.index[block == book], *block.index[block == book % 14 + 1]]]
        keys = items["key"][given.columns]
        scored = (given // 10 % 7).mask(keys.notna() & given.notna(), given.eq(keys) * 1.0)
        wanted.append(scored.fillna(0).where(given.bfill(axis=1).notna()))
    _, ours = checked(survey("timss2019_g8_tur"))
    np.testing.assert_array_equal(ours, pd.concat(wanted).loc[ours.index, ours.columns])
    assert list(ours.index) == list(raw.index)

    items.drop(columns="key").to_csv(tmp_path / "keyless.csv")
    starred = {"file": "data/resaved.sav", "item_table": "keyless.csv"}
    said, again = checked(survey("timss2019_g8_tur", lambda s: s | {"data": s["data"] | starred}))
    assert "90 from starred value labels" in said
    pd.testing.assert_frame_equal(again, ours, check_like=True)


def test_sat12_s_wrong_key_is_named(survey):
    assert "Check the key of Item.32 (key 5; try 3):" in checked(survey("sat12"))[0]


def test_verbagg_s_words(survey, real_data):
    long = pd.read_csv(real_data / "verbagg/data.csv")
    ours = checked(survey("verbagg"))[1].stack()
    words = ours[list(zip(long["id"], long["item"], strict=True))].map(
        ["no", "perhaps", "yes"].__getitem__
    )
    assert list(words) == list(long["resp"])


@pytest.mark.slow
def test_timss_2007_against_mirt(survey, real_data):
    def confidence_alone(spec):
        traits = {"c": spec["traits"]["maths_confidence"]}
        return {"data": spec["data"], "item_model": "grm", "traits": traits}

    fit = fitted(survey("timss2007_g4_jpn_sav", confidence_alone))
    folder, theirs = real_data / "timss2007_g4_jpn_sav", {}
    reverse = pd.read_csv(folder / "items.csv", index_col="item")["reverse"]
    for (name, item), figures in reference(folder, "grm_math_confidence").items():
        code = name != "a" and (4 - int(name[1]) if reverse[item] else 1 + int(name[1]))
        theirs[f"step[{item},{code}]" if code else f"slope[{item}]"] = figures
    assert_near_maximum_likelihood(fit.estimates, theirs)
    assert pd.read_csv(fit.folder / "scores.csv")["no_answers"].sum() == 4487 - 4444


@pytest.mark.slow
def test_timss_2019_against_the_published_scores_and_difficulties(survey, real_data):
    fit, folder = fitted(survey("timss2019_g8_tur")), real_data / "timss2019_g8_tur"
    values = pd.read_csv(folder / "data.csv").filter(regex="^BSMMAT").mean(axis=1)
    published = reference(folder, "iea_published_international")
    theirs = pd.Series({f"difficulty[{i}]": b for (p, i), (b, _) in published.items() if p == "b"})
    agreement = pd.read_csv(fit.folder / "scores.csv")["maths"].corr(values)
    order = fit.estimates["mean"].corr(theirs, method="spearman")
    print(f"scores {agreement:.3f}, difficulties {order:.3f}")
    # IEA's scores rest on the same answers; its difficulties are of all countries, on paper.
    assert (agreement > 0.9, order > 0.7) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "parameter", "persons"),
    [
        ("timss2007_g4_jpn_sav", "effect[maths_confidence,AC4MSOEM=YES]", 4487),
        ("sat12", "slope[Item.32]", 600),
        ("verbagg", "step[S1WantCurse,perhaps]", 316),
    ],
)
def test_the_others_converge(survey, name, parameter, persons):
    fit = fitted(survey(name))
    assert parameter in fit.estimates.index
    assert len(pd.read_csv(fit.folder / "scores.csv")) == persons
