"""Breaks that neither a rise in loss nor a shift of deciles would show."""

import numpy as np
import pandas as pd
import pytest

import audit


def statuses(result):
    return {finding.check: finding.status for finding in result.findings}


@pytest.mark.parametrize(("kept", "status"), [(1, "pass"), (0.7, "warn"), (0.25, "fail"), (0, "fail")])
def test_events_that_become_rarer(draw, signed, kept, status):
    baseline, night = signed(draw(0, 4000, binary=True)), draw(1, 4000, binary=True)
    night["y"] *= np.random.default_rng(2).random(len(night)) < kept
    assert statuses(audit.monitor(night, baseline))["frozen-bias"] == status


@pytest.mark.parametrize("family", ["poisson", "gamma"])
def test_amounts_that_shrink(draw, signed, family):
    def rows(seed, factor):
        frame, random = draw(seed, 2000), np.random.default_rng(seed)
        mean = factor * np.exp(1 + frame.rate / 2)
        return frame.assign(y=random.poisson(mean) if family == "poisson" else random.gamma(4, mean / 4))

    baseline = signed(rows(0, 1), "y ~ rate", family=family)
    assert [statuses(audit.monitor(rows(1, k), baseline))["frozen-bias"] for k in (1, 0.4)] == ["pass", "fail"]


def test_a_linear_model_needs_no_separate_bias_check(draw, signed):
    assert statuses(audit.monitor(draw(1), signed(draw(0))))["frozen-bias"] == "not_applicable"


@pytest.mark.parametrize(("rows", "status"), [(0, "pass"), (1, "info"), (10, "warn")])
def test_a_few_placeholders_before_outcomes_are_known(draw, signed, rows, status):
    night = draw(1, 1000).drop(columns="y")
    night.loc[: rows - 1, "rate"] = -999
    assert statuses(audit.monitor(night, signed(draw(0))))["input-range"] == status


def test_a_grown_file_whose_new_rows_predate_the_signing(draw, signed):
    old = draw(0, 3000)
    grown = pd.concat([old, draw(1, 100, slope=3)], ignore_index=True)
    grown["day"] = pd.date_range("2010-01-01", periods=len(grown))
    result = audit.monitor(grown, signed(old), time="day")
    assert result.verdict == "fail"
    assert "100 rows newer than sign-off" in result.likely_cause
