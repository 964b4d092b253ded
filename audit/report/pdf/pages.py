"""Typesetting with WeasyPrint. Only the typesetting process imports this."""

import logging
from collections.abc import Callable, Iterable
from datetime import datetime
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Any

from fontTools.ttLib import TTFont
from weasyprint import CSS, HTML, Attachment
from weasyprint.text.fonts import FontConfiguration
from weasyprint.urls import URLFetcher

from audit.common.errors import AuditError
from audit.records.plan import Layout
from audit.records.report import Report
from audit.report.pdf.archival import CHART, EmbeddedOnly, Pictures, as_codes, in_colour_fonts, missing_fonts
from audit.report.writers.documents import Documents

_FACES = {
    "STIXGeneral": ("Report Serif", "normal", "normal"),
    "STIXGeneralBol": ("Report Serif", "bold", "normal"),
    "STIXGeneralItalic": ("Report Serif", "normal", "italic"),
    "DejaVuSans": ("Report Sans", "normal", "normal"),
    "DejaVuSans-Bold": ("Report Sans", "bold", "normal"),
    "DejaVuSansMono": ("Report Mono", "normal", "normal"),
}
_SPECIMEN = '<h1>a</h1><h2>a</h2><h3>a</h3>a <b>a</b> <i>a</i> <code>a</code><p class="chart">a <b>a</b>'
_SQUEEZES = 8
_BRIEF_PAGES = 12
_MOST_ECONOMY = 3


class _Complaints(logging.Handler):
    """WeasyPrint only logs what it could not load or draw, and carries on without it."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.without_font: set[str] = set()
        self.messages: list[str] = []
        logging.getLogger("weasyprint").addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR:
            self.messages.append(record.getMessage())
        elif str(record.msg).startswith(".notdef glyph") and isinstance(record.args, tuple):
            self.without_font.add(str(record.args[0]))

    def check(self) -> None:
        if self.messages:
            message = self.messages[0][:200]
            self.messages = []
            raise AuditError(
                f"The PDF would be incomplete: {message}. Nothing is fetched: put a sound image file among the "
                'templates, and refer to it as {{ asset("NAME") }}.'
            )


def _font_faces() -> str:
    """matplotlib's fonts, found without the cost of importing it."""
    package = find_spec("matplotlib")
    assert package and package.origin
    folder = Path(package.origin).with_name("mpl-data") / "fonts" / "ttf"
    files = {name: (folder / name).with_suffix(".ttf") for name in _FACES}
    # Where a bold face lacks a character, a thickened regular one stands in, and WeasyPrint mixes their glyphs up.
    # So the serif faces are used only for what they all have.
    serif = _in_every(files[name] for name, (family, _, _) in _FACES.items() if family == "Report Serif")
    return "".join(
        f'@font-face {{ font-family: "{family}"; font-weight: {weight}; font-style: {style}; '
        f'src: url("{files[name].as_uri()}"); {f"unicode-range: {serif}" if family == "Report Serif" else ""} }}'
        for name, (family, weight, style) in _FACES.items()
    )


def _in_every(files: Iterable[Path]) -> str:
    """The characters that all these fonts have, as CSS ranges."""
    shared = set.intersection(*(set(TTFont(file, lazy=True).getBestCmap()) for file in files))
    starts = sorted(code for code in shared if code - 1 not in shared)
    ends = sorted(code for code in shared if code + 1 not in shared)
    return ", ".join(f"U+{start:X}-{end:X}" for start, end in zip(starts, ends, strict=True))


class PdfWriter:
    """Making one does all the work that needs no report."""

    def __init__(self, layout: Layout) -> None:
        self.documents = Documents(layout)
        self.complaints = _Complaints()
        self.fonts = FontConfiguration()
        self.fetcher = EmbeddedOnly()
        CSS(string=_font_faces(), font_config=self.fonts, url_fetcher=URLFetcher(allowed_protocols={"file"}))
        self.style = CSS(
            string=self.documents.fill("style/print.css"), font_config=self.fonts, url_fetcher=self.fetcher
        )

    def warm_up(self) -> None:
        """The first use of each font is slow, so it is best made while there is nothing else to do."""
        HTML(string=_SPECIMEN).write_pdf(font_config=self.fonts, stylesheets=[self.style], pdf_variant="pdf/a-3b")

    def typeset(self, report: Report, record: bytes, pictures: Pictures) -> tuple[bytes, str]:
        """The PDF, and a notice of any missing font. `record` is attached."""
        self.fetcher.pictures = pictures
        spelled: set[str] = set()
        while True:
            pdf, undrawable = self._attempt(report, record, spelled)
            if undrawable <= spelled:
                return pdf, missing_fonts(spelled)
            spelled |= undrawable

    def _attempt(self, report: Report, record: bytes, spelled: set[str]) -> tuple[bytes, set[str]]:
        """Only writing the PDF shows which characters cannot be drawn. Those in `spelled` are set as their codes."""

        def lay_out(**printing: Any) -> Any:
            page = self.documents.page(
                report, lambda chart: CHART + chart.key, fonts_notice=missing_fonts(spelled), **printing
            )
            html = HTML(string=as_codes(page, spelled), url_fetcher=self.fetcher)
            return html.render(self.fonts, stylesheets=[self.style], pdf_variant="pdf/a-3b")

        self.complaints.without_font = set()
        document = _with_front(lay_out, brief=self.documents.layout.detail == "brief")
        created = datetime.fromisoformat(report.provenance.created)
        attachment = Attachment(
            file_obj=BytesIO(record), name="report.json", created=created, modified=created, relationship="Source"
        )
        pdf: bytes = document.write_pdf(pdf_variant="pdf/a-3b", attachments=[attachment])
        self.complaints.check()
        return pdf, self.complaints.without_font | in_colour_fonts(document)


def _with_front(lay_out: Callable[..., Any], *, brief: bool) -> Any:
    """The body is set first, after a blank page. Page 1 then knows its page references, and is tightened to fit."""
    economy = 0
    body = lay_out(part="body")
    while brief and len(body.pages) > _BRIEF_PAGES and economy < _MOST_ECONOMY:
        economy = min(economy + 1 + (len(body.pages) > _BRIEF_PAGES + 4), _MOST_ECONOMY)
        body = lay_out(part="body", economy=economy)
    pages = {anchor: number for number, page in reversed(list(enumerate(body.pages, 1))) for anchor in page.anchors}
    for squeeze in range(_SQUEEZES):
        front = lay_out(part="front", pages=pages | {"last": len(body.pages)}, squeeze=squeeze, economy=economy)
        if len(front.pages) == 1:
            break
    return front.copy([*front.pages, *body.pages[1:]])
