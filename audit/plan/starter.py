"""A first plan for a file: a few candidates that run as they are."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats, Ints
from audit.common.errors import AuditError
from audit.formula.completeness import Usable
from audit.formula.encode import encode
from audit.formula.frame import Frame
from audit.formula.response import response_values
from audit.formula.syntax import Name, quote
from audit.formula.terms import Terms
from audit.numerics.algebra import basis_of
from audit.numerics.whole_numbers import has_fractions
from audit.records.plan import Reading
from audit.sampling.sample import Sample
from audit.tables.column_names import GROUP_NAME, ID_NAME, TIME_NAME
from audit.tables.read import read_table
from audit.tables.table import Column, Labels, Numbers, Wanted

_SAMPLED_ROWS = 10_000
_MOST_LEVELS = 30
_MOST_TERMS = 20
_MOST_LEAN_TERMS = 6
_ROWS_PER_COEFFICIENT = 10


@dataclass(frozen=True, eq=False)
class _Profile:
    """A column, and the role that it seems to play."""

    name: str
    column: Column

    @cached_property
    def values(self) -> Floats:
        """Labels stand as their codes."""
        column = self.column
        return np.where(column.missing, np.nan, column.codes) if isinstance(column, Labels) else column.values

    @cached_property
    def counts(self) -> Ints:
        return np.unique(self.values[~self.column.missing], return_counts=True)[1]

    @cached_property
    def counts_up(self) -> bool:
        return isinstance(self.column, Numbers) and len(self.counts) >= 8 and bool((np.diff(self.values) == 1).all())

    def is_date(self) -> bool:
        return isinstance(self.column, Numbers) and self.column.is_date

    def is_time(self) -> bool:
        years = self.counts_up and 1800 <= self.values[0] <= self.values[-1] <= 2100
        return self.is_date() or years or (isinstance(self.column, Numbers) and bool(TIME_NAME.search(self.name)))

    def is_id(self) -> bool:
        if isinstance(self.column, Labels):
            return bool(len(self.counts) > max(8, 0.8 * self.counts.sum()))
        named = bool(ID_NAME.search(self.name)) and self.counts.max(initial=0) == 1
        return not self.is_time() and (named or self.counts_up)

    def is_group(self) -> bool:
        named = GROUP_NAME.search(self.name) or ID_NAME.search(self.name)
        many_labels = isinstance(self.column, Labels) and len(self.counts) > _MOST_LEVELS
        return bool(10 <= len(self.counts) <= self.counts.sum() / 2 and (named or many_labels))

    def may_be_codes(self) -> bool:
        whole = isinstance(self.column, Numbers) and not np.nansum(self.values % 1)
        return whole and 3 <= len(self.counts) <= 7

    def objection(self) -> str | None:
        known = self.counts.sum()
        objections = {
            "as an id": self.is_id() or (len(self.counts) > 2 and ID_NAME.search(self.name)),
            "as a date": self.is_date(),
            "for missing cells": self.column.missing.mean() > 0.2,
            "for hardly varying": known - self.counts.max(initial=0) < min(5, 0.1 * known),
            f"for having over {_MOST_LEVELS} levels": isinstance(self.column, Labels)
            and len(self.counts) > _MOST_LEVELS,
        }
        return next((why for why, applies in objections.items() if applies), None)

    def encoded(self, rows: Ints) -> Floats:
        """Its design columns on these rows, centred, with missing cells at the mean."""
        values = self.values[rows]
        known = ~np.isnan(values)
        block = values[:, None] == np.unique(values[known])[1:] if isinstance(self.column, Labels) else values[:, None]
        return np.where(known[:, None], block - block[known].sum(axis=0) / max(1, int(known.sum())), 0)


class _Selection:
    """Forward selection by least squares, which is near enough for a first plan of any family."""

    def __init__(self, profiles: list[_Profile], y: Floats, rows: Ints, room: int) -> None:
        self.rows = rows
        self.room = room
        self.chosen: list[_Profile] = []
        self.gains: list[float] = []  # the fall in BIC with each
        self.left_out: dict[str, str] = {}
        self.residuals = y[rows] - y[rows].mean()
        self.unexplained = {profile: profile.encoded(rows) for profile in profiles}
        while self.unexplained and len(self.chosen) < _MOST_TERMS:
            self._step()
        self.left_out |= {profile.name: "as adding least" for profile in self.unexplained}

    def _step(self) -> None:
        gains = {profile: self._gain(block) for profile, block in self.unexplained.items()}
        for profile in sorted(gains, key=lambda profile: -gains[profile]):
            block = self.unexplained.pop(profile)
            if why := self._objection(profile):
                self.left_out[profile.name] = why
                continue
            self.chosen.append(profile)
            self.gains.append(gains[profile])
            basis = basis_of(block)
            self.residuals = basis.leftover(self.residuals)
            self.unexplained = {other: basis.leftover(rest) for other, rest in self.unexplained.items()}
            return

    def _gain(self, block: Floats) -> float:
        before, after = (
            np.square(rest).sum() + 1e-300 for rest in (self.residuals, basis_of(block).leftover(self.residuals))
        )
        return float(len(block) * (np.log(before) - np.log(after)) - block.shape[1] * np.log(len(block)))

    def _objection(self, profile: _Profile) -> str | None:
        together = [*self.chosen, profile]
        complete = self.rows[~np.any([np.isnan(each.values[self.rows]) for each in together], axis=0)]
        if len(complete) < 0.75 * len(self.rows):
            return "for missing cells"
        blocks = [each.encoded(complete) for each in together]
        design = np.hstack([np.ones((len(complete), 1)), *blocks])
        if self.chosen and design.shape[1] - 1 > self.room:
            return "for want of rows"
        if not all(block.size for block in blocks) or basis_of(design).aliased.any():
            return "for repeating other columns, in whole or in part"
        return None

    @property
    def lean_size(self) -> int:
        return 1 + int(np.cumsum(self.gains[:_MOST_LEAN_TERMS]).argmax())


def starter_plan(source: str, response: str, reading: Reading) -> str:
    table = read_table(source, Wanted(frozenset([response]), everything=True, lenient=True), reading)
    response = table.resolve(response)
    frame = Frame(table, None, ())
    every_row = Usable(np.ones(table.rows, dtype=bool))
    encoding, usable = encode(Terms(Name(response), True, (), (), ()), frame, every_row, two_valued=None)
    y = response_values(encoding, frame)
    binary = encoding.classes is not None

    profiles = [_Profile(name, column) for name, column in table.columns.items() if name != response]
    left_out = {profile.name: why for profile in profiles if (why := profile.objection())}
    if len(profiles) == 1 and profiles[0].counts_up:  # 1, 2, 3... beside the response alone is a dose or a trend
        left_out = {}
    sample = Sample(frame, usable.mask, None, seed=0)
    selection = _select([profile for profile in profiles if profile.name not in left_out], y, sample, binary)
    omissions = list(_omissions(left_out | selection.left_out))
    if not selection.chosen:
        raise AuditError(" ".join([f"No column of {table.name} can serve as a predictor.", *omissions]))

    notes = [
        f"A starter plan for {table.name}. Its candidates were picked on this data, so their p-values flatter "
        "them: replace them with the specifications that you mean to compare.",
        *map(str, table.inferred),
        *omissions,
    ]
    if coded := [profile.name for profile in selection.chosen if profile.may_be_codes()]:
        notes.append(
            f"Taken as quantities: {prose.listing(coded, 12)}. If one holds codes, write C({quote(coded[0])})."
        )
    lines = [
        *(f"# {line}" for note in notes for line in textwrap.wrap(re.sub(r"[\x00-\x1f\x7f]", " ", note), 110)),
        "",
        f"title = {_toml(f'Regression audit of {response}')}",
        '# owner = "Your team"',
        'purpose = "prediction"  # or "inference", when coefficients are the point',
        f"# focal = {_toml([selection.chosen[0].name])}  # the terms that conclusions rest on",
        "# unavailable = []  # columns that are not known when the model is used",
        *(f"{key} = {_toml(value)}" for key, value in reading.model_dump(exclude_defaults=True).items()),
        *_suggestions(profiles, None if binary else y[usable.mask]),
    ]
    for formula, name in _candidates(response, selection, not binary and _is_skewed(y[usable.mask])).items():
        lines += ["", "[[spec]]", f'name = "{name}"', f"formula = {_toml(formula)}"]
    return "\n".join([*lines, ""])


def _select(profiles: list[_Profile], y: Floats, sample: Sample, binary: bool) -> _Selection:
    rows = np.flatnonzero(sample.mask)
    informative = min(y[rows].sum(), len(rows) - y[rows].sum()) if binary else len(rows)
    sampled = rows[sample.shuffled[:_SAMPLED_ROWS]]
    return _Selection(profiles, y, sampled, int(informative) // _ROWS_PER_COEFFICIENT)


def _is_skewed(y: Floats) -> bool:
    return bool(y.min() > 0 and np.mean((y - y.mean()) ** 3) > y.std() ** 3)


def _candidates(response: str, selection: _Selection, with_log: bool) -> dict[str, str]:
    """Names by formula, so that no formula stands twice."""

    def predictors(count: int) -> str:
        return " + ".join(quote(profile.name) for profile in selection.chosen[:count])

    sizes = {"single": 1, "lean": selection.lean_size, "full": len(selection.chosen)}
    candidates = {f"{quote(response)} ~ {predictors(size)}": name for name, size in sizes.items()}
    return candidates | ({f"log({quote(response)}) ~ {predictors(sizes['full'])}": "logged"} if with_log else {})


def _omissions(left_out: Mapping[str, str]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for name, why in left_out.items():
        by_reason[why].append(name)
    return (f"Left out {why}: {prose.listing(names, 12)}." for why, names in by_reason.items())


def _suggestions(profiles: list[_Profile], quantities: Floats | None) -> Iterator[str]:
    if quantities is not None and quantities.min() == 0 and not has_fractions(quantities):
        yield '# family = "poisson"  # if the response counts events'
    for key, plays_role, purpose in (
        ("id", _Profile.is_id, "names rows in the report"),
        ("time", _Profile.is_time, "if rows follow each other in time"),
        ("cluster", _Profile.is_group, "if rows that share it may depend on each other"),
    ):
        if found := next(filter(plays_role, profiles), None):
            yield f"# {key} = {_toml(found.name)}  # {purpose}"


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
