from pathlib import Path
from typing import Annotated

import typer

from audit.cli import options
lazy from audit.cli.terminal import conclude, say
lazy from audit.common import prose
lazy from audit.monitoring.api import judge
lazy from audit.monitoring.job import MonitorJob
lazy from audit.report.publisher import Publisher

commands = typer.Typer()


@commands.command(epilog="Example: audit monitor tonight.csv baseline.json --out reports/tonight")
def monitor(
    data: options.Data,
    baseline: Annotated[Path, typer.Argument(metavar="BASELINE", help="What `audit sign` wrote.")],
    out: options.Out = None,
    format: options.Formats = None,
    fail_on: options.FailOn = None,
    history: Annotated[
        Path | None, options.text("FILE", "The earlier runs. Default: <baseline>.history.sqlite beside the baseline.")
    ] = None,
    record: Annotated[bool, typer.Option(help="Whether to add this run to the history.")] = True,
    retry: Annotated[
        bool, typer.Option("--retry", help="If the last run judged this file within 12 hours, replace that run.")
    ] = False,
    time: Annotated[
        str | None,
        options.text("COLUMN", "Dates of the rows, if the audit had no --time: newer rows are judged apart."),
    ] = None,
    scheduler: Annotated[
        str | None, options.text("ADDRESS", "Read the parts of a Parquet table on this Dask cluster.")
    ] = None,
    in_batch: options.InBatch = False,
    detail: options.Detail = None,
    paper: options.Paper = None,
    templates: options.Templates = None,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    missing: options.Missing = None,
    types: options.Types = None,
    date_order: options.DateOrder = None,
) -> None:
    """Judge refreshed data against a signed baseline, and write the report.

    Exits with 0 if the data passes, 1 if it fails, 2 if it cannot be judged and 3 on a defect of ours.
    """
    keys = options.plan_keys(locals(), "data", "baseline", "history", "record", "retry", "scheduler", "in_batch")

    job = MonitorJob.of(baseline, history, keys, recorded=record, may_be_retry=retry)
    with Publisher(job.plan, "monitor", in_batch=in_batch) as publisher:
        report = judge(data, job, options.command_line(), scheduler=scheduler)
        paths = publisher.write(report)
    # Only now: a run that nobody can read must not make its retry look stale.
    job.record(report)
    if report.previous_run and report.changes:
        changes = (change.in_words for change in report.changes)
        say(f"Since the previous run, {prose.listing(changes, 9)}.")
    if report.recommendation:
        say(report.recommendation)
    conclude(report, paths, job.plan.fail_on)
