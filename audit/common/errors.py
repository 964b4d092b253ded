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


NO_MEMORY = "There is not enough memory. Use fewer rows or columns, or a larger machine."


def is_out_of_memory(error: BaseException) -> bool:
    """Loading a library, starting a thread and calling the system each report it in their own way."""
    signs = ("failed to map segment", "can't start new thread", "Cannot allocate memory", "MemoryError")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)
