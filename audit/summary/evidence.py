"""The bins of each woe() term, with its information value."""

import numpy as np

from audit.checks.framework.subject import Subject
from audit.formula import syntax, woe
from audit.formula.functions import arguments
from audit.records.specification import EvidenceBin, WeightOfEvidence


def weights_of_evidence_tables(subject: Subject) -> list[WeightOfEvidence]:
    """On the rows that they were learned from: those in scope with an outcome."""
    data = subject.data
    y = subject.model.y
    tables = []
    for call in woe.calls_in(subject.model.encoding):
        inner = arguments(call)["x"]
        column = data.frame.value(inner)
        rows = data.usable.mask & np.isfinite(y)
        totals = woe.class_totals(call, column, woe.Evidence(rows, y, data.weights))
        values = woe.weights_of_evidence(*totals)
        others, events = woe.class_totals(call, column, woe.Evidence(rows, y, None))
        bins = [
            EvidenceBin(label=label, n=int(others[at] + events[at]), events=int(events[at]), woe=values[at])
            for at, label in enumerate(woe.bin_labels(call))
        ]
        information = float(np.subtract(*woe.shares(*totals)) @ values)
        tables.append(WeightOfEvidence(term=f"woe({syntax.text(inner)})", information_value=information, bins=bins))
    return tables
