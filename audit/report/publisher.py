"""Writing a report's files."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Self

from audit.common import prose
from audit.common.errors import AuditError
from audit.records.plan import Format, Plan
from audit.report import destination
from audit.report.destination import FILE_NAMES, Claim
from audit.report.ownership import Origin, marked
from audit.report.pdf.typesetter import Typesetter
from audit.report.pdf.worker import NoPangoError
lazy from audit.records.report import Report
lazy from audit.report.writers.documents import Documents
lazy from audit.report.writers.workbook import workbook

_LOG = logging.getLogger("audit")


class Publisher:
    """Takes `out`, `name`, `format` and the layout from the plan. Enter it early, so that it loads meanwhile."""

    def __init__(
        self,
        plan: Plan,
        kind: str = "audit",
        *,
        source: Path | None = None,
        planned_out: bool = False,
        in_batch: bool = False,
        typesetter: Typesetter | None = None,
    ) -> None:
        """`source` is the file that a report is read from. With `planned_out`, a plan file chose the folder.

        `typesetter` is one that has a head start.
        """
        self.plan = plan
        self._claim = Claim([FILE_NAMES[each] for each in plan.format], kind, source=source)
        self._in_batch = in_batch
        self._planned_out = planned_out
        self._typesetter = typesetter

    def __enter__(self) -> Self:
        destination.check_writable(Path(self.plan.out or destination.REPORTS))
        if self.plan.out:
            destination.replaceable(Path(self.plan.out), self._claim)
        if self.plan.templates and not Path(self.plan.templates).is_dir():
            raise AuditError(f"There is no directory of templates at {self.plan.templates}.")
        if "pdf" in self.plan.format:
            self._typesetter = self._typesetter or Typesetter()
            self._typesetter.prepare(self.plan)
        elif self._typesetter:
            self._typesetter.close()
            self._typesetter = None
        return self

    def __exit__(self, *_: object) -> None:
        if self._typesetter:
            self._typesetter.close()

    def write(self, report: Report) -> list[Path]:
        source = self._claim.source
        record = source.read_bytes() if source else report.model_dump_json().encode()
        contents: dict[Format, bytes] = {"json": record}
        try:
            if set(self.plan.format) != {"json"}:
                self._render(report, contents)
        except NoPangoError as error:
            if paths := self._save(report, contents):
                written = f"Wrote {prose.listing(path.name for path in paths)} to {paths[0].parent}."
                raise AuditError(f"{error} {written}") from None
            raise
        return self._save(report, contents)

    def _render(self, report: Report, contents: dict[Format, bytes]) -> None:
        if self._typesetter:  # it lays the PDF out while this process fills the other templates
            self._typesetter.begin(report, contents["json"])
        documents = Documents(self.plan)
        if self._typesetter:
            self._typesetter.illustrate(documents.pictures_for_print(report))
        if "html" in self.plan.format:
            contents["html"] = documents.html(report, in_batch=self._in_batch).encode()
        if "md" in self.plan.format:
            contents["md"] = documents.summary(report).encode()
        if "junit" in self.plan.format:
            contents["junit"] = documents.junit(report, self.plan.fail_on).encode()
        if "xlsx" in self.plan.format:
            contents["xlsx"] = workbook(report, self._claim.kind)
        if self._typesetter:
            contents["pdf"], notice = self._typesetter.finish()
            if notice:
                _LOG.warning(notice)  # unless a program sets logging up, this goes to standard error

    def _save(self, report: Report, contents: dict[Format, bytes]) -> list[Path]:
        wanted = [kind for kind in self.plan.format if kind in contents]
        if not wanted:
            return []
        name = self.plan.name or Path(report.data.name).stem
        folder = Path(self.plan.out) if self.plan.out else destination.new_folder(name)
        plan_sha256 = report.provenance.plan_sha256
        origin = Origin.of(self._claim.kind, plan_sha256)
        documents = {name: marked(name, contents[kind], origin) for kind, name in FILE_NAMES.items() if kind in wanted}
        destination.replace_report(
            folder, documents, replace(self._claim, only_plan=plan_sha256 if self._planned_out else None)
        )
        return [folder / FILE_NAMES[kind] for kind in wanted]
