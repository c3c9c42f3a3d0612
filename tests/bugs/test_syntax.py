import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mhirt_cli.bugs.parser import parse
from mhirt_cli.bugs.printer import show, show_relation, show_statements
from mhirt_cli.bugs.program import Program
from mhirt_cli.bugs.rdump import rdump
from mhirt_cli.bugs.source import Source
from mhirt_cli.bugs.syntax import BugsError, Call, Number, Variable, rename

leaves = st.builds(Variable, st.sampled_from(["a", "b.w"])) | st.builds(Number, st.integers(-3, 3))
operators = st.sampled_from(["+", "-", "*", "/", "^", ":", "<", "==", "&&", "||", "%*%", "pow"])
expressions = st.recursive(
    leaves,
    lambda inner: (
        st.builds(Call, operators, st.tuples(inner, inner))
        | st.builds(Call, st.just("-"), st.tuples(inner.filter(lambda e: type(e) is not Number)))
        | st.builds(Variable, st.just("x"), st.tuples(inner, st.none() | inner))
    ),
)


@given(expressions)
def test_printing_then_parsing_gives_the_same_expression(expression):
    assert parse(f"z <- {show(expression)}")[0].value == expression


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2^2", -4),
        ("2^-1", 0.5),
        ("8 / 4 / 2", 1),
        ("1 - 2 - 3", -4),
        ("sum(2 * 1:3 - 1)", 9),
        ("sum(-1:3)", 5),
        ("2**3", 8),
    ],
)
def test_precedence(text, value):
    assert Program(parse(f"z <- {text}"), {}).evaluate({}, ["z"])["z"] == value


def test_comments_and_truncation_survive_a_round_trip():
    text = "#: scale: a\nfor (i in 1:I) {\n  # why\n  a[i] ~ dnorm(0, 1) T(0, )\n}"
    assert Source.of_marked(show_statements(parse(text))).text == text


def test_renaming_leaves_functions_alone():
    (renamed,) = [rename(s, {"step": "cut"}) for s in parse("step[1] <- step(step[2])")]
    assert show_relation(renamed) == "cut[1] <- step(cut[2])"


def test_a_syntax_error_quotes_its_line():
    with pytest.raises(BugsError, match=r"line 2: .*from '\*' on.\n +b <- \* 2"):
        parse("a <- 1\nb <- * 2")


def test_r_dump_is_column_major():
    text = rdump({"x": np.array([[1, 2], [3, np.nan]])})
    assert text == '"x" <- structure(c(1.0, 3.0, 2.0, NA), .Dim = c(2, 2))\n'
