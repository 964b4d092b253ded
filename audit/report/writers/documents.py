"""Filling the templates."""

from collections.abc import Callable
from typing import Any

lazy from PIL.Image import Image

from audit.records.plan import FailOn, Layout
from audit.records.report import Report
from audit.report.charts.layout import Chart
from audit.report.text import inert_markdown
from audit.report.writers.junit import cases_of
from audit.report.writers.templating import blaming, data_address, environment
lazy from audit.report.charts.drawing import as_jpeg, as_png, draw


class Documents:
    """The text of each document, in one layout."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.environment = environment(layout.templates)
        self._drawn: dict[str, Image] = {}  # by the chart's key

    def _picture(self, chart: Chart) -> Image:
        """Drawn once, however many documents show it."""
        if (key := chart.key) not in self._drawn:
            self._drawn[key] = draw(chart)
        return self._drawn[key]

    def html(self, report: Report, *, in_batch: bool = False) -> str:
        return self.page(
            report, lambda chart: data_address("image/png", as_png(self._picture(chart))), in_batch=in_batch
        )

    def pictures_for_print(self, report: Report) -> dict[str, bytes]:
        """By the chart's key."""
        pictures = {}

        def keep(chart: Chart) -> str:
            pictures[chart.key] = as_jpeg(self._picture(chart))
            return ""

        self.page(report, keep, part="all")
        return pictures

    def page(self, report: Report, picture: Callable[[Chart], str], **printing: Any) -> str:
        """`picture` gives a chart's address. page.html.j2 describes `printing`."""
        settings = {
            "part": None,
            "pages": {},
            "squeeze": 0,
            "economy": 0,
            "fonts_notice": "",
            "in_batch": False,
            **printing,
        }
        return self.fill(f"{dict(report)['kind']}.html.j2", report=report, picture=picture, **settings)

    def summary(self, report: Report) -> str:
        markdown = self.environment.overlay(autoescape=False, finalize=inert_markdown, cache_size=0)
        with blaming(self.layout.templates):
            return markdown.get_template("summary.md.j2").render(report=report)

    def junit(self, report: Report, fail_on: FailOn) -> str:
        return self.fill("junit.xml.j2", report=report, cases=cases_of(report, fail_on))

    def fill(self, template: str, **values: Any) -> str:
        with blaming(self.layout.templates):
            full = self.layout.detail == "full"
            return self.environment.get_template(template).render(paper=self.layout.paper, full=full, **values)


def notebook_html(report: Report, layout: Layout) -> str:
    """In a frame, so that the notebook's styles and the report's leave each other alone."""
    documents = Documents(layout)
    # Without a base of its own, a link within the frame would load the notebook's page into it.
    page = documents.html(report).replace("<head>", '<head><base href="about:srcdoc">', 1)
    return documents.fill("notebook.html.j2", title=report.title, page=page)
