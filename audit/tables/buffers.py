"""Between Arrow and numpy by way of buffers: pyarrow's own converters import pandas."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from audit.arrays import Floats, Ints, Mask


def _bits(array: pa.Array, buffer: int) -> Mask:
    bits = np.unpackbits(np.frombuffer(array.buffers()[buffer], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(np.bool_)


def _values(array: pa.Array, dtype: type, null: float) -> np.ndarray:
    if not len(array):
        return np.empty(0, dtype)
    values: np.ndarray = np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * array.type.byte_width)
    return np.where(_bits(array, 0), values, null) if array.null_count else values


def floats(array: pa.Array) -> Floats:
    """A float64 array with NaN for null. It may share Arrow's memory."""
    return _values(array, np.float64, np.nan)


def codes(array: pa.Array) -> Ints:
    """An int32 array with -1 for null. It may share Arrow's memory."""
    return _values(array, np.int32, -1)


def mask(array: pa.Array) -> Mask:
    """A boolean array that has no nulls."""
    return _bits(array, 1) if len(array) else np.empty(0, np.bool_)


def take(array: pa.Array, positions: Ints) -> pa.Array:
    indices = pa.py_buffer(positions.astype(np.int64))
    return array.take(pa.Array.from_buffers(pa.int64(), len(positions), [None, indices]))


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))
