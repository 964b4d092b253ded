from pathlib import Path
from typing import Annotated

import typer

from audit.cli import options
lazy from audit.cli.terminal import say
lazy from audit.portfolio import api

commands = typer.Typer()


@commands.command(epilog="Example: audit batch portfolio.toml --out reports/tonight")
def batch(
    portfolio: Annotated[Path, typer.Argument(metavar="PORTFOLIO.toml", help="The jobs, each a [[job]] table.")],
    out: options.Out = None,
    format: options.Formats = None,
    fail_on: options.FailOn = None,
    workers: Annotated[int | None, options.text("N", "Jobs at a time on this machine. Default: up to 4.")] = None,
    scheduler: Annotated[str | None, options.text("ADDRESS", "Run the jobs on this Dask cluster.")] = None,
) -> None:
    """Run many audits and monitoring jobs, and write an index page.

    A broken job does not stop the rest. Exits with the worst of the jobs' codes.
    """

    done = api.batch(portfolio, out=out, formats=format, fail_on=fail_on, workers=workers, scheduler=scheduler)
    for job in done.jobs:
        say(f"{job.name}: {job.reason}", job.status)
    say(f"Wrote {done.index}")
    raise typer.Exit(done.exit_code)
