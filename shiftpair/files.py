"""Writing files so that a reader sees the old content or the new, even after a loss of power."""

import errno
import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from shiftpair_golden.errors import InputError
from shiftpair_golden.machine import writing_to


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def in_use(path: Path) -> InputError:
    return InputError(f"another shiftpair run is using {path}; let it finish")


def was_edited(path: Path) -> InputError:
    return InputError(
        f"{path} has been edited since shiftpair wrote it. Move it, or add --force to replace it"
    )


@contextmanager
def file_lock(lock_file: Path, guarded: Path) -> Iterator[None]:
    """Keep other processes and threads out. The thread that holds a lock may take it again."""
    try:
        held = FileLock(lock_file, timeout=0, is_singleton=True).acquire()
    except Timeout:
        raise in_use(guarded) from None
    with held:
        yield


def sidecar(path: Path, purpose: str) -> Path:
    """A hidden file that belongs to `path`, and is on the same disk."""
    return path.with_name(f".{path.name}.shiftpair-{purpose}")


def partial_of(path: Path) -> Path:
    """Where the next content of `path` waits."""
    return sidecar(path, "partial")


def sync(path: Path) -> None:
    """Put a file's content, or a folder's names, on the disk."""
    try:
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Windows opens no folder, and some file systems sync none.
        if not path.is_dir() or error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP):
            raise


def make_folder(folder: Path) -> list[Path]:
    """Gives the folders that had to be made, innermost first."""
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    for each in made:
        sync(each.parent)
    return made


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
    make_folder(target.parent)
    partial, lock_file, held = partial_of(target), sidecar(target, "lock"), False
    try:
        with file_lock(lock_file, path), writing_to(path):
            held = True
            try:
                with new_file(partial) as file:
                    yield file
                sync(target.parent)
                partial.replace(target)
                sync(target.parent)
            finally:
                partial.unlink(missing_ok=True)
    finally:
        # Windows deletes no open file, so a lock goes only once it is released.
        if held:
            with suppress(OSError):
                lock_file.unlink()


def write_all(contents: Mapping[Path, bytes]) -> None:
    """Replace each file on its own. Files that belong together need a `transaction.commit`."""
    for path, content in contents.items():
        with replacing(path) as file:
            file.write(content)
