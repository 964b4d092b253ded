"""A modeller's table of coefficients, read as text so that its printed digits are known."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from audit.common.errors import AuditError
from audit.diagnostics.replication.term_names import columns_of
from audit.formula.design import Design
from audit.records.plan import Reading
from audit.tables.formats.opening import checked_path
from audit.tables.read import read_table
from audit.tables.table import Labels, Table, Wanted, matches

_HEADINGS = {
    "term": ("term", "name", "variable", "parameter"),
    "estimate": ("estimate", "coef", "coef.", "coefficient"),
    "se": ("se", "std.error", "Std. Error", "std err", "Std. Err.", "standard error"),
}
# Brackets and stars are common ornaments.
_PRINTED = re.compile(r"[(\[]?([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)[)\]]?\**", re.IGNORECASE)
_NO_NUMBER = {"", "na", "nan", "n/a", ".", "-", "(omitted)", "(base)", "(empty)"}


@dataclass(frozen=True)
class Printed:
    text: str = ""
    value: float = math.nan
    half_unit: float = 0.0  # of its last digit


@dataclass(frozen=True)
class Claim:
    term: str
    estimate: Printed
    se: Printed

    @property
    def is_omitted(self) -> bool:
        """Stata lists a base level with a zero and no standard error."""
        return not (self.se.value > 0 or abs(self.estimate.value) > 0)


def read_claims(source: str | Mapping[str, tuple[float | None, float | None]], design: Design) -> list[Claim]:
    """A plan may point to any file, so nothing of one is quoted until it proves to be a table of these terms."""
    if isinstance(source, str):
        return _read(source, design)
    columns = (_as_printed(column) for column in zip(*source.values(), strict=True))
    return list(map(Claim, source, *columns, strict=True))


def _as_printed(column: Sequence[float | None]) -> list[Printed]:
    """Numbers lose their final zeros. So each has the decimals, or else the digits, of the longest in its column."""
    numbers = [Decimal(repr(each)).normalize() for each in column if each]
    last_decimal = min((int(each.as_tuple().exponent) for each in numbers), default=-16)
    digits = max((len(each.as_tuple().digits) for each in numbers), default=1)

    def printed(value: float) -> Printed:
        last = max(last_decimal, Decimal(repr(value)).adjusted() + 1 - digits) if value else last_decimal
        return Printed(f"{value:.7g}", value, 0.5 * 10.0 ** min(last, 0))

    return [Printed() if each is None else printed(each) for each in column]


def _read(path: str, design: Design) -> list[Claim]:
    names = frozenset(name for spellings in _HEADINGS.values() for name in spellings)
    checked_path(path)
    try:
        table = read_table(path, Wanted(names, optional=names), Reading(types=dict.fromkeys(names, "text")))
    except AuditError:
        raise AuditError(f"{Path(path).name} cannot be read as a table. Head it with term, estimate, se.") from None
    terms, estimates, errors = (_cells(table, key) for key in _HEADINGS)
    if all(column is None for column in columns_of(terms, design)):
        raise AuditError(
            f"The table {table.name} names no coefficient of this specification. Check that it is the right file."
        )
    # Beside any decimal point, a comma groups thousands.
    comma = "" if any("." in cell and cell != "." for cell in (*estimates, *errors)) else "."
    claims = [
        Claim(term, _printed(estimate, comma, table.name), _printed(error, comma, table.name))
        for term, estimate, error in zip(terms, estimates, errors, strict=True)
    ]
    if not any(claim.estimate.text for claim in claims):
        raise AuditError(f"The claimed table {table.name} has no estimate.")
    return claims


def _cells(table: Table, key: str) -> list[str]:
    found = [column for name in _HEADINGS[key] for column in matches(name, table.header)]
    if not found and key == "se":
        return [""] * table.rows
    if not found:
        raise AuditError(f"The claimed table {table.name} has no column '{key}'. Head it with term, estimate, se.")
    column = table.columns[found[0]]
    assert isinstance(column, Labels), "it was declared text"
    return [column.levels[code] if code >= 0 else "" for code in column.codes]


def _printed(cell: str, comma: str, source: str) -> Printed:
    if cell.casefold() in _NO_NUMBER:
        return Printed()
    found = _PRINTED.fullmatch(cell.replace("−", "-").replace(",", comma).replace(" ", ""))
    if not found:
        raise AuditError(f"In the claimed table {source}, '{cell}' is not a number. Correct it, or leave it blank.")
    number = Decimal(found[1])
    return Printed(cell, float(number), float(Decimal("0.5").scaleb(int(number.as_tuple().exponent))))
