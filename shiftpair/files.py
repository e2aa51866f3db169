"""Writing files so that a reader sees the old content or the new, never a part."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from shiftpair_golden.errors import InputError


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def in_use(path: Path) -> InputError:
    return InputError(f"another shiftpair run is using {path}; let it finish")


@contextmanager
def holding(lock_file: Path, guarded: Path) -> Iterator[None]:
    """Keep other processes and threads out. The thread that holds a lock may take it again."""
    try:
        held = FileLock(lock_file, timeout=0, is_singleton=True).acquire()
    except Timeout:
        raise in_use(guarded) from None
    with held:
        yield


def partial_of(path: Path) -> Path:
    """Where the next content of `path` waits. It lies beside it, to be on the same disk."""
    return path.with_name(f".{path.name}.shiftpair-partial")


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """An empty file, whose content is on the disk when the block ends."""
    path.unlink(missing_ok=True)
    # The block may close the file, so the descriptor has an owner of its own.
    with path.open("xb") as owner:
        with os.fdopen(owner.fileno(), "wb", closefd=False) as file:
            yield file
        os.fsync(owner.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends well, and vanishes otherwise.

    A symbolic link stays, and the file that it names is replaced.
    """
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    partial, lock_file = partial_of(target), target.with_name(f".{target.name}.shiftpair-lock")
    with holding(lock_file, path):
        try:
            with new_file(partial) as file:
                yield file
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
            lock_file.unlink()


def write_all(contents: Mapping[Path, bytes]) -> None:
    """Replace each file on its own. Files that belong together need a `transaction.commit`."""
    for path, content in contents.items():
        with replacing(path) as file:
            file.write(content)
