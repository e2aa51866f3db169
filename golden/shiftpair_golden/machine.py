"""Failures that come from the machine, such as a full disk or a limit, told by their cause."""

import errno
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from shiftpair_golden.errors import ToolError

_NO_ROOM = (errno.EFBIG, errno.ENOSPC, errno.EDQUOT)
_FULL_BELOW_BYTES = 16 << 20  # a tool that fails removes its files, so a full disk has a little


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """A write that finds no room names no file, so its error is given `path`."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and error.filename is None:
            error.filename = str(path)
        raise


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="shiftpair-") as name, writing_to(Path(name)):
        yield Path(name).resolve()


def out_of_memory(error: MemoryError) -> ToolError:
    detail = f" ({error})" if str(error) else ""
    remedy = _address_cap() or "Use fewer samples or a smaller model, or a machine with more."
    return ToolError(f"there is not enough memory{detail}. {remedy}")


def tool_failure(what: str, output: str = "") -> ToolError:
    """`what` happened, any cause that the machine shows, and the tool's `output`."""
    if "mmap failed to reserve" in output:
        # The rest is a traceback through wasmtime.
        need = "It runs in wasmtime, which must reserve over 4 GiB of address space."
        return ToolError(f"{what}. {need} {_address_cap()}".rstrip())
    causes, scratch = [f"{what}."], gettempdir()
    if "No space left" in output or shutil.disk_usage(scratch).free < _FULL_BELOW_BYTES:
        causes.append(f"There is no room in {scratch}: make some, or set TMPDIR.")
    if '"' in scratch:
        causes.append(f"Icarus cannot work in {scratch}, for its double quote: set TMPDIR.")
    if size := _limit("RLIMIT_FSIZE"):
        causes.append(f"Files are limited to {size:,} bytes: raise that with 'ulimit -f'.")
    if re.search("bad_alloc|MemoryError|memory exhausted|allocate memory|out of memory", output):
        causes.append(f"There is not enough memory. {_address_cap()}".rstrip())
    return ToolError(f"{' '.join(causes)}\n{output}".rstrip())


def _address_cap() -> str:
    size = _limit("RLIMIT_AS")
    if not size:
        return ""
    return f"The address space is capped at {size / 2**30:.1f} GiB: raise that with 'ulimit -v'."


def _limit(name: str) -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    soft, _ = resource.getrlimit(getattr(resource, name))
    return None if soft == resource.RLIM_INFINITY else soft
