import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from audit.cli import options
from audit.common.errors import AuditError
lazy from audit.cli.terminal import say
lazy from audit.common.files import write_whole
lazy from audit.plan.loading import checked
lazy from audit.plan.starter import starter_plan
lazy from audit.records.plan import Reading

commands = typer.Typer()


@commands.command(epilog="Example: audit init sales.csv --response Sales")
def init(
    data: options.Data,
    response: Annotated[str, options.text("COLUMN", "The column to model.")],
    out: Annotated[Path, options.text("FILE", "Where to write the plan.")] = Path("plan.toml"),
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    missing: options.Missing = None,
    types: options.Types = None,
    names: options.Names = None,
    date_order: options.DateOrder = None,
) -> None:
    """Write a commented starter plan from the data."""
    keys = options.plan_keys(locals(), "data", "response", "out", "force")

    if out.exists() and not _is_plan(out):
        raise AuditError(f"{out} exists, and is not a plan. Choose another --out.")
    if out.exists() and not force:
        raise AuditError(f"{out} exists. Choose another --out, or replace it with --force.")
    write_whole(out, starter_plan(data, response, checked(Reading, keys, "The options")).encode())
    say(f"Wrote {out}. Read it, then: {shlex.join(['audit', 'run', data, str(out)])}")


def _is_plan(path: Path) -> bool:
    """A plan that someone has broken still has its specifications."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.search(rb"(?m)^\s*(\[\[spec]]|spec\s*=)", file.read(1 << 20)))
