from pathlib import Path
from typing import Annotated

import typer

from audit.cli import options
lazy from audit.cli.terminal import say
lazy from audit.common import prose
lazy from audit.plan.loading import checked
lazy from audit.records.monitoring import MonitorReport
lazy from audit.records.plan import Plan, formats_in
lazy from audit.records.report import Audit
lazy from audit.records.stored import Stored
lazy from audit.report.publisher import Publisher

commands = typer.Typer()


@commands.command(epilog="Example: audit render audit/report.json --detail full --paper Letter --out full")
def render(
    source: Annotated[Path, typer.Argument(metavar="REPORT.json", help="From run or monitor.")],
    out: options.Out = None,
    format: options.Formats = None,
    detail: options.Detail = None,
    paper: options.Paper = None,
    templates: options.Templates = None,
) -> None:
    """Rebuild the documents from a saved report, without the data.

    Detail and paper default to the audit's own. Exits with 0 whatever the verdict.
    """
    keys = options.plan_keys(locals(), "source")

    stored = Stored.read(source, "a report")
    report = stored.as_record(MonitorReport) if stored.kind == "monitor" else stored.as_record(Audit)
    # A stored path could lead anywhere on this computer, so `out` and `templates` are never inherited.
    inherited = {"name", "detail", "paper", "fail_on"}
    settings = report.plan.model_dump(include=inherited) if isinstance(report, Audit) else {}
    if format:
        keys["format"] = formats_in(format)
    with Publisher(checked(Plan, settings | keys, "The options"), report.kind, source=source) as publisher:
        paths = publisher.write(report)
    say(f"Wrote {prose.listing(path.name for path in paths)} to {paths[0].parent}")
