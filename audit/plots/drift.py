"""How one column's distribution has moved."""

from audit.common import prose
from audit.drift.shifts import Drift
from audit.records.figures import Figure, Layer, Panel

_MOST_BINS = 14


def drift_figure(drift: Drift) -> Figure:
    bins = drift.bins[:_MOST_BINS]
    shares = {"Audited": [each.baseline_share for each in bins], "Now": [each.share for each in bins]}
    layers = [
        Layer(kind="intervals", role="fit", label=label, x=values, y=list(range(len(bins))))
        for label, values in shares.items()
    ]
    return Figure(
        name="drift",
        title=f"The distribution of {drift.name}",
        look_for="Without drift, the two shares in each bin are alike.",
        shows=f"Its PSI is {prose.number(drift.shift.psi, 2)}.",
        panels=[Panel(x_label="Share of rows", categories=[each.label for each in bins], layers=layers)],
    )
