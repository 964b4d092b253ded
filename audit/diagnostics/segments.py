"""Parts of the data, each a condition that `--where` accepts: levels, bands of a number, and corners of two."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats, Ints, Mask
from audit.formula import syntax
from audit.formula.syntax import Constant, quote
from audit.numerics.order_statistics import cuts_below
from audit.scoring.breakdown import BLANK
from audit.tables.table import Labels

_QUANTILES = (0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95)
_PAIRED_COLUMNS = 5
_CUT_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class Partition:
    """Rows in cells, and segments that are unions of cells."""

    cells: Ints  # of each row
    members: Mask | None  # (segments, cells); None where each cell is a segment
    condition: Callable[[int], str]  # of a segment
    column: str = ""  # if the segments are its levels
    is_corner: bool = False

    def sums(self, values: Floats) -> Floats:
        if self.members is None:
            return np.bincount(self.cells, values).astype(float)
        return np.asarray(self.members @ np.bincount(self.cells, values, self.members.shape[1]))

    def rows_of(self, segment: int) -> Mask:
        return np.asarray(self.cells == segment if self.members is None else self.members[segment][self.cells])


def by_level(name: str, labels: Labels, *, is_text: bool) -> Partition:
    def condition(segment: int) -> str:
        if not segment:
            return f"is.na({quote(name)})"
        level = labels.levels[segment - 1]
        spelled = syntax.text(Constant(level)) if is_text else level
        return f"{quote(name)} == {spelled}"

    return Partition(labels.codes + 1, None, condition, name)


def by_breakdown(name: str, labels: Labels, *, is_text: bool) -> Partition:
    """Of `scoring.breakdown`, whose levels may be bands, such as "over 1 to 2"."""

    def condition(segment: int) -> str:
        level = labels.levels[segment]
        if level == BLANK:
            return f"is.na({quote(name)})"
        if is_text:
            return f"{quote(name)} == {syntax.text(Constant(level))}"
        bounds = re.fullmatch(r"(?:over (.+?))? ?(?:(?:up )?to (.+))?", level)
        pairs = zip((">", "<="), bounds.groups(), strict=True) if bounds else [("==", level)]
        return " & ".join(f"{quote(name)} {sign} {_operand(end)}" for sign, end in pairs if end)

    return Partition(labels.codes, None, condition, name)


def _operand(value: str) -> str:
    """A date needs quotes."""
    return f'"{value}"' if re.match(r"\d{4}-", value) else value


@dataclass(frozen=True, eq=False)
class _Banded:
    name: str
    cuts: Floats
    bands: Ints  # band k lies in (cuts[k - 1], cuts[k]]; blanks come last

    @classmethod
    def of(cls, name: str, values: Floats) -> _Banded:
        """The rows are in seeded order, and the first of them place the cuts at round numbers."""
        early = np.sort(values[:_CUT_ROWS][~np.isnan(values[:_CUT_ROWS])])
        exact = np.unique(early[(np.array(_QUANTILES) * len(early)).astype(int)]) if len(early) else early
        scale = float(np.diff(exact).min()) if len(exact) > 1 else 0.0
        cuts = np.unique([prose.rounded(float(cut), scale) for cut in exact])
        return cls(name, cuts, np.where(np.isnan(values), len(cuts) + 1, cuts_below(cuts, values)))

    @property
    def size(self) -> int:
        return len(self.cuts) + 2

    def members(self, spans: Sequence[tuple[int, int]]) -> Mask:
        """(spans, bands)."""
        lows, highs = np.transpose(spans)[..., None]
        return np.asarray((np.arange(self.size) >= lows) & (np.arange(self.size) <= highs))

    def condition(self, low: int, high: int) -> str:
        name = quote(self.name)
        above = [f"{name} > {self.cuts[low - 1]:.12g}"] if low else []
        return " & ".join(above + ([f"{name} <= {self.cuts[high]:.12g}"] if high < len(self.cuts) else []))

    @property
    def tails(self) -> list[tuple[int, int]]:
        last = len(self.cuts)
        return [span for cut in range(last) for span in ((0, cut), (cut + 1, last))]


def by_bounds(columns: Mapping[str, Floats], predicted: Floats) -> Iterator[Partition]:
    """Every band of each column; then corners of those that the predictions follow most closely."""
    banded = [_Banded.of(name, values) for name, values in columns.items()]
    yield from (_bands(each) for each in banded if len(each.cuts))

    def followed(each: _Banded) -> float:
        sizes = np.bincount(each.bands).clip(1)
        return float((np.square(np.bincount(each.bands, predicted - predicted.mean())) / sizes).sum())

    strongest = sorted((each for each in banded if len(each.cuts)), key=followed, reverse=True)[:_PAIRED_COLUMNS]
    yield from (_corners(*pair) for pair in combinations(strongest, 2))


def _bands(column: _Banded) -> Partition:
    spans = [(low, high) for high in range(len(column.cuts) + 1) for low in range(high + 1)]
    spans.remove((0, len(column.cuts)))
    return Partition(column.bands, column.members(spans), lambda segment: column.condition(*spans[segment]))


def _corners(first: _Banded, second: _Banded) -> Partition:
    def condition(segment: int) -> str:
        across, up = divmod(segment, len(second.tails))
        return f"{first.condition(*first.tails[across])} & {second.condition(*second.tails[up])}"

    members = np.kron(first.members(first.tails), second.members(second.tails))
    return Partition(first.bands * second.size + second.bands, members, condition, is_corner=True)
