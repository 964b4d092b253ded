"""Phones and printing, in Chromium and Firefox."""

import base64
import os
import shutil
from io import BytesIO
from pathlib import Path

import pytest
from pypdf import PdfReader
from selenium import webdriver
from selenium.webdriver.common.print_page_options import PrintOptions

import audit

SAMPLES = Path(__file__).parents[2] / "sample_data"
PROGRAMS = {"Chrome": ("chromium", "chromedriver"), "Firefox": ("firefox-esr", "geckodriver")}


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request):
    program, driver = map(shutil.which, PROGRAMS[request.param])
    if not (program and driver):
        pytest.skip(f"needs {' and '.join(PROGRAMS[request.param])} on PATH")
    options = getattr(webdriver, f"{request.param}Options")()
    options.binary_location = program
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
    for flag in ["--headless", *(quiet + ["--no-sandbox"] * (os.geteuid() == 0) if request.param == "Chrome" else [])]:
        options.add_argument(flag)
    with getattr(webdriver, request.param)(options, getattr(webdriver, f"{request.param}Service")(driver)) as opened:
        yield opened


def on_a_phone(browser, path):
    """A window cannot be made so narrow, and a frame can."""
    frame = path.with_name("phone.html")
    frame.write_text(f'<iframe src="{path.name}" style="width:390px;height:800px;border:0"></iframe>')
    browser.get(frame.as_uri())
    browser.switch_to.frame(0)


def test_a_scrolled_table_keeps_its_row_names(browser, homes_folder, tmp_path):
    on_a_phone(browser, Path(shutil.copy(homes_folder / "report.html", tmp_path)))
    script = """const frames = [...document.querySelectorAll('.scroll')];
    return frames.filter(e => e.scrollWidth > e.clientWidth + 20).map(e => {
        e.scrollLeft = 9999;
        return e.querySelector('td').getBoundingClientRect().left - e.getBoundingClientRect().left;
    })"""
    offsets = browser.execute_script(script)
    assert offsets and all(abs(offset) < 1 for offset in offsets)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_the_index_reads_on_a_phone_and_its_reports_lead_back(browser, tmp_path):
    job = f"name = 'homes'\ndata = '{SAMPLES / 'homes.csv'}'\nplan = '{SAMPLES / 'homes.toml'}'\nformat = ['html']\n"
    (tmp_path / "portfolio.toml").write_text(f"[[job]]\n{job}")
    on_a_phone(browser, index := audit.batch(tmp_path / "portfolio.toml", out=tmp_path / "out").index)
    assert browser.find_element("css selector", ".result").rect["width"] > 300
    browser.get(index.with_name("homes").joinpath("report.html").as_uri())
    browser.find_element("link text", "All models").click()
    assert browser.current_url == index.as_uri()


@pytest.mark.parametrize("case", ["homes_folder", "awkward_folder"])
def test_printing_keeps_every_table_and_the_signature_whole(browser, case, request):
    browser.get((request.getfixturevalue(case) / "report.html").as_uri())
    letter = PrintOptions()
    letter.page_width, letter.page_height = 21.59, 27.94
    printed = PdfReader(BytesIO(base64.b64decode(browser.print_page(letter))))
    pages = ["".join(page.extract_text().split()) for page in printed.pages]
    assert any("Notapproved" in page and "Signature" in page for page in pages)
    assert all(words in "".join(pages) for words in ("Eachtermasawhole", "Standing", "VIF", "Recommended"))
