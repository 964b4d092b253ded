"""What absorbed effects do to a fit's terms."""

import numpy as np

from audit.common.arrays import Mask
from audit.fitting.fit import Fit


def absorbed_columns(fit: Fit) -> Mask:
    """The design columns of which the effects leave nothing."""
    return np.asarray(fit.aliased & (fit.span.sds == 0) & (fit.absorber is not None))
