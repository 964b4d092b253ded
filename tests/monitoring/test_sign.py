import json
from datetime import date

import pytest

import audit
from audit.signoff import signing

FORMULA = "y ~ area + rate + region"
WRONG_SIGN = [{"formula": FORMULA, "expected_signs": {"area": "-"}}]


def test_a_failing_audit_is_refused_even_with_its_verdict_edited(draw, tmp_path):
    result = audit.run(draw(0), WRONG_SIGN)
    (tmp_path / "edited.json").write_text(json.dumps(result.to_dict() | {"verdict": "pass"}))
    for report, cause in ((result, "expected-signs"), (tmp_path / "edited.json", "edited")):
        with pytest.raises(audit.AuditError, match=cause):
            audit.sign(report, by="Model risk", out=tmp_path / "baseline.json")
    assert not (tmp_path / "baseline.json").exists()


def test_a_waived_failure_can_be_signed_until_the_waiver_expires(draw, tmp_path, monkeypatch):
    waiver = {"check": "expected-signs", "reason": "Known.", "approver": "Model risk", "expires": date(2999, 1, 1)}
    result = audit.run(draw(0), WRONG_SIGN, waiver=[waiver])
    assert audit.sign(result, by="Model risk", out=tmp_path / "one.json").verdict == "pass"
    monkeypatch.setattr(signing, "today", lambda: date(2999, 1, 2))
    with pytest.raises(audit.AuditError, match="waiver of expected-signs has expired"):
        audit.sign(result, by="Model risk", out=tmp_path / "two.json")


def test_a_baseline_is_replaced_only_when_asked(draw, command, tmp_path):
    audit.run(draw(0), FORMULA).write(tmp_path, ["json"])
    (baseline := tmp_path / "baseline.json").write_text(earlier := '{"schema_version": 1, "kind": "baseline"}')
    words = ("sign", "report.json", "--by", "Model risk", "--out")
    assert (command(*words, baseline).returncode, baseline.read_text()) == (2, earlier)
    assert command(*words, "report.json", "--force").returncode == 2
    assert command(*words, baseline, "--force").returncode == 0
    assert json.loads(baseline.read_text())["signed_by"] == "Model risk"


def test_the_baseline_holds_no_rows(draw, signed):
    rows = draw(0).assign(who=[f"person-{n}" for n in range(600)], firm=[f"firm-{n % 60}" for n in range(600)])
    rows.loc[0, ["region", "y"]] = "Island", 10.987654
    text = signed(rows, id="who", cluster="firm").read_text()
    assert not any(private in text for private in ("person-", "firm-", "10.987654"))
    assert len(signed(draw(0, 6000)).read_text()) < 1.1 * len(signed(draw(0)).read_text())


def test_a_level_without_events_is_frozen_at_its_stand_in(draw, signed):
    rows = draw(0, 2000, binary=True)
    rows.loc[:7, ["region", "y"]] = "Island", 0
    result = audit.monitor(draw(1, 2000, binary=True), signed(rows))
    assert result.verdict == "pass"
    assert any("no finite estimate of region[T.Island]" in sentence for sentence in result.report.methods)


def test_files_of_the_wrong_kind_or_a_later_version_are_refused(draw, signed, tmp_path):
    baseline, (report,) = signed(draw(0)), audit.run(draw(0), FORMULA).write(tmp_path, ["json"])
    with pytest.raises(audit.AuditError, match="audit run"):
        audit.sign(baseline, by="Model risk", out=tmp_path / "new.json")
    with pytest.raises(audit.AuditError, match="audit sign"):
        audit.monitor(draw(1), report)
    baseline.write_text(json.dumps(json.loads(baseline.read_text()) | {"schema_version": 99}))
    with pytest.raises(audit.AuditError, match="later release"):
        audit.monitor(draw(1), baseline)


def test_an_edited_estimate_is_not_signed(draw, tmp_path):
    stored = audit.run(draw(0), "y ~ area + rate + region").to_dict()
    stored["specifications"][0]["coefficients"][1]["estimate"] *= 2
    (tmp_path / "report.json").write_text(json.dumps(stored))
    with pytest.raises(audit.AuditError, match="edited"):
        audit.sign(tmp_path / "report.json", by="Model risk", out=tmp_path / "baseline.json")


def test_a_test_frame_can_be_given_for_verifying_before_signing(draw, tmp_path):
    result = audit.run(draw(0), "y ~ area + rate + region", test=draw(1))
    assert audit.sign(result, by="Model risk", out=tmp_path / "b.json", data=draw(0), test=draw(1)).rows == 600
