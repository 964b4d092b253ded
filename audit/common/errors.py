"""Errors that a user can act on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class AuditError(Exception):
    """The audit cannot be done. The message names the cause and the fix; the command exits with 2."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known word, with its leading space; empty when none is near."""
    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""


@contextmanager
def about(subject: str) -> Iterator[None]:
    try:
        yield
    except AuditError as error:
        raise AuditError(f"{subject}: {error}") from error


class EmptyDesignError(AuditError):
    """Every column of a design is zero on the rows at hand."""
