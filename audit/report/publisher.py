"""Writing a report's files."""

from pathlib import Path
from typing import Self

from audit.errors import AuditError
from audit.records.plan import Format, Plan
from audit.records.report import Report
from audit.report import destination


class Publisher:
    """Takes `out`, `name`, `format` and the layout from the plan."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def __enter__(self) -> Self:
        destination.check_writable(Path(self.plan.out or destination.REPORTS))
        if self.plan.templates and not Path(self.plan.templates).is_dir():
            raise AuditError(f"There is no directory of templates at {self.plan.templates}.")
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def write(self, report: Report) -> list[Path]:
        documents = {kind: self._document(kind, report) for kind in self.plan.format}
        name = self.plan.name or Path(report.data.name).stem
        folder = Path(self.plan.out) if self.plan.out else destination.new_folder(name)
        return destination.replace_report(folder, documents)

    def _document(self, kind: Format, report: Report) -> bytes:
        if kind == "json":
            return report.model_dump_json().encode()
        from audit.report.documents import environment

        name = {"md": "summary.md.j2", "junit": "junit.xml.j2"}.get(kind, "report.html.j2")
        text = environment(self.plan.templates).get_template(name).render(report=report)
        if kind == "pdf":
            from weasyprint import HTML

            return bytes(HTML(string=text).write_pdf())
        return text.encode()
