"""Public data sets whose right answers are known, through the command. They run wherever the reference data is."""

import runpy
import sys
import tomllib
from pathlib import Path

import pytest

from tests.checks.tools import SHARED

CASEBOOK = SHARED.parent / "casebook"
BOOKS = [CASEBOOK / f"{name}.toml" for name in ("judgement", "outcomes", "models", "files")]
CASES = [
    pytest.param(case, id=f"{book.stem}: {name}")
    for book in BOOKS
    if book.exists()
    for name, case in tomllib.loads(book.read_text(encoding="utf-8")).items()
]


@pytest.mark.parametrize("case", CASES)
def test_the_audit_gives_the_known_answer(case):
    departures = runpy.run_path(str(CASEBOOK / "run"))["judge"]
    assert departures(case, str(Path(sys.executable).with_name("audit")), CASEBOOK / "data") == []
