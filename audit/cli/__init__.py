"""The command. Each subcommand imports its libraries only when it runs."""

import os
import sys
import traceback
from contextlib import AbstractContextManager, closing, nullcontext
lazy from importlib.metadata import version

import typer

from audit.cli import batch, explain, init, monitor, render, run, sign, verify
from audit.cli.process import tune_process
from audit.common.errors import NO_MEMORY, AuditError, is_out_of_memory
lazy from audit.cli.terminal import echo, plain
lazy from audit.report.pdf.typesetter import Typesetter

app = typer.Typer(
    help="Audit regression models: run the diagnostics, choose among specifications, and write a report to sign.",
    epilog="Example: audit run sales.csv -s 'Sales ~ Radio' -s 'Sales ~ Radio + TV'",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for module in (run, init, explain, render, verify, sign, monitor, batch):
    app.add_typer(module.commands)


def _version(wanted: bool) -> None:
    if wanted:
        echo(f"audit {version('regression-audit')}")
        raise typer.Exit


@app.callback()
def _common(
    _: bool = typer.Option(False, "--version", callback=_version, is_eager=True, help="Show the version."),
) -> None:
    pass


def _head_start(words: list[str]) -> AbstractContextManager[Typesetter | None]:
    """A small audit waits for WeasyPrint to load, so that begins even before the arguments are parsed."""
    expects_pdf = words[:1] == ["run"] and not any(word.startswith(("-h", "--help", "--format")) for word in words)
    return closing(Typesetter()) if expects_pdf else nullcontext()


def main() -> None:
    if (
        sys.getfilesystemencoding() == "ascii"
    ):  # as under cron with UTF-8 mode off: arguments and paths would be mangled
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], {**os.environ, "PYTHONUTF8": "1"})
    tune_process()
    try:
        with _head_start(sys.argv[1:]) as typesetter:
            app(prog_name="audit", obj=typesetter)
    except AuditError as error:
        echo(f"Error: {plain(str(error))}", err=True)
        sys.exit(2)
    except Exception as error:
        if is_out_of_memory(error):
            echo(f"Error: {NO_MEMORY}", err=True)
            sys.exit(2)
        echo(traceback.format_exc(), err=True, end="")
        echo("This is a defect in audit, not in your data. Please report it with the lines above.", err=True)
        sys.exit(3)
