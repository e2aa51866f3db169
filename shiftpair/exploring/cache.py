"""An exploration's folder, and the ledger that says what in it is ours and still holds."""

import shutil
from collections.abc import Callable, Collection
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from pydantic import Field

from shiftpair.files import digest, file_digest
from shiftpair.transaction import FileName, JsonFile, check_free, commit, fingerprint, lock_on
from shiftpair_golden.archive import Frozen
from shiftpair_golden.errors import InputError

LEDGER = "shiftpair-explore.json"
_SCRATCH = ".shiftpair.scratch"


class _Entry(Frozen):
    """`made_from` is a hash of all that the content depends on."""

    made_from: str
    sha256: str


class _Ledger(JsonFile):
    format: Literal["shiftpair exploration"] = "shiftpair exploration"
    version: Literal[1] = 1
    files: dict[FileName, _Entry] = Field(default_factory=dict)
    projects: dict[FileName, _Entry] = Field(default_factory=dict)


class Cache:
    """A file or a project is ours only while nobody has modified it.

    Open it with the folder locked.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._ledger = folder, _Ledger.at(folder / LEDGER)
        self._clear_scratch()

    def check_free(self, names: Collection[str]) -> None:
        taken = {name: entry.sha256 for name, entry in self._ledger.files.items()}
        check_free(self.folder, names, taken=taken)

    def holds_file(self, name: str, made_from: str) -> bool:
        path = self.folder / name
        return path.is_file() and self._ledger.files.get(name) == _Entry(
            made_from=made_from, sha256=file_digest(path)
        )

    def put_file(self, name: str, content: bytes, made_from: str = "") -> None:
        self.check_free([name])
        self._ledger.files[name] = _Entry(made_from=made_from, sha256=digest(content))
        self._commit({name: content})

    def holds_project(self, name: str, made_from: str) -> bool:
        """It may have been modified since."""
        entry = self._ledger.projects.get(name)
        return entry is not None and entry.made_from == made_from and (self.folder / name).is_dir()

    def put_project(self, name: str, made_from: str, build: Callable[[Path], None]) -> None:
        """The project that had the name stays until the new one is whole."""
        if name not in self._ledger.projects:
            self.check_free([name])
        built = self.folder / _SCRATCH
        self._check_unmodified(name)
        try:
            build(built)
            self._check_unmodified(name)
            self._ledger.projects[name] = _Entry(
                made_from=made_from, sha256=str(fingerprint(built))
            )
            self._commit({name: built})
        finally:
            self._clear_scratch()

    def drop_projects(self, *, but: Collection[str]) -> list[str]:
        """Gives the names of those that stay because somebody has modified them."""
        modified = []
        for name in [name for name in self._ledger.projects if name not in but]:
            if self._is_modified(name):
                modified.append(name)
            else:
                del self._ledger.projects[name]
                self._commit({}, drop=[name])
        return modified

    def _check_unmodified(self, name: str) -> None:
        if self._is_modified(name):
            raise InputError(
                f"{self.folder / name} is out of date, and holds changes that explore did not "
                "make. Move it, or use another folder"
            )

    def _is_modified(self, name: str) -> bool:
        """Raises if a run is in it now. The lock is not kept: Windows removes none that is held."""
        entry, path = self._ledger.projects.get(name), self.folder / name
        with lock_on(path) if path.is_dir() else nullcontext():
            return fingerprint(path) not in (None, entry and entry.sha256)

    def _clear_scratch(self) -> None:
        shutil.rmtree(self.folder / _SCRATCH, ignore_errors=True)

    def _commit(self, contents: dict[str, bytes | Path], drop: Collection[str] = ()) -> None:
        commit(self.folder, contents | {LEDGER: self._ledger.to_json()}, drop)
