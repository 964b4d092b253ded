"""All that monitoring adds up over rows: from one batch of them, and merged over many."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from audit.common.arrays import Floats
from audit.drift.columns import pooled, summarise_columns
from audit.drift.comparison import PREDICTIONS, NewAndOld
from audit.formula.completeness import Reason
from audit.monitoring.unusual_values import NewLabels
from audit.monitoring.window import RefreshedRows, Sums
from audit.records.report import ColumnSummary

type Binning = tuple[str, bool]  # a column, and whether it is counted by level


@dataclass(frozen=True, eq=False)
class Totals:
    rows: int
    sums: Sums
    columns: dict[str, ColumnSummary]
    counts: dict[Binning, tuple[Floats, Floats]]  # at sign-off, and now
    new_labels: NewLabels
    far_values: Counter[str]
    unpredicted: Counter[Reason]
    unscored: Counter[Reason]  # those too

    @classmethod
    def of(cls, window: RefreshedRows) -> Totals:
        arrival = window.arrival
        compared = window.new_and_old
        # The signed rows are recognised by every signed column, even one that only a rival reads.
        others = {c.name: c.role for c in window.baseline.columns if c.name in arrival.sound - window.columns.keys()}
        columns = [*compared.summaries.values(), *summarise_columns(arrival.data.table, window.rows, others)]
        predictable = window.scored.predictable if arrival.predictable else window.used
        has_response = arrival.predictable and arrival.has_response and not arrival.faults
        return cls(
            rows=window.n,
            sums=window.sums,
            columns={each.name: each for each in columns},
            counts={(name, by_level): compared.counts(name, by_level=by_level) for name, by_level in _binned(compared)},
            new_labels=window.new_labels,
            far_values=window.far_values,
            unpredicted=Counter(predictable.dropped),
            unscored=Counter((window.scored.model.usable if has_response else predictable).dropped),
        )


def _binned(compared: NewAndOld) -> list[Binning]:
    binned = [(each.name, True) for each in compared.inputs if each.levels]
    binned += [(each.name, False) for each in compared.inputs if each.cuts and compared.summaries[each.name].cuts]
    has_predictions = compared.predicted is not None and compared.reference.predictions is not None
    return [*binned, *([(PREDICTIONS, False)] if has_predictions else [])]


def merged(parts: Sequence[Totals]) -> Totals:
    counts: dict[Binning, tuple[Floats, Floats]] = {}
    for part in parts:
        for binning, (old, new) in part.counts.items():
            counts[binning] = old, new + (counts[binning][1] if binning in counts else 0)
    shared = [name for name in parts[0].columns if all(name in part.columns for part in parts)]
    rows = [part.rows for part in parts]
    labels = [part.new_labels for part in parts]
    return Totals(
        rows=sum(rows),
        sums=Sums._make(map(sum, zip(*(part.sums for part in parts), strict=True))),
        columns={name: pooled([part.columns[name] for part in parts], rows) for name in shared},
        counts=counts,
        new_labels=NewLabels(
            added(each.by_label for each in labels),
            sum(each.rows for each in labels),
            any(each.has_factors for each in labels),
        ),
        far_values=added(part.far_values for part in parts),
        unpredicted=added(part.unpredicted for part in parts),
        unscored=added(part.unscored for part in parts),
    )


def added(counts: Iterable[Mapping[Any, int]]) -> Counter[Any]:
    total = Counter[Any]()
    for each in counts:
        total.update(each)
    return total
