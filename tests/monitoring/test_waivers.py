from datetime import date

import pytest

import audit
from audit.checks.framework.verdict import apply_waivers, decide
from audit.records.findings import Finding
from audit.records.plan import Waiver

DAY = date(2030, 6, 15)
TERMS = {"check": "influence", "reason": "The rows are sound.", "approver": "Model risk", "expires": DAY}


def finding(status="fail", value=1.5, spec="A", check="influence"):
    return Finding(check=check, spec=spec, status=status, value=value, message="Found.", consequence="Found.")


@pytest.mark.parametrize(
    ("found", "terms", "state", "verdict"),
    [
        (finding(), {}, "applied", "pass"),
        (finding("warn"), {"spec": "A"}, "applied", "pass"),
        (finding(), {"expires": date(2030, 6, 14)}, "expired", "fail"),
        (finding(), {"ceiling": 1.5}, "applied", "pass"),
        (finding(), {"ceiling": 1.49}, "exceeded", "fail"),
        (finding(value=None), {"ceiling": 9}, "exceeded", "fail"),
        (finding("info"), {}, "unused", "pass"),
        (finding(), {"spec": "B"}, "unused", "fail"),
        (finding(), {"check": "row-count"}, "unused", "fail"),
        (finding("error"), {}, "refused", "fail"),
    ],
)
def test_a_waiver_holds_only_on_its_terms(found, terms, state, verdict):
    (judged,), (outcome,) = apply_waivers([found], [Waiver(**TERMS | terms)], DAY)
    assert (outcome.state, decide([judged], "A")[0]) == (state, verdict)
    assert (judged.status, judged.waived) == (found.status, state == "applied")


def test_a_ceiling_is_held_against_each_finding():
    findings, _ = apply_waivers([finding(value=1), finding(value=3, spec="B")], [Waiver(**TERMS, ceiling=2)], DAY)
    assert [each.waived for each in findings] == [True, False]


def test_a_weak_challenger_does_not_fail_the_audit_but_its_crash_does():
    assert decide([finding(spec="B")], "A")[0] == "pass"
    assert decide([finding("error", spec="B")], "A")[0] == "fail"


@pytest.mark.parametrize("terms", [{"reason": " "}, {"approver": ""}, {"expires": "soon"}, {"check": "influenza"}])
def test_an_incomplete_waiver_is_refused(draw, terms):
    with pytest.raises(audit.AuditError, match=next(iter(terms))):
        audit.run(draw(0), "y ~ area", waiver=[TERMS | terms])


def test_an_audit_shows_what_its_plan_sets_for_monitoring(draw):
    waiver = TERMS | {"check": "row-count", "expires": date(2999, 1, 1)}
    report = audit.run(draw(0), "y ~ area", waiver=[waiver], thresholds={"input-drift": {"warn": 0.2}}).report
    assert "when the model is monitored" in report.waivers[0].message
    assert [(each.check, each.default, each.value) for each in report.overrides] == [("input-drift", 0.1, 0.2)]
