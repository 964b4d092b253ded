"""The loss that a night is held to."""

import math

from audit.models.families import stored_family
from audit.models.loss import RMSE, Loss
from audit.records.monitoring import Baseline, FrozenModel


def signed_loss(frozen: FrozenModel) -> Loss:
    """A baseline is held to the loss that it was signed with."""
    return RMSE if frozen.loss == RMSE.name else stored_family(frozen).loss


def baseline_loss(baseline: Baseline) -> float:
    """Held out. That of an exact fit is rounding noise, and is raised above it."""
    frozen = baseline.model
    if frozen.mean_loss is None:
        return math.nan
    loss = signed_loss(frozen).reported(frozen.mean_loss)
    return max(loss, 1e-9 * (frozen.naive_loss or 1.0))
