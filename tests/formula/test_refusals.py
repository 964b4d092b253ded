"""What is refused, and what an obvious implementation would get wrong in silence."""

from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import audit
from audit.common.errors import AuditError


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + x^2", "write I(x^2)"),
        ("y ~ x + x**2", "write I(x ** 2)"),
        ("y ~ x^-1", "write I(x^(-1))"),
        ("y ~ x * x", "write I(x * x)"),
        ("y ~ 2 * x", "write I(2 * x)"),
        ("y ~ x / w", "write I(x / w)"),
        ("y ~ 1 / x", "write I(1 / x)"),
        ("y ~ x - z", "write I(a - b)"),
        ("y ~ . - log(x)", "removes nothing"),
        ("y ~ -x + .", "removes nothing"),
        ("y ~ x + k > 3", "inside I()"),
        ("y ~ (1 + x):z", "outside brackets"),
        ("y ~ x - typo", "no column 'typo'"),
        ("y ~ . - flags", "Did you mean 'flag'?"),
        ("y ~ exp10(x)", "I(10^x)"),
        ("y ~ logg(x)", "Did you mean 'log'?"),
        ("y ~ c(k)", "C() with a capital"),
        ("y ~ I(z * max(x, 5))", "pmax()"),
        ("y ~ I(x - mean(x, 0.1))", "TRUE or FALSE"),
        ("y ~ mean(x)", "the same on every row"),
        ("y ~ np.diff(x)", "Use diff()"),
        ("y ~ x + (1 | g)", "--cluster"),
        ("y ~ train$x", "x, not data$x"),
        ("y ~ my column", "my_column"),
        ("y = x", "one ~"),
        ("y ~ 0", "no terms"),
        ("y ~ C(g, Sum)", "treatment coding"),
        ("y ~ C(g, contr.sum(3))", "treatment coding"),
        ("y ~ C(g, Treatment('d'))", "no level 'd'"),
        ("y ~ C(g, levels=['a', 'b'])", "does not list 'c'"),
        ("y ~ relevel(factor(k), ref=2)", "in quotes"),
        ("y ~ C(k, contr.treatment(base=2))", "in quotes"),
        ("y ~ I(relevel(g, 'b'))", "cannot be used inside"),
        ("y ~ I(g == 'd')", "never 'd'"),
        ("y ~ I(k == '2')", "without quotes"),
        ("y ~ I(day > 2024)", "'2027-01-31'"),
        ("y ~ I(day > 'today')", "'2027-01-31'"),
        ("y ~ month(k)", "needs a date"),
        ("y ~ log(g)", "holds text"),
        ("y ~ cut(x, c(4, 6, 9))", "outside its breaks"),
        ("y ~ cr(x, df=4)", "ns("),
        ("y ~ bs(x, df=4, include_intercept=True)", "lower df by 1"),
        ("y ~ bs(x, knots=c(20))", "past the end"),
        ("y ~ poly(k, 3)", "Lower the degree"),
        ("y ~ poly(x, 2, raw='no')", "TRUE or FALSE"),
        ("y ~ poly(1e9 * x, 40, raw=TRUE)", "Rescale"),
        ("y ~ I(1e90 * x):I(1e90 * z)", "Rescale"),
        ("y ~ exp(-300 - x)", "Rescale"),
        ("y ~ x * offset(z)", "interaction"),
        ("poly(y, 2) ~ x", "one column"),
        ("factor(k) ~ x", "3 classes"),
        ("g ~ x", "3 classes"),
        ("cbind(k, -m) ~ x", "cannot exceed trials"),
        ("y ~ __import__('os')", "not allowed"),
        ("y ~ x.__class__()", "not allowed"),
    ],
)
def test_the_message_names_the_cause_or_the_mend(formula, message, train, model):
    with pytest.raises(AuditError) as refusal:
        model(train, formula)
    assert message in str(refusal.value).removeprefix(f"Specification A ({formula})")


@pytest.mark.parametrize(
    ("where", "message"),
    [("x > 99", "No row"), ("x", "true or false"), ("g = 'a'", "=="), ("x > mean(x)", "write the number")],
)
def test_a_faulty_scope(where, message, train, model):
    with pytest.raises(AuditError, match=message):
        model(train, "y ~ x", where=where)


def test_powers_of_integers_are_neither_xor_nor_overflow(design):
    frame = pd.DataFrame({"y": [1, 3, 2, 5], "big": [3, 4, 5, 10**7]})
    assert_allclose(design(frame, "y ~ 0 + I(big^2) + I(big**3)").T, [[9, 16, 25, 1e14], [27, 64, 125, 1e21]])


@pytest.mark.parametrize("term", ["I(m > 50)", "scale(m)", "I(m %in% 1:50)", "poly(m, 2)", "ifelse(m > 50, 1, 0)"])
def test_a_missing_cell_drops_its_row(term, train, model):
    assert model(train, f"y ~ {term}").usable.in_words == {"missing m": 3}


def test_a_log_of_zero_or_less_is_refused_with_a_count_and_a_row(model, tmp_path):
    (path := tmp_path / "data.csv").write_text("y,x\n1,1\n2,0\n4,-1\n3,2\n5,3\n")
    with pytest.raises(AuditError, match="in 2 rows, first at line 3, where x is 0"):
        model(path, "y ~ log(x)")


