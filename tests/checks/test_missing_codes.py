"""Codes for missing, and other readings of a file on which the numbers depend."""

import shlex

import numpy as np
import pandas as pd
import pytest

import audit
from audit.checks.data import data_quality
from audit.diagnostics.missing_codes import find_codes
from tests.checks.tools import finding

RANDOM = np.random.default_rng(5)
SCALE = RANDOM.integers(0, 11, 600)
AMOUNTS = RANDOM.lognormal(3, 0.5, 600).round(1)


@pytest.mark.parametrize(
    ("honest", "codes"),
    [
        (-RANDOM.integers(0, 15_000, 600), [365243]),
        (AMOUNTS, [-9999, -8888]),
        (AMOUNTS, [-2, -1]),
        (AMOUNTS, [-9, 9999]),
        (AMOUNTS - 20, [-200]),
        (SCALE, [77, 88, 99]),
        (SCALE % 4 + 1, [7, 9]),
        (RANDOM.integers(1900, 2020, 600), [0]),
    ],
)
def test_codes_are_found_together(honest, codes):
    found = find_codes(np.concatenate([honest, np.repeat(codes, 12)]).astype(float))
    assert (found.values, found.rows, found.highest) == (tuple(codes), 12 * len(codes), honest.max())


@pytest.mark.parametrize(
    "values",
    [
        np.repeat(10.0 ** np.arange(7), 20),
        np.repeat([1, 2, 3, 4, 5, 6, 7, 8, 24], [20] * 8 + [60]),
        np.repeat([*RANDOM.integers(5, 330, 40), 1380, 1410], 30),
        np.append(AMOUNTS, 5000),
        np.append(AMOUNTS + 500, np.zeros(600)),
        SCALE - 3,
        SCALE % 2,
    ],
    ids=["doses", "an index", "populations", "one outlier", "many zeros", "negatives", "a flag"],
)
def test_honest_columns_have_none(values):
    assert find_codes(values.astype(float)) is None


def test_a_code_is_blamed_before_a_curve_and_the_advice_works():
    frame = pd.DataFrame({"my x": AMOUNTS, "y": 0.3 * AMOUNTS + np.random.default_rng(1).normal(size=600)})
    frame.loc[:39, "my x"] = [-9999, -8888] * 20
    report = audit.run(frame, "y ~ `my x`").report
    own = {each.check for each in report.alarms if not each.follows}
    assert "data-quality" in own and "linearity" not in own
    assert finding(report, "linearity").follows == data_quality.CHECK.name
    codes = shlex.split(finding(report, "data-quality").action.rstrip(".").partition(": ")[2])[1::2]
    mended = audit.run(frame, "y ~ `my x`", missing=codes).report
    assert (mended.data.rows_used, finding(mended, "data-quality").status) == (560, "pass")


def test_what_was_assumed_is_stated_and_the_largest_loss_comes_first():
    random = np.random.default_rng(2)
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=300), "x": AMOUNTS[:300], "z": SCALE[:300] + 0.0})
    frame = frame.assign(status=random.choice(["kept", "lost"], 300), g=random.choice(["None", "Brick"], 300))
    frame.loc[:1, "x"] = frame.loc[10:19, "z"] = np.nan
    result = audit.run(frame, "status ~ x + z + day + g")
    event, trend, level = result.report.data.assumed
    assert "status = 'lost'" in event and "day is modelled as a trend" in trend and "'None' in 'g'" in level
    assert list(result.report.data.dropped.items()) == [("missing z", 10), ("missing x", 2)]


def test_a_level_called_na_stays_one_in_a_test_file_that_has_few():
    frame = pd.DataFrame({"y": AMOUNTS, "alley": ["NA"] * 400 + ["Gravel", "Paved"] * 100})
    tested = audit.run(frame, "y ~ alley", test=frame[398:]).report.specifications[0].validation.test
    assert tested.unscored == 0
