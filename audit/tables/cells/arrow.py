"""Between Arrow and NumPy.

Numbers go by way of a tensor, since `Array.to_numpy` imports pandas, which takes as long as a small audit.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from audit.common.arrays import Floats, Ints, Mask


def floats(array: pa.Array) -> Floats:
    """With NaN for null."""
    tensor = pa.record_batch([array], ["values"]).to_tensor(null_to_nan=True, row_major=False)
    return np.asarray(tensor.to_numpy()[:, 0], dtype=np.float64)


def codes(array: pa.Array) -> Ints:
    """From 32-bit integers, with -1 for null. It may share Arrow's memory."""
    return np.asarray(np.nan_to_num(floats(array), nan=-1) if array.null_count else np.from_dlpack(array), np.int32)


def mask(array: pa.Array) -> Mask:
    """From booleans that have no nulls."""
    return np.from_dlpack(array.cast(pa.uint8())) > 0


def strings(texts: Sequence[str]) -> pa.Array:
    """A lone surrogate, which UTF-8 cannot hold, is spelled out."""
    return pa.array([text.encode(errors="backslashreplace") for text in texts], pa.large_string())
