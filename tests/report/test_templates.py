import re
import socket
from pathlib import Path

import pytest
from pypdf import PdfReader

from audit import AuditError

EXTENDS = '{% extends "builtin/page.html.j2" %}\n'
MANUAL = Path(__file__).parents[2] / "docs/reports.md"


def test_the_manuals_example_brands_both_documents(homes, publish, tmp_path):
    (tmp_path / "page.html.j2").write_text(re.search(r"(?s)```jinja\n(.*?)```", MANUAL.read_text())[1])
    (tmp_path / "logo.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="90" height="30"><circle cx="15" cy="15" r="14"/></svg>'
    )
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/methods.html.j2").write_text(
        '{% extends "builtin/parts/methods.html.j2" %}{% block limits %}Our own limits{% endblock %}'
    )
    page, pdf, *_ = publish(homes, tmp_path / "out", templates=str(tmp_path))
    for words in ("data:image/svg+xml;base64,", "Independent model validation", "Our own limits", "Provenance"):
        assert words in page.read_text()
    assert "Confidential" in PdfReader(pdf).pages[0].extract_text()


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (EXTENDS + "{% block logo %}{% if %}", r"page\.html\.j2, line 2"),
        (EXTENDS + "{% block logo %}{{ report.tilte }}{% endblock %}", "line 2.*tilte"),
        (EXTENDS + "{% block logo %}{{ asset('gone.png') }}{% endblock %}", "no file 'gone.png'"),
        (EXTENDS + "{% block logo %}{{ asset('../outside.png') }}{% endblock %}", "no file"),
        (EXTENDS + "{% block logo %}{{ report.__class__ }}{% endblock %}", "unsafe"),
        ('{% extends "base.html" %}', "no template 'base.html'"),
        ('{% extends "page.html.j2" %}', "builtin/NAME"),
    ],
)
def test_a_broken_template_is_explained(homes, publish, tmp_path, template, message):
    (firm := tmp_path / "firm").mkdir()
    (firm / "page.html.j2").write_text(template)
    (tmp_path / "outside.png").touch()
    with pytest.raises(AuditError, match=message):
        publish(homes, tmp_path / "out", ["html", "json"], templates=str(firm))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("source", ["http://127.0.0.1:{port}/logo.png", "{file}", "data:image/png;base64,AAAA"])
def test_nothing_is_fetched_and_no_image_is_lost_silently(homes, publish, tmp_path, source):
    (logo := tmp_path / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = source.format(port=server.getsockname()[1], file=logo.as_uri())
        (tmp_path / "page.html.j2").write_text(f'<img src="{source}">')
        with pytest.raises(AuditError, match="PDF would be incomplete"):
            publish(homes, tmp_path / "out", ["pdf"], templates=str(tmp_path))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
