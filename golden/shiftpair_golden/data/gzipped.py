"""Files that may be gzipped, whatever their names say."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from shiftpair_golden.errors import InputError

_MAGIC = b"\x1f\x8b"


@contextmanager
def unzipped(path: Path) -> Iterator[BufferedReader | gzip.GzipFile]:
    with path.open("rb") as raw:
        try:
            yield gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == _MAGIC else raw
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path} is a damaged gzip file: {error}") from None
