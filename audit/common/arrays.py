"""Names for the array types that the numerics pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Rows = slice | Ints


type Matrix = Any  # a dense array, or one of SciPy's sparse arrays
