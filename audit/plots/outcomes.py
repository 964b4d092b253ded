"""Pictures of predictions against their outcomes."""

from collections.abc import Mapping, Sequence

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats
from audit.plots import marks
from audit.records.figures import Figure, Panel
from audit.records.outcomes import Tally
from audit.scoring.outcomes import deciles_of, tallies
from audit.scoring.predictions import Predictions


def outcome_figures(predictions: Predictions, deciles: Sequence[Tally], sample: str) -> list[Figure]:
    """`sample` ends each title, as in "held out"."""
    family = predictions.family
    if family.least_squares:
        return [_lift(deciles, sample, "Mean")] if len(deciles) > 1 else []
    if not np.isfinite(predictions.auc):
        return []
    if family.events:
        return [_roc(predictions, sample), _calibration(deciles, sample, grouped=family.grouped)]
    return [
        _lorenz(predictions, sample),
        _lift(deciles, sample, "Mean" if predictions.sample_exposure is None else "Rate"),
    ]


def _curve(predictions: Predictions, x_label: str, y_label: str) -> Panel:
    across, up = predictions.concordance.curve
    shown = np.unique(np.searchsorted(across + up, np.linspace(0, 2, 200)).clip(max=len(up) - 1))
    layers = [marks.line([0, 1], [0, 1], "reference", "Chance"), marks.line(across[shown], up[shown], label="Model")]
    return Panel(x_label=x_label, y_label=y_label, layers=layers)


def _roc(predictions: Predictions, sample: str) -> Figure:
    return Figure(
        name="roc",
        title=f"ROC curve, {sample}",
        look_for="The further above the diagonal, the better events are ranked.",
        shows=f"The area under it is {predictions.auc:.3f}.",
        panels=[_curve(predictions, "False positive rate", "True positive rate")],
    )


def _lorenz(predictions: Predictions, sample: str) -> Figure:
    return Figure(
        name="lorenz",
        title=f"Lorenz curve, {sample}",
        look_for="The further above the diagonal, the more of the outcome falls where it was predicted.",
        shows=f"The Gini coefficient is {2 * predictions.auc - 1:.3f}.",
        panels=[_curve(predictions, "Share of exposure, highest prediction first", "Share of the outcome")],
    )


def _rates(deciles: Sequence[Tally]) -> tuple[Floats, Floats]:
    """Actual and expected."""
    actual, expected, exposure = np.array(
        [(each.actual, each.expected, each.exposure) for each in deciles], dtype=float
    ).T
    return actual / exposure, expected / exposure


def _calibration(deciles: Sequence[Tally], sample: str, *, grouped: bool) -> Figure:
    observed, expected = _rates(deciles)
    reach = 2 * np.sqrt(expected * (1 - expected) / [each.exposure if grouped else each.n for each in deciles])
    layers = [
        marks.band(expected, (expected - reach).clip(0), (expected + reach).clip(max=1), "2 SE"),
        marks.line(expected[[0, -1]], expected[[0, -1]], "reference", "As predicted"),
        marks.points(expected, observed),
    ]
    return Figure(
        name="calibration",
        title=f"Calibration, {sample}",
        look_for="Observed event rates should follow the diagonal.",
        shows=f"The widest gap is {prose.number(100 * float(np.abs(observed - expected).max()), 2)} percentage points.",
        panels=[Panel(x_label="Mean predicted probability", y_label="Observed rate", layers=layers)],
    )


def _lift(deciles: Sequence[Tally], sample: str, y_label: str) -> Figure:
    actual, expected = _rates(deciles)
    places = np.arange(1, len(deciles) + 1)
    layers = [marks.line(places, expected, label="Predicted"), marks.points(places, actual, label="Actual")]
    return Figure(
        name="lift",
        title=f"Lift, {sample}",
        look_for="Outcomes should rise with the predictions, and stay close to them.",
        shows=f"They run from {prose.number(actual[0])} in the lowest bin to {prose.number(actual[-1])} in the "
        "highest.",
        panels=[Panel(x_label="Bin of equal exposure, by rising prediction", y_label=y_label, layers=layers)],
    )


def double_lift(both: Mapping[str, Predictions]) -> list[Figure]:
    """Of two candidates, on the same rows."""
    (name, first), (other, second) = both.items()
    if not first.n or np.isnan(first.predicted + second.predicted).any():
        return []
    bins = deciles_of(first, (first.predicted / second.predicted).astype(np.float32).astype(float))
    (actual, own), (_, rival) = (_rates(list(tallies(each, bins).values())) for each in (first, second))
    if len(actual) < 2:
        return []
    places = np.arange(1, len(actual) + 1)
    layers = [
        marks.line(places, own, label=name),
        marks.line(places, rival, label=other),
        marks.points(places, actual, label="Actual"),
    ]
    closer = int((np.abs(own - actual) < np.abs(rival - actual)).sum())
    figure = Figure(
        name="double-lift",
        title="Double lift",
        look_for="At the ends the two candidates disagree most. The better one follows the outcomes there.",
        shows=f"{name} is the closer in {closer} of {len(actual)} bins.",
        panels=[Panel(x_label=f"Bin of equal exposure, by {name} over {other}", y_label="Mean", layers=layers)],
    )
    return [figure]
