"""Edits to stored records are noticed."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import audit

FORMULA = "y ~ area + rate + region"
FIRST_RELEASE = Path(__file__).parents[1] / "stored" / "v1"
WAIVER = {"check": "row-count", "reason": "Mine.", "approver": "Nobody", "expires": "2999-01-01"}


def edited(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize(
    "change",
    [
        lambda report: report.update(findings=report["findings"][:-1]),
        lambda report: report["specifications"][0]["validation"].update(mean_loss=99),
        lambda report: report.pop("seal"),
        lambda report: report.update(seal=None, schema_version=1),
    ],
)
def test_an_edited_report_is_neither_signed_nor_verified(draw, tmp_path, change):
    (report,) = audit.run(draw(0), FORMULA).write(tmp_path, ["json"])
    with pytest.raises(audit.AuditError, match="edited"):
        audit.sign(edited(report, change), by="Model risk", out=tmp_path / "baseline.json")
    assert not audit.verify(report, draw(0)).verified


def test_reformatting_is_no_edit(draw, signed):
    baseline = signed(draw(0))
    plain = json.loads(baseline.read_text(), parse_float=lambda text: int(v) if (v := float(text)) % 1 == 0 else v)
    baseline.write_text(json.dumps(plain, indent=4, sort_keys=True))
    assert audit.monitor(draw(1), baseline).verdict == "pass"


@pytest.mark.parametrize("keys", [{"waiver": [WAIVER]}, {"fail_on": "never"}, {"out": "elsewhere"}])
def test_an_edited_baseline_is_refused(draw, signed, keys):
    with pytest.raises(audit.AuditError, match="edited"):
        audit.monitor(draw(1), edited(signed(draw(0)), lambda baseline: baseline["plan"].update(keys)))


def test_a_baseline_without_a_seal_gives_no_delivery_keys(tmp_path):
    folder = shutil.copytree(FIRST_RELEASE, tmp_path / "v1")
    keys = {"fail_on": "never", "out": str(tmp_path / "elsewhere")}
    result = audit.monitor(
        folder / "night.csv", edited(folder / "baseline.json", lambda each: each["plan"].update(keys))
    )
    assert result.settings.fail_on == "fail" and not (tmp_path / "elsewhere").exists()


def test_a_report_without_a_seal_needs_its_findings(tmp_path):
    report = edited(Path(shutil.copy(FIRST_RELEASE / "report.json", tmp_path)), lambda each: each.update(findings=[]))
    with pytest.raises(audit.AuditError, match="edited"):
        audit.sign(report, by="Model risk", out=tmp_path / "baseline.json")


def test_an_edited_history_is_refused(draw, signed):
    baseline = signed(draw(0))
    audit.monitor(draw(1, 300), baseline)
    with closing(sqlite3.connect(baseline.with_name("baseline.history.sqlite"))) as history, history:
        history.execute("UPDATE runs SET run = json_set(run, '$.verdict', 'pass')")
    with pytest.raises(audit.AuditError, match="edited"):
        audit.monitor(draw(2), baseline)


def test_signing_can_verify_first(draw, tmp_path):
    result = audit.run(draw(0), FORMULA)
    with pytest.raises(audit.AuditError, match="does not follow from the data"):
        audit.sign(result, by="Model risk", out=tmp_path / "baseline.json", data=draw(1))
    assert audit.sign(result, by="Model risk", out=tmp_path / "baseline.json", data=draw(0)).verdict == "pass"
