from pathlib import Path
from typing import Annotated

import typer

from audit.cli import options
lazy from audit.cli.terminal import say
lazy from audit.signoff import signing

commands = typer.Typer()


@commands.command(epilog="Example: audit sign out/report.json --by 'Model risk' --out baseline.json")
def sign(
    report: Annotated[Path, typer.Argument(metavar="REPORT.json", help="What `audit run` wrote.")],
    by: Annotated[str, options.text("NAME", "Who approves the model.")],
    out: Annotated[Path, options.text("FILE", "Where to write the baseline.")],
    data: Annotated[str | None, options.text("FILE", "The audited data, to verify the report on first.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the baseline if it exists.")] = False,
) -> None:
    """Freeze an audit's proposed specification as a baseline. A failing audit is refused."""

    baseline = signing.sign(report, by=by, out=out, force=force, data=data)
    say(baseline.reason, baseline.verdict)
    say(f"{baseline.signed_by} signed {baseline.model.name} ({baseline.model.formula}). Wrote {out}")
