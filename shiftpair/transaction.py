"""Changing several files of a folder as one, wherever the run is killed or the power fails.

A journal of the change is written first, and then the new contents, each beside its place. Renaming
the journal commits the change. The next run finishes a committed change, and undoes any other. Each
stage is on the disk before the next begins.
"""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationError

from shiftpair.files import (
    digest,
    file_digest,
    file_lock,
    make_folder,
    new_file,
    partial_of,
    sidecar,
    sync,
    was_edited,
)
from shiftpair_golden.archive import Frozen, first_fault
from shiftpair_golden.errors import InputError
from shiftpair_golden.machine import writing_to

LOCK = ".shiftpair.lock"
PLANNED = ".shiftpair.planned"
COMMITTED = ".shiftpair.committed"

_FORCED: ContextVar[Path | None] = ContextVar("forced", default=None)

# No part starts with a dot, so a record from elsewhere cannot point outside its folder.
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


class JsonFile(Frozen):
    """A JSON file in which shiftpair keeps track of a folder."""

    @classmethod
    def at(cls, path: Path) -> Self:
        """A missing file gives an empty one."""
        try:
            return cls.model_validate_json(path.read_bytes() if path.exists() else "{}")
        except ValidationError as error:
            raise InputError(
                f"{path} is damaged, or comes from a newer shiftpair: {first_fault(error)}"
            ) from None

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"


class _Journal(JsonFile):
    """Each name has the fingerprint of what it held when the journal was written."""

    write: dict[FileName, str | None]
    drop: dict[FileName, str | None]


def check_free(folder: Path, names: Iterable[str], *, taken: Mapping[str, str]) -> None:
    """Only a plain file may be replaced, under a name that shiftpair has `taken`.

    It must have the hash that is given there, unless the folder's lock is held with `force`.
    """
    forced = _FORCED.get() == folder.resolve()
    for name in names:
        path = folder / name
        if path.is_symlink() or (path.exists() and not (name in taken and path.is_file())):
            raise _in_the_way(path)
        if path.exists() and not forced and fingerprint(path) != taken[name]:
            raise was_edited(path)


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way, and shiftpair did not write it. Move it, or use another folder"
    )


def fingerprint(path: Path) -> str | None:
    """The hash of a file, or of all in a folder. It is None where there is nothing."""
    if path.is_symlink():
        return "a link"
    if not path.is_dir():
        return file_digest(path) if path.is_file() else "other" if path.exists() else None
    found = {
        each.relative_to(path).as_posix(): each.is_file() and file_digest(each)
        for each in path.rglob("*")
        if each.name != LOCK
    }
    return digest(ascii(sorted(found.items())).encode())


@contextmanager
def lock_on(folder: Path, *, force: bool = False) -> Iterator[None]:
    """Keep other runs from writing to the folder, and recover from a run that was killed.

    With `force`, all that runs in the block may replace files that the user has edited. A folder
    that is missing is made, and goes again if nothing is written to it.
    """
    made, unused = make_folder(folder), False
    before = _FORCED.set(folder.resolve() if force else _FORCED.get())
    try:
        with file_lock(folder.resolve() / LOCK, folder):
            try:
                recover(folder)
                yield
            finally:
                unused = bool(made) and [each.name for each in folder.iterdir()] == [LOCK]
    finally:
        _FORCED.reset(before)
        # Windows deletes no open file, so the lock goes only once it is released.
        if unused:
            with suppress(OSError):
                (folder / LOCK).unlink(missing_ok=True)
                for each in made:
                    each.rmdir()


def commit(folder: Path, contents: Mapping[str, bytes | Path], drop: Collection[str] = ()) -> None:
    """Write all `contents` and remove all of `drop`, or do nothing. A `Path` is moved in."""
    with lock_on(folder):
        journal = _Journal(
            write={name: fingerprint(folder / name) for name in contents},
            drop={name: fingerprint(folder / name) for name in drop},
        )
        try:
            with writing_to(folder / PLANNED):
                _write(folder / PLANNED, journal.to_json())
                sync(folder)
            for name, content in contents.items():
                with writing_to(folder / name):
                    _write(partial_of(folder / name), content)
            _sync_folders(folder, contents)
            (folder / PLANNED).replace(folder / COMMITTED)
        finally:
            recover(folder)


def _write(path: Path, content: bytes | Path) -> None:
    make_folder(path.parent)
    if isinstance(content, Path):
        for each in (*content.rglob("*"), content):
            sync(each)
        content.rename(path)
        return
    with new_file(path) as file:
        file.write(content)


def _sync_folders(folder: Path, names: Iterable[str]) -> None:
    for each in {(folder / name).parent for name in names}:
        if each.is_dir():
            sync(each)


def recover(folder: Path) -> None:
    """Finish or undo the change that was under way."""
    committed, planned = folder / COMMITTED, folder / PLANNED
    with file_lock(folder.resolve() / LOCK, folder):
        if committed.exists():
            journal = _Journal.at(committed)
            sync(folder)
            _finish(folder, journal)
            _sync_folders(folder, journal.write | journal.drop)
            committed.unlink()
            sync(folder)
        if planned.exists():
            # A journal may be cut short, but then nothing else has been written.
            with suppress(InputError):
                for name in _Journal.at(planned).write:
                    _delete(partial_of(folder / name))
            planned.unlink()


def _finish(folder: Path, journal: _Journal) -> None:
    """This may itself be killed and run again, and the user may have been at work in between."""
    for name, before in journal.drop.items():
        _remove(folder / name, if_still=before)
    for name, before in journal.write.items():
        path, partial = folder / name, partial_of(folder / name)
        if partial.exists():
            if fingerprint(path) not in (before, None):
                raise _in_the_way(path)
            # Only a file can be renamed over another.
            if partial.is_dir():
                _remove(path, if_still=before)
            partial.replace(path)


def _remove(path: Path, *, if_still: str | None) -> None:
    """A folder is renamed away first, since half of it would look like somebody's changes."""
    trash = sidecar(path, "old")
    if if_still and fingerprint(path) == if_still:
        path.replace(trash)
    _delete(trash)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
