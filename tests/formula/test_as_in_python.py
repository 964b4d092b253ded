"""The spellings of patsy, formulaic and pandas, against those libraries."""

import formulaic
import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose

import audit
from audit.common.errors import AuditError

PATSY = [
    "g:h",
    "g:h:C(k)",
    "x + g:h + x:g:h",
    "0 + g:h + g:C(k)",
    "h + g:h:flag",
    "x:g + x:h",
    "(g + h + x)**2",
    "C(g, Treatment('b')) + C(k, Treatment(reference=4))",
    "C(g, Treatment) + C(h, Treatment())",
    "C(g, levels=['c', 'a', 'b'])",
    "C(g, Treatment('a'), levels=['c', 'b', 'a'])",
    "np.log(x) + np.power(z, 2) + np.sqrt(w) + np.maximum(z, 0) + np.round(x, 1) + np.clip(x, 3, 6)",
    "I(x**2) + I(2 * k % 3) + I(x // 2) + I(-z**2) + pow(w, 3)",
    "np.where(z > 0, x, 0)",
    "C(np.where(z > 0, 'up', 'down'))",
    "I((x > 4) & (z < 1)) + I((g == 'a') | (k != 2))",
    "center(x) + standardize(z)",
    "I(x - x.mean()) + I(z / z.std()) + I(w / np.std(w)) + I(k - np.median(k))",
    "I(np.log(w) - np.log(w).mean()) + I(Q('x') - Q('x').quantile(0.25))",
    "I(x > 5).astype(int) + z.abs() + w.clip(lower=0.5, upper=2)",
    "g.isin(['a', 'b']) + x.between(4, 6) + m.isna()",
    "k.astype('category')",
    "pd.cut(x, [0, 4, 6, np.inf])",
    "bs(x, df=4, include_intercept=False)",
    "bs(x, df=5, degree=2, lower_bound=0, upper_bound=10)",
    "bs(x, knots=(4, 6), degree=1)",
]
FORMULAIC = [
    "{x * z} + {x + 1}",
    "poly(x, degree=3) + scale(z)",
    "C(g, contr.treatment(base='c')) * `x`",
    "log(x) + log10(w) + exp(z)",
]


def assert_same_columns(ours, theirs):
    """Each library has its own order of terms."""
    ours, theirs = (np.asarray(matrix, dtype=float) for matrix in (ours, theirs))
    assert ours.shape == theirs.shape
    key = np.random.default_rng(0).normal(size=len(ours))
    assert_allclose(ours[:, np.argsort(key @ ours)], theirs[:, np.argsort(key @ theirs)], atol=1e-10)


@pytest.mark.parametrize("terms", PATSY)
def test_patsy(terms, train, design):
    assert_same_columns(design(train, f"y ~ {terms}"), patsy.dmatrix(terms, train))


@pytest.mark.parametrize("terms", FORMULAIC)
def test_formulaic(terms, train, design):
    assert_same_columns(design(train, f"y ~ {terms}"), formulaic.model_matrix(terms, train))


def test_coefficients_are_named_as_in_statsmodels(train, design):
    terms = "C(k) + flag + g * x + g:h"
    assert set(design(train, f"y ~ {terms}")) == set(patsy.dmatrix(terms, train).design_info.column_names)


def test_parts_of_dates(train, design):
    day = train.day.dt
    built = design(train, "y ~ 0 + year(day) + quarter(day) + month(day) + wday(day)")
    assert_allclose(built.T, [day.year, day.quarter, day.month, (day.day_of_week + 1) % 7 + 1])


@pytest.fixture
def panel():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"firm": np.repeat(list("abcde"), 12), "t": np.tile(np.arange(12), 5)})
    frame = frame.assign(x=rng.uniform(1, 9, 60), y=rng.normal(size=60), g=rng.choice(["p", "q"], 60))
    frame.loc[[7, 30], "x"] = np.nan
    return frame.drop([3, 20]).sample(frac=1, random_state=3).reset_index(drop=True)


@pytest.mark.parametrize(
    ("term", "by_pandas"),
    [
        ("lag(x)", lambda firm: firm.x.shift()),
        ("lag(x, 2)", lambda firm: firm.x.shift(2)),
        ("x.shift(periods=3)", lambda firm: firm.x.shift(3)),
        ("lag(y)", lambda firm: firm.y.shift()),
        ("diff(x)", lambda firm: firm.x.diff()),
        ("diff(log(x), lag=2)", lambda firm: np.log(firm.x).diff(2)),
        ("lag(diff(x))", lambda firm: firm.x.diff().shift()),
        ("I(x / lag(x) - 1)", lambda firm: firm.x / firm.x.shift() - 1),
        ("lag(g)", lambda firm: firm.g.map({"p": 0.0, "q": 1.0}).shift()),
    ],
)
def test_lags_follow_time_within_clusters(term, by_pandas, panel, design):
    every_period = [firm.reset_index().set_index("t").reindex(range(12)) for _, firm in panel.groupby("firm")]
    shifted = pd.concat(by_pandas(firm).set_axis(firm["index"]) for firm in every_period)
    wanted = shifted[shifted.index.notna()].dropna().sort_index()
    built = design(panel, f"y ~ {term}", time="t", cluster="firm")
    assert list(built.index) == list(wanted.index)
    assert_allclose(built.iloc[:, 1], wanted)


def test_a_lag_reads_rows_outside_the_scope(panel, design):
    built = design(panel, "y ~ lag(t)", time="t", cluster="firm", where="t >= 10")
    assert sorted(built["lag(t)"]) == [9] * 5 + [10] * 5


def test_a_lag_is_refused_where_each_cluster_has_times_of_its_own(panel, model):
    with pytest.raises(AuditError, match="number the rows of each cluster"):
        model(panel.assign(t=panel.t * 10 + panel.firm.map(ord) - 97), "y ~ lag(x)", time="t", cluster="firm")


@pytest.mark.parametrize(("options", "mend"), [({}, "--time"), ({"time": "t"}, "--cluster")])
def test_a_lag_needs_one_order(options, mend, panel, model):
    with pytest.raises(AuditError, match=mend):
        model(panel, "y ~ lag(x)", **options)


def test_a_test_file_must_say_which_series_its_lags_belong_to(panel):
    interleaved = panel.drop_duplicates("t").drop(columns="firm")
    with pytest.raises(AuditError, match="no column 'firm'"):
        audit.run(panel, ["y ~ lag(x)"], time="t", cluster="firm", test=interleaved)


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("x <= 6", None),
        ("3 < x < 7 and not flag", None),
        ("g in ['a', 'b'] or m > 55", None),
        ("k not in (2, 4)", None),
        ("day >= '2024-07-01'", None),
        ("g %in% c('a', 'c') && !is.na(m)", "g != 'b' and m == m"),
        ("m.notna() & flag == 1", "m == m and flag"),
        ("1 / (k - 2) > 0.2", "k < 10"),
        ("G == 'A'", "g == 'a'"),
    ],
)
def test_where_keeps_the_rows_that_pandas_keeps(where, query, train, design):
    assert list(design(train, "y ~ z", where=where).index) == list(train.query(query or where).index)
