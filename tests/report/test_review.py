"""The report as a reviewer uses it: from the verdict to the evidence, and the tables to take away."""

import re
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pypdf import PdfReader

import audit
from audit.pipeline.catalogue import CHECKS
from audit.records.plan import Layout
from audit.report import exhibits
from audit.report.text import clip_formula
from audit.report.writers.documents import Documents
from benchmarks.planted_faults import MATERIAL
from tests.checks.tools import world
from tests.report.test_html import visible

HOMES = Path(__file__).parents[2] / "sample_data" / "homes.csv"
WAIVER = {"check": "linearity", "reason": "Known.", "approver": "Model risk", "expires": date(2999, 1, 1)}


def page_of(report):
    return Documents(Layout()).html(report)


def front_of(report):
    return visible(re.search(r'(?s)<section id="front".*?</section>', page_of(report))[0])


def test_every_check_can_say_its_fault_to_a_committee():
    assert [check.name for check in CHECKS if len(check.fault.split()) < 3] == []


def test_page_one_gives_each_candidate_its_verdict_and_the_key_figures(homes):
    front = front_of(homes)
    assert "linear fails because the formula has the wrong shape" in front
    assert re.search(r"FAIL: linearity .* logged .* PASS", front)
    low, high = homes.specification("linear").coefficients[1].ci
    assert f"{low:.3f} {high:.3f}" in front and "Actual / expected" in front


def test_page_one_says_when_the_recommended_one_fails_or_a_failure_is_waived():
    formulas = ["price ~ area", "price ~ area + rooms + age + district"]
    assert "B fails because the formula has" in front_of(audit.run(HOMES, formulas, proposed="A").report)
    assert "A failure is waived: the formula has" in audit.run(HOMES, formulas, waiver=[WAIVER]).report.reason


def test_the_recommended_one_has_its_diagnostics_and_all_have_their_residual_plots(homes):
    page = page_of(homes)
    comparison, recommended = (
        visible(re.search(rf'(?s)<h2 id="{name}".*?</section>', page)[0]) for name in ("comparison", "recommended")
    )
    assert "Normal QQ plots, by candidate" in comparison and "fitted values, by candidate" in comparison
    assert all(words in recommended for words in ("VIF", "Adjusted R²", "Normal QQ plot", "Added-variable plot"))


@pytest.mark.parametrize("fault", {fault.check: fault for fault in MATERIAL}.values(), ids=lambda fault: fault.check)
def test_each_alarm_has_evidence_and_each_line_a_legend(fault):
    report = fault.build(world(fault.families[0])).audit()
    figures = [*report.data.figures, *report.comparison.figures, *report.specification(report.proposed).figures]
    for finding in report.alarms:
        shows = exhibits.of(report, finding)
        assert shows.figures or shows.table or finding.check == "convergence", finding.check
        figures += shows.figures
    layers = [layer for figure in figures for panel in figure.panels for layer in panel.layers]
    assert [
        each for each in layers if each.kind in ("line", "rule", "band") and each.role != "data" and not each.label
    ] == []
    assert "Findings" in page_of(report)


def test_every_unusual_row_is_listed_and_its_name_explained(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=500), "y": random.normal(size=500)})
    frame.loc[:39] += [6, 12]
    frame.to_csv(tmp_path / "t.csv", index=False)
    result = audit.run(tmp_path / "t.csv", "y ~ x")
    text = visible(page_of(result.report))
    assert all(re.search(rf"line {line}\b", text) for line in range(2, 42)) and "as a text editor numbers it" in text
    assert {f"line {line}" for line in range(2, 42)} <= set(result.table("rows").row)


def test_the_reviewers_own_words_are_printed():
    comment = {"check": "linearity", "text": "Refit on logs.", "owner": "Pricing", "due": date(2027, 6, 30)}
    own = {"intended_use": "Collateral values.", "limitations": ["No flats."], "comment": [comment]}
    front = front_of(audit.run(HOMES, "price ~ area + district", **own).report)
    assert all(
        words in front for words in ("Collateral values.", "No flats.", "Refit on logs.", "Pricing", "30 Jun 2027")
    )
    with pytest.raises(audit.AuditError, match="linearity"):
        audit.run(HOMES, "price ~ area", comment=[comment | {"check": "linarity"}])


def test_the_workbook_holds_the_tables_in_full_and_no_formula(tmp_path):
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"g": [f"=1+{n % 60}" for n in range(600)], "y": random.normal(size=600)})
    result = audit.run(frame, "y ~ g", title='=HYPERLINK("http://localhost/")')
    for _ in range(2):
        (path,) = result.write(tmp_path, ["xlsx"])
    book = openpyxl.load_workbook(path)
    assert {cell.data_type for sheet in book for row in sheet.iter_rows() for cell in row} <= {"s", "n", "b"}
    spec = result.report.specifications[0]
    for table in (pd.read_excel(path, "coefficients", engine="calamine"), result.table("coefficients")):
        assert list(table.estimate) == pytest.approx([each.estimate for each in spec.coefficients])
        assert list(table.se) == pytest.approx([each.se["HC3"] for each in spec.coefficients])
    book.save(path)
    with pytest.raises(audit.AuditError, match="changed since"):
        result.write(tmp_path, ["xlsx"])
    with pytest.raises(audit.AuditError, match="The tables are summary, findings"):
        result.table("absent")


def test_a_formula_is_cut_between_terms_and_its_dot_is_written_out():
    assert clip_formula("y ~ income + I(age + 1) + `a + b` + region", 32) == "y ~ income + … + region"
    assert "price ~ area + rooms + age + district" in front_of(audit.run(HOMES, "price ~ .").report)


def test_a_crowded_report_keeps_to_twelve_pages(tmp_path):
    frame = pd.read_csv(HOMES).assign(**{f"z{n}": np.random.default_rng(n).normal(size=800) for n in range(20)})
    formulas = ["price ~ .", "log(price) ~ .", *(f"price ~ area + z{n}" for n in range(5))]
    later = frame[600:].assign(area=lambda rows: 2 * rows.area)
    result = audit.run(frame[:600], formulas, proposed="A", focal=["area"], test=later, segment=["district"])
    pdf, page = result.write(tmp_path, ["pdf", "html"])
    assert len(PdfReader(pdf).pages) <= 12
    assert max(pdf.stat().st_size, page.stat().st_size) < 2e6
