from typing import Annotated

import typer

lazy from audit.checks.framework.thresholds import find_check
lazy from audit.cli.terminal import echo, say
lazy from audit.pipeline import catalogue

commands = typer.Typer()


@commands.command(epilog="Example: audit explain heteroscedasticity")
def explain(
    check: Annotated[str | None, typer.Argument(metavar="[CHECK]", help="A check's name.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print every check as a Markdown page.")] = False,
) -> None:
    """List the checks, or give one's rule, thresholds and remedy."""

    if markdown:
        echo(catalogue.as_markdown(), end="")
    elif check is None:
        for heading, checks in catalogue.GROUPS.items():
            say(heading)
            for each in checks:
                say(f"{each.name:<22}{each.question}", indent=2)
    else:
        found = find_check(check, catalogue.CHECKS)
        say(f"{found.name}: {found.question}")
        for heading, words in catalogue.facts(found).items():
            say()
            say(f"{heading}: {words}", indent=2)
