import pytest
from hypothesis import given
from hypothesis import strategies as st

from mhirt_cli.errors import InputError
from mhirt_cli.spec.loader import load_spec

DATA = "data: {file: d.csv}\n"
MODEL = "item_model: 2pl\n"
TRAITS = "traits: {a: {items: A*}, b: {items: B*}"
VALID = DATA + MODEL + TRAITS + "}\n"
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(40))
MANY = {f"t{k}": {"items": "A"} for k in range(51)}


def load(folder, text, **sampling):
    (folder / "spec.yaml").write_text(text, encoding="utf-8")
    return load_spec(folder / "spec.yaml", **sampling)


def test_scalars_stay_text(tmp_path):
    spec = load(tmp_path, DATA + MODEL + "traits: {no: {items: [010, 1:0, on]}}")
    assert spec.traits["no"].items == ["010", "1:0", "on"]


def test_files_are_relative_to_the_spec(tmp_path):
    assert load(tmp_path, "\ufeff" + VALID).data.file == [tmp_path / "d.csv"]


def test_a_section_may_be_commented_out(tmp_path):
    assert load(tmp_path, VALID + "sampling:\n  # chains: 2\n", seed=3).sampling.seed == 3


def test_options_replace_the_specs_settings(tmp_path):
    sampling = load(
        tmp_path, VALID + "sampling: {seed: 5, chains: 3}", seed=0, chains=None
    ).sampling
    assert (sampling.seed, sampling.chains) == (0, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a mapping with keys from: data"),
        (VALID + "covariate: [x]", "unknown key 'covariate'. Did you mean 'covariates'?"),
        (VALID + "sampling: {chain: 2}", "sampling: unknown key 'chain'. Did you mean 'chains'?"),
        (VALID + "sampling: {chains: many}", "sampling.chains: should be a valid integer"),
        (VALID + "sampling: {iterations: 50, max_iterations: 90}", "not both"),
        (VALID + MODEL, "line 4: the key 'item_model' appears twice"),
        (DATA + MODEL, "`traits` is required"),
        (DATA + MODEL + "traits: {a: {items: *x}}", "Put quotes around"),
        (DATA + MODEL + "traits:\n\ta: 1", "spaces, not tabs"),
        (DATA + MODEL + "traits:\xa0\n  a: 1", "no-break spaces"),
        (DATA + MODEL + "traits: {a: {items: []}}", "traits.a.items"),
        (DATA + MODEL + TRAITS + ", g: {governs: [a]}}", "traits.g: a trait that governs only one"),
        (DATA + MODEL + TRAITS + ", g: {governs: [a, bb]}}", "Did you mean 'b'?"),
        (DATA + MODEL + TRAITS + ", c: {items: C*, predictors: aa}}", "Did you mean 'a'?"),
        (DATA + MODEL + TRAITS + ", c: {items: C*, predictors: a^2*b^2}}", "4 factors"),
        (DATA + MODEL + TRAITS + ", c: {items: C*, predictors: [a*b, b * a]}}", "on c twice"),
        (DATA + MODEL + TRAITS + ", g: {governs: [a, b], predictors: a}}", "in a circle"),
        (DATA + MODEL + TRAITS + ", g: {governs: [a, b], anchor: z}}", "anchor 'z'"),
        (VALID.replace("d.csv", "d.csv, missing: [9], wrong: [9.0]"), "one meaning"),
        (VALID.replace("d.csv", "d.csv, recode: {10..19: 1, 15: 2}"), "one meaning"),
        (VALID.replace("d.csv", "d.csv, categories: 5..1"), "such as 1..5"),
        (VALID + "fixed: {file: f.csv}\nidentification: {origin: items}", "Remove one"),
        (VALID + "covariates: [x, x]", "listed twice"),
        (VALID + "covariates: {x: {centre: cluster}}", "needs `clusters`"),
        (VALID.replace("d.csv", "d.csv, omitted: [9]"), "under `wrong` or `missing`"),
        (VALID.replace("d.csv", "d.csv, categories: 0..50"), "51 categories; the limit is 50"),
        (VALID.replace("d.csv", "[d.csv, d.csv]"), "a file is listed twice"),
        pytest.param(VALID + "#" * 1_000_000, "over 1,000,000 bytes", id="size"),
        pytest.param(VALID + "priors: " + "[" * 5000, "nested 20 deep", id="depth"),
        pytest.param(ALIASES, "100,000 values", id="aliases"),
        pytest.param(DATA + MODEL + f"traits: {MANY}", "51; the limit is 50", id="traits"),
        (VALID + "priors: papers", "expected `paper`"),
        (VALID + "priors: {slope: {lognormal: {precision: 4}}}", "Choose from: mean, sd"),
        (VALID + "priors: {slope: {lognormal: {sd: -1}}}", "priors.slope.lognormal.sd"),
        (VALID + "priors: {slope: {}}", "exactly one"),
    ],
)
def test_a_bad_spec_names_its_key_and_fix(tmp_path, text, message):
    with pytest.raises(InputError) as error:
        load(tmp_path, text)
    assert message in str(error.value)


keys = st.sampled_from(
    "id items governs covariates normal sd missing model chains a file scoring recode booklets "
    "categories codes reference omitted exclude long".split()
)
values = st.recursive(
    st.sampled_from(["1", "a", "", "1..2", "paper", "nan"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
)


@given(
    st.sampled_from(
        ["data", "item_model", "traits", "covariates", "clusters", "priors", "sampling"]
    ),
    values,
)
def test_any_section_loads_or_is_blamed(tmp_path_factory, section, value):
    others = [line for line in VALID.splitlines() if not line.startswith(section)]
    try:
        load(tmp_path_factory.getbasetemp(), "\n".join([*others, f"{section}: {value!r}"]))
    except InputError as error:
        assert section in str(error)
