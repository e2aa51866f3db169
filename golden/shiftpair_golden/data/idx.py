"""The IDX format that MNIST is published in, plain or gzipped."""

import math
import struct
from pathlib import Path

import numpy as np

from shiftpair_golden.arrays import Array
from shiftpair_golden.data.gzipped import unzipped
from shiftpair_golden.data.limits import MAX_BYTES
from shiftpair_golden.errors import InputError

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def starts_like_idx(path: Path) -> bool:
    """No text starts with two zero bytes."""
    with unzipped(path) as file:
        return file.read(2) == bytes(2)


def read_idx(path: Path) -> Array:
    """Read the one array of an IDX file. A file that promises over 1 GiB is refused unread."""
    with unzipped(path) as file:
        try:
            zeros, type_code, rank = struct.unpack(">HBB", file.read(4))
            if zeros or type_code not in _TYPES or not 1 <= rank <= 8:
                raise InputError(f"{path} is not an IDX file: it does not start like one")
            shape = struct.unpack(f">{rank}I", file.read(4 * rank))
            element = np.dtype(_TYPES[type_code])
            size = math.prod(shape) * element.itemsize
            if not 0 < size <= MAX_BYTES:
                raise InputError(
                    f"{path} declares shape {shape}, which is {size:,} bytes; "
                    f"an IDX file may hold 1 to {MAX_BYTES:,}"
                )
            body = file.read(size + 1)
        except struct.error:
            raise InputError(f"{path} is not an IDX file: it ends inside the header") from None
    if len(body) != size:
        found = f"only {len(body):,} follow" if len(body) < size else "more follow"
        raise InputError(f"{path} declares shape {shape}, which is {size:,} bytes, but {found}")
    return np.frombuffer(body, element).reshape(shape)
