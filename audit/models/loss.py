"""What a prediction's error is measured by."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from audit.common.arrays import Floats


@dataclass(frozen=True)
class Loss:
    name: str
    of_rows: Callable[[Floats, Floats], Floats] = field(compare=False)  # given outcomes and predictions
    rooted: bool = False  # it is reported as the root of its mean

    def reported(self, mean: float) -> float:
        """From a mean over rows, or a ratio of two such means."""
        return math.sqrt(max(mean, 0)) if self.rooted else mean

    @property
    def exponent(self) -> float:
        """A relative change of the mean, times this, is that of the reported loss."""
        return 0.5 if self.rooted else 1.0


RMSE = Loss("RMSE", lambda y, predicted: (y - predicted) ** 2, rooted=True)
LOG_LOSS = Loss("log loss", lambda y, predicted: -np.log(np.abs(1 - y - predicted)))
