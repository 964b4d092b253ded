"""A first plan for a file: a few candidates that run as they are."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit import prose
from audit.arrays import Floats, Ints, Mask
from audit.errors import AuditError
from audit.fitting.algebra import basis_of
from audit.formula.completeness import Usable
from audit.formula.encode import encode
from audit.formula.frame import Frame
from audit.formula.response import response_values
from audit.formula.syntax import Name, quote
from audit.formula.terms import Terms
from audit.records.plan import Reading
from audit.tables.read import read_table
from audit.tables.table import Column, Labels, Numbers, Wanted

_ROWS = 20_000
_MOST_LEVELS = 30
_MOST_COLUMNS = 200
_ID_NAME = re.compile(r"(?i:(^|[\s_.])(id|uuid|key|index|rownum|order)$)|[a-z](ID|Id)$|^PID$")
_TIME_NAME = re.compile(r"(?i)(^|[\s_.])(date|time|timestamp|year|period|week|quarter)$")
_GROUP_NAME = re.compile(
    r"(?i)firm|company|school|branch|store|site|region|state|country|customer|patient|subject|group"
)


@dataclass(frozen=True, eq=False)
class _Predictor:
    name: str
    columns: Floats  # (rows, k), centred, with missing cells at the mean
    strength: float


def starter_plan(source: str, response: str, reading: Reading) -> str:
    table = read_table(source, Wanted(frozenset([response]), everything=True, lenient=True), reading)
    response, frame = table.resolve(response), Frame(table, None, None)
    everything = Usable(np.ones(table.rows, dtype=bool))
    encoding, usable = encode(Terms(Name(response), True, (), (), ()), frame, everything, two_valued=None)
    rows = np.flatnonzero(usable.mask)[:: max(1, table.rows // _ROWS)]
    y = response_values(encoding, frame)

    others = {name: column for name, column in table.columns.items() if name != response}
    left_out = {name: why for name, column in others.items() if (why := _objection(name, column, usable.mask))}
    kept = {name: _taken(column, rows) for name, column in others.items() if name not in left_out}
    room = min(y[rows].sum(), len(rows) - y[rows].sum()) if encoding.classes else len(rows)
    chosen = _choose(kept, y[rows] - y[rows].mean(), max(1, min(int(room) // 10, _MOST_COLUMNS)), left_out)
    if not chosen:
        reasons = prose.listing(f"{name} {why}" for name, why in left_out.items())
        raise AuditError(f"No column of {table.name} can serve as a predictor{f': {reasons}' if reasons else ''}.")

    def formula(count: int, left: str = quote(response)) -> str:
        return f"{left} ~ {' + '.join(quote(name) for name in kept if name in chosen[:count])}"

    candidates = {formula(1): "single", formula(max(2, min(5, len(chosen) // 2))): "lean", formula(len(chosen)): "full"}
    known = y[usable.mask]
    if not encoding.classes and known.min() > 0 and np.mean((known - known.mean()) ** 3) > known.std() ** 3:
        candidates[formula(len(chosen), f"log({quote(response)})")] = "logged"
    notes = [*table.inferred, *(f"Left out: {name} {why}." for name, why in left_out.items())]
    lines = [
        f"# A starter plan for {_comment(table.name)}. The smaller candidates were picked on this data,",
        "# so their p-values flatter them: replace them with the specifications that you mean to compare.",
        *(f"# {_comment(note)}" for note in notes),
        "",
        f"title = {_toml(f'Regression audit of {response}')}",
        '# owner = "Your team"',
        'purpose = "prediction"  # or "inference", when coefficients are the point',
        f"# focal = {_toml(chosen[:1])}  # the terms that conclusions rest on",
        "# unavailable = []  # columns that are not known when the model is used",
        *(f"{key} = {_toml(value)}" for key, value in reading.model_dump(exclude_defaults=True).items()),
        *_suggestions(others, left_out),
    ]
    for text, name in candidates.items():
        lines += ["", "[[spec]]", f'name = "{name}"', f"formula = {_toml(text)}"]
    return "\n".join([*lines, ""])


def _comment(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", " ", text)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _taken(column: Column, rows: Ints | Mask) -> Column:
    if isinstance(column, Labels):
        return Labels(column.codes[rows], column.levels)
    return Numbers(column.values[rows], column.is_date)


def _counts(column: Column) -> Floats:
    values = column.codes if isinstance(column, Labels) else column.values
    return np.unique(values[~column.missing], return_counts=True)[1].astype(float)


def _is_id(name: str, column: Column) -> bool:
    counts = _counts(column)
    if isinstance(column, Labels):
        return len(counts) > max(8, 0.8 * counts.sum())
    if column.is_date or len(counts) < max(8, counts.sum()) or _TIME_NAME.search(name):
        return False
    return bool(_ID_NAME.search(name)) or bool((np.diff(column.values) == 1).all())


def _objection(name: str, column: Column, rows: Mask) -> str | None:
    used = _taken(column, rows)
    counts = _counts(used)
    objections = {
        "looks like an id": _is_id(name, column) or (len(counts) > 2 and bool(_ID_NAME.search(name))),
        "is a date": isinstance(column, Numbers) and column.is_date,
        "is missing in over 20% of rows": used.missing.mean() > 0.2,
        "hardly varies": counts.sum() - counts.max(initial=0) < min(5, 0.1 * counts.sum()),
        f"has {len(counts):,} levels": isinstance(column, Labels) and len(counts) > _MOST_LEVELS,
    }
    return next((why for why, applies in objections.items() if applies), None)


def _choose(columns: dict[str, Column], y: Floats, room: int, left_out: dict[str, str]) -> list[str]:
    """Strongest first, passing over what would be aliased, would lose too many rows or would not fit."""
    chosen: list[str] = []
    span, complete = np.zeros((len(y), 0)), np.ones(len(y), dtype=bool)
    for predictor in sorted(_predictors(columns, y), key=lambda predictor: -predictor.strength):
        name, width = predictor.name, predictor.columns.shape[1]
        rest = predictor.columns - span @ (span.T @ predictor.columns)
        if chosen and span.shape[1] + width > room:
            left_out[name] = "is among the weakest, and there are too few rows for all"
        elif np.linalg.svd(rest, compute_uv=False).min() < 1e-6:
            left_out[name] = "repeats other columns"
        elif (complete & ~columns[name].missing).mean() < 0.75:
            left_out[name] = "would lose too many more rows"
        else:
            chosen.append(name)
            span, complete = np.hstack([span, np.linalg.qr(rest).Q]), complete & ~columns[name].missing
    # Columns that differ only where some are missing are aliased on the complete rows.
    while chosen and (clash := _aliased_when_complete(chosen, columns, complete)):
        chosen.remove(clash)
        left_out[clash] = "repeats other columns, or is constant, on the complete rows"
    return chosen


def _encoded(column: Column) -> Floats:
    if isinstance(column, Labels):
        values = np.asarray(column.codes[:, None] == np.unique(column.codes[~column.missing])[1:], dtype=float)
    else:
        values = np.where(column.missing, 0, column.values)[:, None]
    centred = np.where(column.missing[:, None], 0, values - values[~column.missing].mean(axis=0))
    return np.asarray(centred / np.linalg.norm(centred, axis=0).clip(1e-300))


def _predictors(columns: dict[str, Column], y: Floats) -> Iterator[_Predictor]:
    for name, column in columns.items():
        if (encoded := _encoded(column)).any():
            explained = np.square(basis_of(encoded).q.T @ y).sum() / (y @ y)
            yield _Predictor(name, encoded, float(explained - encoded.shape[1] / len(y)))


def _aliased_when_complete(chosen: list[str], columns: dict[str, Column], complete: Mask) -> str | None:
    blocks = {name: _encoded(_taken(columns[name], complete)) for name in chosen}
    owners = [name for name, block in blocks.items() for _ in range(block.shape[1])]
    constant = [name for name in chosen if name not in owners]
    if constant:
        return constant[0]
    aliased = basis_of(np.hstack(list(blocks.values()))).aliased
    return owners[aliased.argmax()] if aliased.any() else None


def _suggestions(columns: dict[str, Column], left_out: dict[str, str]) -> Iterator[str]:
    def is_time(name: str, column: Column) -> bool:
        return isinstance(column, Numbers) and (column.is_date or bool(_TIME_NAME.search(name)))

    def is_group(name: str, column: Column) -> bool:
        counts = _counts(column)
        named = bool(_GROUP_NAME.search(name) or _ID_NAME.search(name))
        return 10 <= len(counts) <= counts.sum() / 2 and (named or (isinstance(column, Labels) and name in left_out))

    for key, test, purpose in (
        ("id", _is_id, "names rows in the report"),
        ("time", is_time, "if rows follow each other in time"),
        ("cluster", is_group, "if rows that share it may depend on each other"),
    ):
        for name in [name for name, column in columns.items() if test(name, column)][:2]:
            yield f"# {key} = {_toml(name)}  # {purpose}"
