"""What the terminal shows. Users' text is never read as markup or as control codes."""

import os
import re
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import typer
lazy from rich.console import Console
lazy from rich.text import Text

from audit.common import prose
lazy from audit.checks.framework.verdict import exit_code
lazy from audit.records.findings import causes
lazy from audit.records.plan import FailOn
lazy from audit.records.report import Audit, Report
lazy from audit.report import selection
lazy from audit.report.tables.comparison import recommended_fails, standings
lazy from audit.report.tables.headline import in_words
lazy from audit.report.tables.layout import as_lines

_COLOURS = {"pass": "green", "warn": "yellow", "fail": "red", "error": "red"}
_SHOWN_FINDINGS = 5
_PATIENCE_SECONDS = 5


def plain(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)


def say(text: str = "", label: str = "", indent: int = 0) -> None:
    """A wrapped paragraph, after a status in its colour. Text for a pipe or a log is not wrapped."""
    lead = " " * indent + (f"{label.upper():<5} " if label else "")
    width = min(shutil.get_terminal_size().columns, 110) if sys.stdout.isatty() else sys.maxsize
    body = textwrap.fill(plain(text), max(width - len(lead), 30), break_on_hyphens=False, break_long_words=False)
    styled = typer.style(lead, fg=_COLOURS.get(label), bold=True) if label else lead
    _print(styled + body.replace("\n", "\n" + " " * len(lead)))


def _print(line: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    echo(line.encode(encoding, "replace").decode(encoding))


def echo(text: str, *, err: bool = False, end: str = "\n") -> None:
    """A reader that has stopped reading, as `head` does, must not change the exit code."""
    try:
        typer.echo(text + end, err=err, nl=False)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal; in a log, a line for each step once the work has proved long."""
    if sys.stderr.isatty():
        with Console(stderr=True).status("Starting") as status:
            yield lambda step: status.update(Text(plain(step)))
        return
    started = time.monotonic()

    def log(step: str) -> None:
        if time.monotonic() - started > _PATIENCE_SECONDS:
            echo(f"{plain(step)}...", err=True)

    yield log


def conclude(report: Report, paths: Sequence[Path], fail_on: FailOn) -> NoReturn:
    say(report.reason, report.verdict)
    if isinstance(report, Audit):
        _candidates(report)
    for line in in_words(report):
        say(line)
    alarms = causes(report.alarms)
    for finding in alarms[:_SHOWN_FINDINGS]:
        say()
        say(f"{finding.check}{' (waived)' if finding.waived else ''}: {finding.message}", finding.status)
        if symptoms := selection.symptoms(finding, report.alarms):
            say(f"It also explains {prose.listing(symptoms, 9)}.", indent=6)
    if alarms[_SHOWN_FINDINGS:]:
        say(f"...and {len(alarms) - _SHOWN_FINDINGS} more in the report.", indent=6)
    say()
    for waiver in report.waivers:
        if waiver.state != "applied":
            say(f"The waiver of {waiver.check}: {waiver.message}")
    dropped = prose.listing(f"{rows:,} {reason}" for reason, rows in report.data.dropped.items())
    say(f"Used {report.data.rows_used:,} of {report.data.rows_read:,} rows{f' ({dropped})' if dropped else ''}.")
    for assumption in report.data.assumed:
        say(assumption)
    if report.data.frequency:
        say(f"Each row of the file stands for as many as {report.data.frequency} says.")
    if paths:
        say(f"Wrote {prose.listing(path.name for path in paths)} to {paths[0].parent}")
    raise typer.Exit(exit_code(report, fail_on))


def _candidates(report: Audit) -> None:
    say()
    for line in as_lines(standings(report, formula_width=56)):
        _print(plain(f"  {line}"))
    say()
    lead = (
        f"Recommended: {report.recommended}{', but it fails' * recommended_fails(report)}. "
        if report.recommended
        else ""
    )
    row = report.comparison.deciding_row
    say(lead + report.comparison.reason + (f" The deciding row is {row}." if row else ""))
    rival = next(
        (each for each in report.comparison.candidates if each.name == report.recommended != report.proposed), None
    )
    if rival and rival.reason and rival.verdict != "pass":
        say(rival.reason)
