"""More harm on a test file never gives a milder finding."""

import numpy as np
import pytest

from tests.checks.tools import finding
from tests.fitting.tools import audited, simulated


def steep(n, seed):
    return simulated(n, seed).assign(y=lambda rows: 10 * rows.x + rows.u)


@pytest.mark.parametrize("shift", [2.2, 5, 20])
def test_a_wrong_level_that_multiplies_the_error_fails(shift):
    test = steep(200, 1).assign(y=lambda rows: rows.y + shift)
    report = audited(steep(500, 0), "y ~ x", test=test)
    assert (report.verdict, finding(report, "holdout-error").status) == ("fail", "fail")


def test_one_wild_row_does_not_make_a_tripled_error_pass():
    test = steep(100, 1).assign(y=lambda rows: rows.y + 25 * (rows.t == 0))
    found = finding(audited(steep(500, 0), "y ~ x", test=test), "holdout-error")
    assert found.value > 2 and found.status in ("inconclusive", "fail")


def test_a_fault_on_the_test_file_is_not_put_down_to_the_formula():
    def counts(n, level, seed):
        frame = simulated(n, seed).assign(x=lambda rows: rows.x.clip(-2, 2))
        return frame.assign(y=np.random.default_rng(seed).poisson(level * np.exp(0.3 * frame.x + 0.5 * frame.x**2)))

    found = finding(audited(counts(1500, 1, 0), "y ~ x", family="poisson", test=counts(800, 2, 1)), "calibration")
    assert (found.status, found.follows) == ("fail", None) and found.message.startswith("On the test file")


def test_a_reversed_score_fails_with_a_test_file_too():
    frame, test = (simulated(500, seed).assign(pd=lambda rows: 1 / (1 + np.exp(rows.x))) for seed in (0, 1))
    assert "backwards" in finding(audited(frame, "event ~ score(pd)", test=test), "discrimination").message