@pytest.mark.parametrize("formula", ["y ~ x + y", "log(y) ~ .", "y ~ x + log(y) + x:y"])
def test_the_response_is_no_predictor(formula, train, design):
    assert list(design(train[["x", "y"]], formula)) == ["Intercept", "x"]


def test_a_factor_with_one_level_is_named(train, model):
    with pytest.raises(AuditError, match="g has one level, 'a'"):
        model(train, "y ~ x + g", where="g == 'a'")


@pytest.mark.parametrize(
    ("header", "typed"),
    [
        *((name, name) for name in ("Intercept", "C", "I", "class", "2015", "Sepal.Length", "µg", "log", "pi", "T")),
        ("x.mean", "x.mean"),
        ("Social Media", "social_media"),
        ("Social Media", "`Social Media`"),
        ("Social Media", "Social.Media"),
        ("a b", 'Q("a b")'),
        ("a`b", "Q('a`b')"),
        ("TRUE", "`TRUE`"),
        ("weight [kg]", "`weight [kg]`"),
        ("log(x)", "`log(x)`"),
    ],
)
def test_awkward_names(header, typed, train, design):
    frame = train[["y", "x", "g"]].rename(columns={"x": header})
    for formula in (f"y ~ {typed} + C(g)", "y ~ ."):
        built = design(frame, formula)
        assert built.columns.is_unique
        assert_allclose(built.iloc[:, :2].T, [np.ones(80), train.x])


def test_a_column_named_like_another_term_is_not_merged_with_it(train, model):
    with pytest.raises(AuditError, match="Rename"):
        model(train.assign(**{"x:z": train.w}), "y ~ x * z + `x:z`")


def test_a_new_level_is_counted_and_never_scored(train):
    new = train.head(20).assign(g=["d"] * 5 + list(train.g[5:20]))
    with_new, without = (audit.run(train, ["y ~ x + g"], test=rows).to_dict() for rows in (new, new[5:]))
    scores = [report["specifications"][0]["validation"]["test"] for report in (with_new, without)]
    assert scores[0]["rmse"] == pytest.approx(scores[1]["rmse"])
    assert any("5 " in finding["message"] and "level" in finding["message"] for finding in with_new["findings"])


def test_the_dot_and_an_id_column(train, model, design):
    frame = train[["y", "x"]].assign(customer=[f"c{row}" for row in range(80)])
    with pytest.raises(AuditError, match="customer has 80 distinct labels"):
        model(frame, "y ~ .")
    assert list(design(frame, "y ~ . - customer")) == list(design(frame, "y ~ .", id="customer")) == ["Intercept", "x"]


def test_a_column_that_the_dot_leaves_out_is_not_parsed(train, model, design):
    frame = train[["y", "x"]].assign(**{"Order no": ["void", *map(str, range(79))]})
    with pytest.raises(AuditError, match="void"):
        model(frame, "y ~ .")
    assert list(design(frame, "y ~ . - order_no")) == list(design(frame, "y ~ .", id="Order no")) == ["Intercept", "x"]


def test_a_column_that_one_dot_leaves_out_serves_other_specifications(train):
    report = audit.run(train[["y", "x", "z"]], ["y ~ . - z", "y ~ . - x", "y ~ z"]).to_dict()
    assert [[term["name"] for term in spec["terms"]] for spec in report["specifications"]] == [["x"], ["z"], ["z"]]


def test_only_a_plain_scale_is_read_as_standard_deviations(train):
    spec = audit.run(train, ["y ~ scale(x) + scale(z, scale=FALSE)"]).to_dict()["specifications"][0]
    assert ["standard deviation" in each["sentence"] for each in spec["interpretations"]] == [True, False]


def test_subtracting_a_column_keeps_its_interactions(train, design):
    assert list(design(train[["y", "x", "z"]], "y ~ .^2 - x")) == ["Intercept", "z", "x:z"]


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(0, 2, 200) for name in ascii_lowercase}
    columns |= {f"measurement_number_{index}": rng.normal(size=200) for index in range(1000)}
    return pd.DataFrame(columns | {name: rng.integers(0, 40, 200) for name in ("f1", "f2", "f3", "response")})


TEN = "(" + "+".join(ascii_lowercase[:10]) + ")^10"
OVERSIZED = {
    "power": "(" + "+".join(ascii_lowercase) + ")^10",
    "product": "*".join(ascii_lowercase),
    "repeated power": "+".join([TEN] * 3000),
    "dot squared": ".^2",
    "brackets": "(" * 5000 + "a" + ")" * 5000,
    "signs": "-" * 5000 + "a",
    "calls": "abs(" * 5000 + "a" + ")" * 5000,
    "methods": "a" + ".abs()" * 5000,
    "exponents": "I(" + "a^" * 5000 + "a)",
    "length": "a + " * 50_000 + "a",
    "large factors": "C(f1):C(f2):C(f3)",
    "many factors": ":".join(f"C({name})" for name in ascii_lowercase),
    "many crossings": "(C(j) + C(k) + C(l) + C(m)):" + ":".join(f"C({name})" for name in ascii_lowercase[:9]),
}


@pytest.mark.parametrize("case", OVERSIZED)
def test_limits(case, wide, model):
    with pytest.raises(AuditError, match="limit"):
        model(wide, f"response ~ {OVERSIZED[case]}")


def test_large_formulas_within_the_limits(wide, model):
    assert model(wide, "response ~ " + " + ".join(wide.columns[26:1026])).design.width == 1001
    assert model(wide, f"response ~ {TEN}").design.width == 2**10
