"""What a report puts first, and what it leaves to report.json."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

from audit.records.figures import Figure, Layer, Panel
from audit.records.findings import Finding
from audit.records.monitoring import CoefficientChange
from audit.records.report import Audit, Candidate, Compared, Pair, Report
from audit.records.specification import Coefficient

_LARGE_FACTOR = 10


def position(report: Report, finding: Finding) -> int:
    return next(place for place, other in enumerate(report.findings) if other is finding)


def illustrated(finding: Finding, full: bool, tabulated: Container[str]) -> bool:
    """Whether a finding earns more than a line. The `tabulated` checks have their evidence elsewhere."""
    if finding.is_alarm:
        return True
    if full:
        return bool(finding.evidence or finding.figures)
    compares = finding.evidence is not None and len(finding.evidence.rows) > 1 and finding.check not in tabulated
    return finding.status == "info" and bool(finding.action) and (compares or bool(finding.figures))


def leading(audit: Audit, most: int) -> list[Candidate]:
    """In the plan's order: the proposed, the recommended and the runner-up, then those with the least loss."""
    comparison = audit.comparison

    def claim(candidate: Candidate) -> tuple[bool, bool, bool, bool, float]:
        name = candidate.name
        loss = candidate.cv_loss
        return name != audit.proposed, name != audit.recommended, name != comparison.runner_up, loss is None, loss or 0

    chosen = {candidate.name for candidate in sorted(comparison.candidates, key=claim)[:most]}
    return [candidate for candidate in comparison.candidates if candidate.name in chosen]


def leading_pairs(audit: Audit, most: int) -> list[Pair]:
    """Those with the proposed specification first, and nested ones before the others."""
    pairs = audit.comparison.pairs
    return sorted(pairs, key=lambda pair: (audit.proposed not in (pair.small, pair.large), not pair.nested))[:most]


def side_by_side(candidates: list[Candidate]) -> dict[str, list[Compared | None]]:
    """Each coefficient in each candidate. The levels of large factors come last, so they crowd nothing out."""
    rows: dict[str, list[Compared | None]] = {}
    for place, candidate in enumerate(candidates):
        for coefficient in candidate.coefficients:
            rows.setdefault(coefficient.name, [None] * len(candidates))[place] = coefficient
    return {name: rows[name] for name in _large_factors_last(list(rows))}


def main_coefficients[Named: (Coefficient, CoefficientChange)](coefficients: Sequence[Named], most: int) -> list[Named]:
    """In their own order. The levels of large factors are the first to be left out."""
    kept = set(_large_factors_last([coefficient.name for coefficient in coefficients])[:most])
    return [coefficient for coefficient in coefficients if coefficient.name in kept]


def _large_factors_last(names: list[str]) -> list[str]:
    levels = Counter(name.partition("[")[0] for name in names)
    return sorted(names, key=lambda name: levels[name.partition("[")[0]] > _LARGE_FACTOR)


def narrowed(figures: list[Figure], audit: Audit, most: int) -> list[Figure]:
    """Figures with a row for each candidate, cut down to the leading candidates."""
    everyone = [candidate.name for candidate in audit.comparison.candidates]
    names = [candidate.name for candidate in leading(audit, most)]
    if names == everyone:
        return figures
    rows: dict[float | None, int] = {everyone.index(name): row for row, name in enumerate(names)}

    def of_layer(layer: Layer) -> Layer:
        kept = [place for place, y in enumerate(layer.y) if y in rows]
        values = {key: [old[i] for i in kept] for key in ("x", "low", "high") if (old := getattr(layer, key))}
        return layer.model_copy(update={**values, "y": [rows[layer.y[place]] for place in kept]})

    def of_panel(panel: Panel) -> Panel:
        layers = [of_layer(layer) if layer.kind == "intervals" else layer for layer in panel.layers]
        return (
            panel.model_copy(update={"categories": names, "layers": layers}) if panel.categories == everyone else panel
        )

    return [figure.model_copy(update={"panels": list(map(of_panel, figure.panels))}) for figure in figures]


def rows_of(figures: Iterable[Figure]) -> list[list[Figure]]:
    """Figures of one panel stand two to a row; any other has a row to itself."""
    rows: list[list[Figure]] = []
    for figure in figures:
        if rows and [len(other.panels) for other in (*rows[-1], figure)] == [1, 1]:
            rows[-1].append(figure)
        else:
            rows.append([figure])
    return rows


def symptoms(cause: Finding, alarms: Sequence[Finding]) -> list[str]:
    return [] if cause.waived else [finding.check for finding in alarms if finding.follows == cause.check]
