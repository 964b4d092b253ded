"""How many independent rows some dependent rows are worth."""

from collections.abc import Iterable, Mapping

import numpy as np

from audit.common.arrays import Floats, Ints
from audit.numerics.distributions import f_tail
from audit.records.reference import ByGrouping
from audit.sampling.sample import Sample

INDEPENDENT = ByGrouping()
# Below this, an intraclass correlation is not told from noise, and large groups would multiply the noise.
_P_ALIKE = 0.05

Groupings = Mapping[str, Ints]


def groupings(sample: Sample, stretch: float | None) -> Groupings:
    """Each row's group, under the names of ByGrouping. The sample's rows all have a cluster and a time."""
    found = {} if sample.clusters is None else {"cluster": sample.clusters}
    if sample.frame.time is not None and sample.periods is not None and stretch:
        times = sample.take(sample.frame.time.values)
        found["period"] = sample.periods
        found["stretch"] = np.minimum((times - times.min()) / stretch, sample.n).astype(np.intp)
    return found


def companions(groups: Groupings) -> ByGrouping:
    sizes = {name: np.bincount(codes).astype(float) for name, codes in groups.items()}
    return ByGrouping(**{name: float(size @ size / size.sum() - 1) for name, size in sizes.items()})


def inflation(others: ByGrouping, *correlations: ByGrouping) -> float:
    """Kish's design effect for one intraclass correlation; Moulton's for those of a predictor and of the residuals."""
    shared = {name: size * float(np.prod([getattr(each, name) for each in correlations])) for name, size in others}
    return float(1 + shared["cluster"] + max(shared["period"], shared["stretch"]))


def strongest(correlations: Iterable[ByGrouping]) -> ByGrouping:
    listed = [INDEPENDENT, *correlations]
    return ByGrouping(**{name: max(getattr(each, name) for each in listed) for name in ByGrouping.model_fields})


def intraclass_of_numbers(values: Floats, groups: Groupings) -> ByGrouping:
    known = np.isfinite(values)
    if known.sum() < 3:
        return INDEPENDENT
    centred = values[known] - values[known].mean()

    def within(codes: Ints) -> float:
        sizes = np.bincount(codes)
        sums = np.bincount(codes, centred)
        return _intraclass(float(sums**2 @ (1 / np.maximum(sizes, 1))), float(centred @ centred), sizes, 1)

    return ByGrouping(**{name: within(codes[known]) for name, codes in groups.items()})


def intraclass_of_labels(labels: Ints, groups: Groupings) -> ByGrouping:
    """The analysis of variance of every level's indicator, pooled. A negative label is missing."""
    known = labels >= 0
    totals = np.bincount(labels[known]).astype(float)
    if known.sum() < 3:
        return INDEPENDENT
    chance = float(totals @ totals / totals.sum())

    def within(codes: Ints) -> float:
        sizes = np.bincount(codes)
        cells, counts = np.unique(codes.astype(np.int64) * len(totals) + labels[known], return_counts=True)
        between = float(np.sum(counts**2 / sizes[cells // len(totals)])) - chance
        return _intraclass(between, totals.sum() - chance, sizes, int(np.count_nonzero(totals)) - 1)

    return ByGrouping(**{name: within(codes[known]) for name, codes in groups.items()})


def _intraclass(between: float, total: float, sizes: Ints, dimensions: int) -> float:
    """From one-way sums of squares."""
    n = float(sizes.sum())
    groups = int(np.count_nonzero(sizes))
    if not 1 < groups < n or total <= 0 or not dimensions:
        return 0.0
    ratio = between / (groups - 1) / (max(total - between, 1e-12 * total) / (n - groups))
    if f_tail(ratio, (groups - 1) * dimensions, (n - groups) * dimensions) > _P_ALIKE:
        return 0.0
    typical = (n - float(np.square(sizes, dtype=float).sum()) / n) / (groups - 1)
    return (ratio - 1) / (ratio - 1 + typical)
