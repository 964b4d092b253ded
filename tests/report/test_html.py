import html
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import audit
from audit.records.plan import Layout
from audit.report.writers.documents import Documents, notebook_html

CASES = ["homes_folder", "awkward_folder", "monitor_folder"]
_FAULTS = """() => ({
    overflow: document.documentElement.scrollWidth > innerWidth,
    links: [...document.links].map(a => a.getAttribute("href")).filter(to => !document.getElementById(to.slice(1))),
    images: [...document.images].filter(image => !image.naturalWidth || !image.alt).length,
    repeated: [...document.querySelectorAll("[id]")].filter(e => document.getElementById(e.id) !== e).length,
    scripts: document.scripts.length,
})"""


def visible(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", page)).split())


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.mark.parametrize("case", CASES)
def test_a_browser_finds_no_fault(browser, case, request):
    address = (request.getfixturevalue(case) / "report.html").as_uri()
    page, events = browser.new_page(), []
    for kind in ("console", "pageerror"):
        page.on(kind, lambda event: events.append(str(event)))
    page.on("request", lambda fetched: events.append(fetched.url))
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    for width in (1280, 700, 320):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(_FAULTS) == {"overflow": False, "links": [], "images": 0, "repeated": 0, "scripts": 0}
    assert events == [address]


def test_a_notebook_keeps_its_own_style(browser, homes):
    page = browser.new_page()
    page.set_content(f"<h1>Notebook</h1>{notebook_html(homes, Layout())}")
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).color") == "rgb(0, 0, 0)"
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Evidence").first.click()
    assert "linearity" in frame.locator(":target").inner_text()


@pytest.mark.parametrize("case", CASES)
def test_numbers_and_words_are_fit_to_print(case, request):
    text = visible((request.getfixturevalue(case) / "report.html").read_text())
    assert not re.search(r"\b(nan|inf|effect|impact|drives|true model)\b|[-−]0\.0+\b|p = 0\.000\b", text)


def test_users_text_is_not_markup(awkward_folder):
    page = (awkward_folder / "report.html").read_text()
    assert "I(x&lt;z)" in page and "&lt;script&gt;" in page
    assert "<script" not in page and "<b>Q3" not in page and "\x07" not in page


def test_full_detail_adds_the_challengers(homes):
    sound = homes.model_copy(update={"proposed": homes.recommended})
    brief, full = (Documents(Layout(detail=detail)).html(sound) for detail in ("brief", "full"))
    assert (visible(brief).count(". Normal QQ plot."), visible(full).count(". Normal QQ plot.")) == (1, 2)


@pytest.mark.parametrize(
    ("formula", "rows", "words"),
    [
        ("y ~ 1", 40, "has 1 parameter"),
        ("y ~ x + I(2*x)", 40, "Aliased"),
        ("y ~ x + z + I(x*z)", 4, "0 residual degrees"),
        ("flag ~ dummy + z", 40, "Penalised stand-in"),
    ],
)
def test_degenerate_fits_are_explained(formula, rows, words):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["x", "y", "z"])
    frame["dummy"] = (frame.x > 0.5).astype(int)
    frame["flag"] = frame.dummy | (frame.y > 0)
    assert words in visible(Documents(Layout()).html(audit.run(frame, [formula]).report))


def test_many_rows_make_a_small_page():
    frame = pd.DataFrame(np.random.default_rng(2).normal(size=(50_000, 3)), columns=["x", "y", "z"])
    page = Documents(Layout()).html(audit.run(frame, ["y ~ x + z"]).report)
    assert "Darker cells hold more rows" in page
    assert len(page) < 500_000
