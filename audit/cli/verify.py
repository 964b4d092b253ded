from pathlib import Path
from typing import Annotated

import typer

from audit.cli import options
lazy from audit.cli.terminal import say
lazy from audit.common import prose
lazy from audit.signoff import verification

commands = typer.Typer()

_SHOWN = 12


@commands.command(epilog="Example: audit verify out/report.json sales.csv")
def verify(
    report: Annotated[Path, typer.Argument(metavar="REPORT.json", help="What `audit run` wrote.")],
    data: options.Data,
    files: Annotated[
        Path | None, options.text("DIR", "Where the test file and claimed tables are, if they have moved.")
    ] = None,
) -> None:
    """Prove that a report follows from this data: rerun it, and refit with statsmodels.

    Exits with 0 if everything agrees, 1 if something differs and 2 if it cannot be told.
    """

    outcome = verification.verify(report, data, files=files)
    rejudged = outcome.judged_differently
    if outcome.verified and rejudged is not None:
        say(f"Verified: the estimates, errors and measures of fit in {report} follow from {data}.", "pass")
    elif outcome.verified:
        say(f"Verified: every number, status and sentence of {report} follows from {data}.", "pass")
    else:
        say(f"{report} does not follow from {data}: {prose.count(len(outcome.differences), 'difference')}.", "fail")
    unshown = [f"...and {len(outcome.differences) - _SHOWN:,} more."] if outcome.differences[_SHOWN:] else []
    for line in (*outcome.differences[:_SHOWN], *unshown, *outcome.notes):
        say(line, indent=6)
    if rejudged is not None:
        say()
        found = "Today's rules judge this differently:" if rejudged else "Today's rules give the same statuses."
        say(f"Another release made the report, so its findings, sentences and figures cannot be confirmed. {found}")
        for line in rejudged:
            say(line, indent=6)
    raise typer.Exit(0 if outcome.verified else 1)
