"""Filling the templates."""

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PackageLoader, StrictUndefined

from audit.records.plan import Layout
from audit.records.report import Report


def environment(templates: str | None = None) -> Environment:
    loader = ChoiceLoader([FileSystemLoader([templates] if templates else []), PackageLoader("audit")])
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def notebook_html(report: Report, layout: Layout) -> str:
    page = environment(layout.templates).get_template("report.html.j2").render(report=report)
    return environment().from_string('<iframe srcdoc="{{ page }}"></iframe>').render(page=page)
