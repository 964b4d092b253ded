import re
import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import pytest
from PIL import Image
from pypdf import PdfReader

import audit

MARKETING = Path(__file__).parents[3] / "shared/data/marketing.csv"
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")


def extracted(folder, option):
    return subprocess.run(["pdftotext", option, folder / "report.pdf", "-"], capture_output=True, check=True).stdout


def pages_of(folder):
    return [" ".join(page.split()) for page in extracted(folder, "-layout").decode().split("\f")[:-1]]


@needs_poppler
def test_page_one_is_enough_to_decide_on(homes, homes_folder):
    pages = pages_of(homes_folder)
    assert len(pages) <= 12
    for words in (homes.title, homes.owner, "FAIL", homes.data.sha256, homes.provenance.plan_sha256):
        assert words in pages[0]
    # Sentences come out whole in reading order, wherever their lines break.
    reading = "".join(extracted(homes_folder, "-raw").decode().split("\f")[0].split())
    assert homes.reason.replace(" ", "") in reading and homes.comparison.reason.replace(" ", "") in reading
    for words in ("Baseline", "800 read", "Not assessed", "Signature"):
        assert words in pages[0]
    assert all(f"Page {number} of {len(pages)}" in page for number, page in enumerate(pages, 1))


@needs_poppler
def test_page_references_are_right(homes_folder):
    pages = pages_of(homes_folder)
    assert "FAIL linearity" in pages[int(re.search(r"linearity\. .*? page (\d+)", pages[0])[1]) - 1]
    assert "4 Data" in pages[int(re.search(r"Data, p\. (\d+)", pages[0])[1]) - 1]


def test_it_is_fit_for_an_archive(homes_folder):
    pdf = PdfReader(homes_folder / "report.pdf")
    assert pdf.attachments["report.json"] == [(homes_folder / "report.json").read_bytes()]
    metadata = pdf.root_object["/Metadata"].get_data()
    assert re.search(rb'part(="|>)3', metadata) and re.search(rb'conformance(="|>)B', metadata)
    assert "/OutputIntents" in pdf.root_object
    assert "1 Comparison" in [entry.title for entry in pdf.outline if not isinstance(entry, list)]
    for font in pdf.pages[0]["/Resources"]["/Font"].values():
        assert "/FontFile2" in font["/DescendantFonts"][0]["/FontDescriptor"]
        assert "Report" in font["/BaseFont"]
    pictures = [image.image.convert("RGB") for image in pdf.pages[1].images]
    assert pictures and all(picture.getpixel((1, 0)) == (255, 255, 255) for picture in pictures)


@needs_poppler
def test_a_crowded_page_one_stays_one_page(awkward_folder):
    first, second, *_ = pages_of(awkward_folder)
    for words in ("<b>Q3</b> &", "Waivers", "collinearity warn = 4", "Signature"):
        assert words in first
    assert "1 Comparison" in second
    assert PdfReader(awkward_folder / "report.pdf").pages[0].mediabox[2:] == [612, 792]


@needs_poppler
def test_labels_are_printed_as_they_were_typed(awkward_folder):
    text = " ".join(pages_of(awkward_folder))
    for label in ("_cost $a$ and $b$", "<script>alert(1)</script>", "I(x<z)"):
        assert label in text


@needs_poppler
@pytest.mark.parametrize("case", ["homes_folder", "awkward_folder", "monitor_folder"])
def test_no_word_is_clipped_or_overprinted(case, request):
    for page in extracted(request.getfixturevalue(case), "-bbox").decode().split("<page ")[1:]:
        margin = (float(re.search(r'width="([\d.]+)', page)[1]) - 482) / 2 - 8
        found = re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<', page)
        words = [(float(x0), (float(y0) + float(y1)) / 2, float(x1), word) for x0, y0, x1, y1, word in found]
        assert [word for word in words if word[0] < margin or word[2] > margin + 498] == []
        assert [
            (a, b) for a, b in combinations(words, 2) if abs(a[1] - b[1]) < 4 and min(a[2], b[2]) - max(a[0], b[0]) > 1
        ] == []


@needs_poppler
def test_a_monitoring_report_leads_with_what_changed(monitor_folder):
    first = pages_of(monitor_folder)[0]
    assert re.search(
        r"Likely cause .*change of units.*Since sign-off.*Since the previous run.* New .*input-drift", first
    )


@needs_poppler
@pytest.mark.skipif(not MARKETING.exists(), reason="needs the reference data")
def test_page_one_says_why_a_term_is_left_out(tmp_path):
    result = audit.run(MARKETING, ["Sales ~ C(TV) + Radio", "Sales ~ C(TV) + Radio + `Social Media`"])
    result.write(tmp_path, ["pdf"])
    assert re.search(
        "Social Media is left out because it is redundant.*not because it is collinear", pages_of(tmp_path)[0]
    )


def test_what_pdf_a_forbids_is_kept_out_and_a_missing_font_is_named(homes, publish, tmp_path, caplog):
    Image.new("CMYK", (80, 40), (200, 0, 0, 0)).save(tmp_path / "logo.jpg")
    logo = '{% extends "builtin/page.html.j2" %}{% block logo %}<img src="{{ asset("logo.jpg") }}">{% endblock %}'
    (tmp_path / "page.html.j2").write_text(logo)
    titled = homes.model_copy(update={"title": "Odd ⚠ 😀 \U0010fff0"})
    (path,) = publish(titled, tmp_path / "out", ["pdf"], templates=str(tmp_path))
    page = PdfReader(path).pages[0]
    assert "[U+10FFF0]" in page.extract_text() and "private characters" in caplog.text
    assert {each.image.mode for each in page.images} == {"RGB"}
    if verapdf := shutil.which("verapdf"):
        assert subprocess.run([verapdf, "--format", "text", path], capture_output=True).stdout.startswith(b"PASS")
