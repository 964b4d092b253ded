from pathlib import Path
from typing import Annotated

import typer

from audit.cli import options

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
    from audit import prose
    from audit.cli.terminal import say
    from audit.plans import checked
    from audit.records.base import read_json, validated
    from audit.records.monitoring import MonitorReport
    from audit.records.plan import Plan
    from audit.records.report import Audit, Report
    from audit.report.publisher import Publisher

    stored = read_json(source, "a report")
    kind: type[Report] = MonitorReport if stored.get("kind") == "monitor" else Audit
    report = validated(kind, stored, source, "a report")
    # A stored path could lead anywhere on this computer, so `out` and `templates` are never inherited.
    inherited = {"name", "detail", "paper", "fail_on"}
    settings = report.plan.model_dump(include=inherited) if isinstance(report, Audit) else {}
    if format:
        keys["format"] = format.replace(" ", "").split(",")
    with Publisher(checked(Plan, settings | keys, "The options")) as publisher:
        paths = publisher.write(report, source)
    say(f"Wrote {prose.listing(path.name for path in paths)} to {paths[0].parent}")
