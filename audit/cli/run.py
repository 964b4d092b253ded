from pathlib import Path
from typing import Annotated

import typer

from audit.cli import options
from audit.cli.options import text
from audit.cli.process import defer_numpy_tools
lazy from audit.api import run_plan
lazy from audit.cli.terminal import conclude, progress
lazy from audit.plan.loading import make_plan
lazy from audit.report.publisher import Publisher

commands = typer.Typer()


@commands.command(epilog="Example: audit run sales.csv -s 'Sales ~ C(TV) + Radio' -s 'Sales ~ .' --cluster store")
def run(
    context: typer.Context,
    data: options.Data,
    plan: Annotated[
        Path | None, typer.Argument(metavar="[PLAN.toml]", help="A plan; options override its keys.")
    ] = None,
    spec: Annotated[
        list[str] | None, typer.Option("-s", "--spec", metavar="FORMULA", help="A candidate. May be repeated.")
    ] = None,
    out: options.Out = None,
    format: options.Formats = None,
    fail_on: options.FailOn = None,
    family: Annotated[
        str | None, text("NAME", "gaussian, binomial, poisson, negbin, gamma or tweedie. Default: by the response.")
    ] = None,
    link: Annotated[str | None, text("NAME", "probit, in place of logit.")] = None,
    power: Annotated[float | None, text("P", "Of a Tweedie model, between 1 and 2. Default: estimated.")] = None,
    weights: Annotated[str | None, text("COLUMN", "Precision, exposure or sampling weights.")] = None,
    frequency: Annotated[str | None, text("COLUMN", "How many rows each row stands for.")] = None,
    cluster: Annotated[
        list[str] | None, text("COLUMN", "Groups of rows that may depend on each other. Twice for two-way clusters.")
    ] = None,
    time: Annotated[str | None, text("COLUMN", "The time order of the rows.")] = None,
    id: Annotated[str | None, text("COLUMN", "Labels for the rows that the report names.")] = None,
    segment: Annotated[list[str] | None, text("COLUMN", "Report outcomes by this column. May be repeated.")] = None,
    grade: Annotated[str | None, text("COLUMN", "Rating grades, to back-test one by one.")] = None,
    se: Annotated[
        str | None, text("TYPE", "classical, HC0 to HC3, cluster or HAC. Default: cluster, HAC or HC3.")
    ] = None,
    hac_lags: Annotated[int | None, text("N", "Lags for HAC standard errors.")] = None,
    test: Annotated[str | None, text("FILE", "A held-out or out-of-time sample, or rows to predict.")] = None,
    where: Annotated[str | None, text("CONDITION", "Use only these rows, as in 'area <= 4000'.")] = None,
    purpose: Annotated[str | None, text("AIM", "prediction (default) or inference.")] = None,
    proposed: Annotated[
        str | None, text("NAME", "The candidate up for sign-off. Default: the recommended one.")
    ] = None,
    focal: Annotated[list[str] | None, text("TERM", "A term that conclusions rest on. May be repeated.")] = None,
    unavailable: Annotated[
        list[str] | None, text("COLUMN", "Not known when the model is used. May be repeated.")
    ] = None,
    challenger: Annotated[
        bool | None, typer.Option("--challenger", help="Set boosted trees against each candidate.")
    ] = None,
    private: Annotated[bool | None, typer.Option("--private", help="Name no row, and plot none.")] = None,
    seed: Annotated[int | None, text("N", "For folds, samples and simulations. Default: 0.")] = None,
    title: Annotated[str | None, text("TEXT", "The report's title.")] = None,
    owner: Annotated[str | None, text("TEXT", "Who owns the model.")] = None,
    intended_use: Annotated[str | None, text("TEXT", "What the model is for.")] = None,
    limitations: Annotated[list[str] | None, text("TEXT", "A known limit of the model. May be repeated.")] = None,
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
    names: options.Names = None,
    date_order: options.DateOrder = None,
) -> None:
    """Audit competing specifications and write the report.

    Exits with 0 if the audit passes, 1 if it fails, 2 if it cannot be done and 3 on a defect of ours.
    """
    keys = options.plan_keys(locals(), "context", "data", "plan", "spec", "in_batch")

    settings = make_plan(plan, spec or (), keys)
    # The publisher comes first: it loads the renderers while this process loads the numerics and computes.
    publisher = Publisher(settings, planned_out=out is None, in_batch=in_batch, typesetter=context.obj)
    with publisher, progress() as step:
        defer_numpy_tools()
        report = run_plan(data, settings, command=options.command_line(), plan_path=plan, progress=step).report
        step("Writing the report")
        paths = publisher.write(report)
    conclude(report, paths, settings.fail_on)
