"""The IDX format that MNIST is published in, plain or gzipped."""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np

from shiftpair_golden.arrays import Array
from shiftpair_golden.data.limits import MOST_BYTES
from shiftpair_golden.errors import InputError

_GZIP_MAGIC = b"\x1f\x8b"
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def starts_like_idx(path: Path) -> bool:
    """No text starts with two zero bytes, or as gzip does."""
    with path.open("rb") as file:
        return file.read(2) in (bytes(2), _GZIP_MAGIC)


def read_idx(path: Path) -> Array:
    """Read the one array of an IDX file. A file that promises over 1 GiB is refused unread."""
    with path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == _GZIP_MAGIC else raw
        try:
            zeros, type_code, rank = struct.unpack(">HBB", file.read(4))
            if zeros or type_code not in _TYPES or not 1 <= rank <= 8:
                raise InputError(f"{path} is not an IDX file: it does not start like one")
            shape = struct.unpack(f">{rank}I", file.read(4 * rank))
            element = np.dtype(_TYPES[type_code])
            size = math.prod(shape) * element.itemsize
            if not 0 < size <= MOST_BYTES:
                raise InputError(
                    f"{path} declares shape {shape}, which is {size:,} bytes; "
                    f"an IDX file may hold 1 to {MOST_BYTES:,}"
                )
            body = file.read(size + 1)
        except struct.error:
            raise InputError(f"{path} is not an IDX file: it ends inside the header") from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path} is a damaged gzip file: {error}") from None
    if len(body) != size:
        found = f"only {len(body):,} follow" if len(body) < size else "more follow"
        raise InputError(f"{path} declares shape {shape}, which is {size:,} bytes, but {found}")
    return np.frombuffer(body, element).reshape(shape)
