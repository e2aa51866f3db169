"""The array types that pass between modules."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Array = NDArray[Any]
Fields = dict[str, Integers]
"""A result: (samples, count) integers by the name of the field."""

_CHUNK = 1024  # rows that stay in the processor's cache between two products


def float_chunks(rows: Array, dtype: type[np.floating] = np.float32) -> Iterator[Floats]:
    """`rows` as floats, a few at a time, so that memory does not grow with their number."""
    for start in range(0, len(rows), _CHUNK):
        yield rows[start : start + _CHUNK].astype(dtype, copy=False)
