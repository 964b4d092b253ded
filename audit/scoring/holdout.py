"""A test file under a model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats
from audit.sampling.data import Data
from audit.scoring.dynamic import DynamicForecast, continued, dynamic_forecast
from audit.scoring.new_rows import Scored

MOST_REPEATED = 0.1


@dataclass(frozen=True, eq=False)
class Holdout:
    data: Data
    history: int  # its first rows are the last of the training file, for lags to read
    repeated: int  # of its rows, those that are also training rows, beyond chance

    @property
    def rows(self) -> int:
        return int(self.data.in_scope.sum())

    @property
    def is_fresh(self) -> bool:
        return self.repeated < MOST_REPEATED * self.rows


@dataclass(frozen=True, eq=False)
class Tested:
    file: Holdout
    scored: Scored

    @cached_property
    def dynamic(self) -> DynamicForecast | None:
        return dynamic_forecast(self.scored)

    @cached_property
    def continued(self) -> tuple[Scored, Floats]:
        """With forecasts in place of the lagged outcomes that are unknown; and how much that widens each variance."""
        return continued(self.scored) or (self.scored, np.ones(self.scored.data.table.rows))
