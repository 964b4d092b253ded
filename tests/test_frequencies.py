"""A table of counts is the file that it summarises, and other weights have no scale."""

import numpy as np
import pytest
from pytest import approx

import audit
from tests.fitting.tools import audited, errors, estimates, simulated


def counted(n=120):
    frame = simulated(n).drop(columns=["firm", "t"])
    frame["times"] = np.random.default_rng(3).integers(0, 6, n)
    return frame


def judged(report):
    return {(f.check, f.spec): (f.status, f.value) for f in report.findings if f.spec}


def assert_judged_alike(first, second):
    assert first.recommended == second.recommended
    for key, (status, value) in judged(first).items():
        assert judged(second)[key] == (status, value and approx(value, rel=1e-6)), key


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("event", "binomial"), ("claims", "poisson")])
def test_frequencies_give_the_results_of_the_expanded_file(response, family):
    frame = counted()
    formulas = [f"{response} ~ x", f"{response} ~ x + ns(z, 3) + g"]
    table = audited(frame, formulas, family=family, frequency="times")
    expanded = audited(frame.loc[frame.index.repeat(frame.times)].drop(columns="times"), formulas, family=family)
    assert_judged_alike(table, expanded)
    for ours, theirs in zip(table.specifications, expanded.specifications, strict=True):
        assert ours.fit.n == frame.times.sum()
        assert estimates(ours) == approx(estimates(theirs))
        assert errors(ours, "HC3") == approx(errors(theirs, "HC3"))
        assert ours.validation.mean_loss == approx(theirs.validation.mean_loss)


@pytest.mark.parametrize("count", [-1, 1.5])
def test_a_frequency_is_a_whole_number(count):
    frame = counted().astype({"times": float})
    frame.loc[4, "times"] = count
    with pytest.raises(audit.AuditError, match="times"):
        audit.run(frame, "y ~ x", frequency="times")


def test_a_table_of_counts_given_as_weights_is_recognised():
    table = simulated(3000).assign(high=lambda f: f.x > 0).groupby(["event", "g", "high"]).size().reset_index(name="n")
    report = audited(table, "event ~ g + high", weights="n")
    assert report.specifications[0].fit.n == 3000
    assert report.data.frequency == "n"
    assert any("--frequency" in each.message for each in report.findings)


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("event", "binomial"), ("cost", "gamma")])
@pytest.mark.parametrize("scale", [1e-3, 1e4])
def test_the_scale_of_weights_changes_no_finding(response, family, scale):
    frame = simulated(400)
    formulas = [f"{response} ~ x", f"{response} ~ x + z"]
    reports = [audited(frame.assign(w=frame.w * by), formulas, family=family, weights="w") for by in (1, scale)]
    assert_judged_alike(*reports)
