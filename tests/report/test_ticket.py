import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import audit
from audit.records.plan import Layout
from audit.report.text import inert_markdown
from audit.report.writers.documents import Documents


def changed(report, check, **fields):
    findings = [
        finding.model_copy(update=fields) if (finding.check, finding.spec) == (check, report.proposed) else finding
        for finding in report.findings
    ]
    return report.model_copy(update={"findings": findings})


def test_the_summary_is_short_and_says_enough(homes, homes_folder):
    summary = (homes_folder / "summary.md").read_text()
    assert len(summary.splitlines()) <= 17
    for words in ("## FAIL", homes.reason, "**Recommended:** logged", "FAIL linearity", homes.provenance.command):
        assert words in summary


def test_the_summary_names_no_row():
    frame = pd.DataFrame({"customer": range(4700, 4800), "x": np.linspace(0, 1, 100)})
    frame["y"] = frame.x + np.random.default_rng(0).normal(0, 0.3, 100)
    frame.loc[11, ["x", "y"]] = 4, -6
    test = pd.DataFrame({"x": np.linspace(5, 9, 20), "y": 123.45})
    report = audit.run(frame, "y ~ x", id="customer", test=test, thresholds={"linearity": {"p": 0}}).report
    messages = {finding.check: finding.message for finding in report.findings}
    assert "4711" in messages["influence"]
    assert "123.45" in messages["extrapolation"]
    named = report.model_copy(update={"findings": [f for f in report.findings if f.row_details]})
    summary = Documents(Layout()).summary(named)
    assert "influence" in summary
    assert "extrapolation:" in summary
    assert "4711" not in summary
    assert "123" not in summary


@pytest.mark.parametrize(
    "text",
    [
        *("@team", "#12", "!3", "~label", "%milestone", "$x$", ":smile:", "GH-7", "www.example.org", "a@b.example"),
        *("[a](b)", "<img src=x>", "*a* _b_ __c__", "a|b", "&amp;", "`@a` ``b", "`where`@team", "a\\", "x\n/close"),
    ],
)
def test_users_text_is_inert_in_markdown(text):
    tokens = MarkdownIt().parseInline(f"So {inert_markdown(text)} ends")[0].children
    assert "".join(token.content for token in tokens) == f"So {text} ends".replace("\n", " ")
    assert {token.type for token in tokens} == {"text", "code_inline"}
    assert not any(re.search(r"[@#!~%$/|]|:\w|www|GH-", token.content) for token in tokens if token.type == "text")


def test_plain_sentences_are_left_alone():
    sentence = "x_1 is 2.5% lower (p < 0.001); see `where`, then -0.3."
    assert inert_markdown(sentence) == sentence


def test_no_line_of_the_summary_starts_with_users_text(awkward_folder, monitor_folder):
    for folder in (awkward_folder, monitor_folder):
        lines = (folder / "summary.md").read_text().splitlines()[:-1]
        assert all(line.startswith(("## ", "**", "- **")) for line in lines if line)


def outcomes(report, fail_on="fail"):
    suite = ElementTree.fromstring(Documents(Layout()).junit(report, fail_on))[0]
    found = {case.get("name"): case[0].tag for case in suite}
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        assert int(suite.get(total)) == list(found.values()).count(tag)
    return found


@pytest.mark.parametrize(
    ("fields", "fail_on", "outcome"),
    [
        ({"status": "fail"}, "fail", "failure"),
        ({"status": "warn"}, "fail", "system-out"),
        ({"status": "warn"}, "warn", "failure"),
        ({"status": "fail", "waived": True}, "fail", "skipped"),
        ({"status": "inconclusive"}, "fail", "skipped"),
        ({"status": "error"}, "never", "error"),
    ],
)
def test_junit_follows_the_status(homes, fields, fail_on, outcome):
    assert outcomes(changed(homes, "overfit", **fields), fail_on)["overfit"] == outcome


def test_a_weak_challenger_fails_no_test_case(homes):
    assert outcomes(homes)["linearity"] == "failure"
    assert outcomes(homes.model_copy(update={"proposed": "logged"}))["linearity"] == "system-out"


def test_junit_is_well_formed_whatever_the_text(awkward_folder, monitor_folder):
    assert ElementTree.parse(awkward_folder / "junit.xml").find("testsuite").get("name").startswith("<b>Q3</b> & ")
    assert ElementTree.parse(monitor_folder / "junit.xml").find(".//testcase[@name='input-drift']/failure") is not None
