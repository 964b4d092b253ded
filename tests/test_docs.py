"""The manual agrees with the product."""

import re
from pathlib import Path

import pytest

from audit.pipeline.catalogue import as_markdown

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "sample_data/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_checks_page_is_current():
    assert (ROOT / "docs/checks.md").read_text(encoding="utf-8") == as_markdown(), "run `make docs`"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)$", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_the_python_page_runs(tmp_path, monkeypatch):
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    monkeypatch.chdir(tmp_path)
    first, second = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"))
    names = {}
    exec(first, names)
    assert (names["result"].verdict, names["result"].recommended) == ("pass", "A")
    assert (tmp_path / "reports/promotions/report.pdf").read_bytes().startswith(b"%PDF")
    exec(second, names)
    assert names["alarms"]


def test_the_architecture_page_names_every_folder_and_no_other():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    folders = {file.parent.name for file in (ROOT / "audit").glob("*/**/__init__.py")}
    assert (
        set(re.findall(r"(\w+)/(?=[`\w])", " ".join(re.findall(r"`[^`\n]*`", page))))
        - {"audit", "templates", "benchmarks"}
        == folders
    )
