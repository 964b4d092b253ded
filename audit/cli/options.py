"""Options that several commands share. The plan validates their values, so they are plain text here."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from audit.common.errors import AuditError

Data = Annotated[
    str, Argument(metavar="DATA", help="A CSV, Excel, Parquet, Stata, SAS or SPSS file, or a Parquet folder.")
]


def text(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


Out = Annotated[str | None, text("DIR", "Write here. Default: a new reports/<name>-<UTC time>/.")]
Formats = Annotated[str | None, text("LIST", "Of html,pdf,json,md,junit,xlsx. Default: html,pdf,json,md.")]
FailOn = Annotated[str | None, text("LEVEL", "Exit with 1 on this verdict or worse: fail (default), warn or never.")]
Detail = Annotated[str | None, text("LEVEL", "brief (default), or full for every candidate in full.")]
Paper = Annotated[str | None, text("SIZE", "A4 (default) or Letter.")]
Templates = Annotated[str | None, text("DIR", "Templates that override ours.")]

InBatch = Annotated[bool, Option("--in-batch", hidden=True)]  # the report then links to the index above it

Sheet = Annotated[str | None, text("NAME", "The workbook's sheet.")]
Separator = Annotated[str | None, text("CHAR", "The field separator, if it is inferred wrongly.")]
Decimal = Annotated[str | None, text("CHAR", "The decimal mark: . or ,")]
Encoding = Annotated[str | None, text("NAME", "The text encoding, such as cp1250.")]
Missing = Annotated[
    list[str] | None, text("TEXT", "A spelling of missing, or COLUMN=CODE for one column. May be repeated.")
]
Types = Annotated[list[str] | None, text("COLUMN=TYPE", "number, text or date. May be repeated.")]
Names = Annotated[str | None, text("LIST", "Column names, for a file with no header.")]
DateOrder = Annotated[str | None, text("ORDER", "dmy or mdy, for dates such as 01/02/2027.")]


def plan_keys(arguments: dict[str, Any], *others: str) -> dict[str, Any]:
    """A command's arguments as plan keys, less the `others` and those that were not given."""
    keys = {key: value for key, value in arguments.items() if key not in others and value not in (None, [], ())}
    if "names" in keys:
        keys["names"] = [name.strip() for name in keys["names"].split(",")]
    if "types" in keys:
        if bare := [entry for entry in keys["types"] if "=" not in entry]:
            raise AuditError(f"--types takes COLUMN=TYPE, as in '{bare[0]}=number'.")
        keys["types"] = dict(entry.rsplit("=", 1) for entry in keys["types"])
    return keys


def command_line() -> str:
    """As typed, less where the files go and the folders that they are in."""
    words = iter(sys.argv[1:])
    kept = ["audit"]
    for word in words:
        option, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
        if word == "--in-batch":
            continue
        if option == "--out":
            _ = equals or next(words, None)
            continue
        if option == "--history" or kept[-1] == "--history" or os.path.lexists(value):
            value = Path(value).name or value
        kept.append(f"{option}{equals}{value}".encode(errors="replace").decode())
    return shlex.join(kept)
