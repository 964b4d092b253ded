"""Writing a report's files."""

from pathlib import Path
from typing import Self

from audit.records.plan import Plan
from audit.records.report import Report


class Publisher:
    """Takes `out`, `name`, `format` and the layout from the plan."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def write(self, report: Report) -> list[Path]:
        path = Path(self.plan.out or "reports") / "report.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(report.model_dump_json(), encoding="utf-8")
        return [path]
