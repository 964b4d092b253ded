"""A table under a plan."""

from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import numpy as np

from audit.common.arrays import Floats, Mask
from audit.formula.completeness import Usable
from audit.formula.frame import Frame
from audit.sampling.sample import Sample
from audit.tables.table import Table


@dataclass(frozen=True, eq=False)
class Data:
    """The rows in scope, and those of them that have a weight, a cluster and a time."""

    frame: Frame
    in_scope: Mask
    scope_columns: tuple[str, ...]
    usable: Usable
    weights: Floats | None
    id_column: str | None
    seed: int
    trials: Floats | None
    _in_use: WeakValueDictionary[bytes, Sample] = field(default_factory=WeakValueDictionary, init=False, repr=False)

    @property
    def table(self) -> Table:
        return self.frame.table

    def sample(self, rows: Mask) -> Sample:
        """The same rows give the same sample for as long as someone holds it, so they are put in order once."""
        sample = Sample(self.frame, rows, self.weights, self.seed, self.id_column, self.trials)
        return self._in_use.setdefault(np.packbits(rows).tobytes(), sample)
