"""An exploration's folder, and the ledger that says what in it is ours and still holds."""

from collections.abc import Callable, Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import Field, ValidationError

from shiftpair.files import digest, write_all
from shiftpair.project import LOCK, FileName, in_the_way
from shiftpair_golden.archive import Value, first_fault
from shiftpair_golden.errors import InputError

LEDGER = "shiftpair-explore.json"


class _Entry(Value):
    """`made_from` is a hash of all that the content depends on."""

    made_from: str
    sha256: str


class _Ledger(Value):
    format: Literal["shiftpair exploration"] = "shiftpair exploration"
    version: Literal[1] = 1
    files: dict[FileName, _Entry] = Field(default_factory=dict)
    projects: dict[FileName, _Entry] = Field(default_factory=dict)


class Shelf:
    """A file is ours by its name. A project is ours only while nobody has worked in it.

    The ledger is written before what it describes, so a run that is killed can be run again.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, path = folder, folder / LEDGER
        try:
            self._ledger = _Ledger.model_validate_json(path.read_bytes() if path.exists() else "{}")
        except ValidationError as error:
            raise InputError(
                f"{path} is damaged, or comes from a newer shiftpair: {first_fault(error)}"
            ) from None

    def check_free(self, names: Collection[str]) -> None:
        for name in names:
            ours = name in self._ledger.files or name in self._ledger.projects
            if not ours and (self.folder / name).exists():
                raise in_the_way(self.folder / name)

    def holds_file(self, name: str, made_from: str) -> bool:
        path = self.folder / name
        return path.is_file() and self._ledger.files.get(name) == _Entry(
            made_from=made_from, sha256=digest(path.read_bytes())
        )

    def put_file(self, name: str, content: bytes, made_from: str = "") -> None:
        self.check_free([name])
        self._ledger.files[name] = _Entry(made_from=made_from, sha256=digest(content))
        self._save()
        write_all({self.folder / name: content})

    def holds_project(self, name: str, made_from: str) -> bool:
        """It may have been worked in since."""
        entry = self._ledger.projects.get(name)
        return entry is not None and entry.made_from == made_from and (self.folder / name).is_dir()

    def put_project(self, name: str, made_from: str, build: Callable[[Path], None]) -> None:
        self.check_free([name])
        path = self.folder / name
        if name in self._ledger.projects and not self._drop_project(name):
            raise InputError(
                f"{path} is out of date, and holds changes that explore did not make. "
                "Move it, or use another folder"
            )
        with self._scratch() as scratch:
            built = Path(scratch, "project")
            build(built)
            self._ledger.projects[name] = _Entry(made_from=made_from, sha256=_tree_digest(built))
            self._save()
            path.parent.mkdir(exist_ok=True)
            built.rename(path)

    def drop_projects(self, *, but: Collection[str]) -> list[str]:
        """Gives the names of those that stay because somebody has worked in them."""
        unwanted = [name for name in self._ledger.projects if name not in but]
        return [name for name in unwanted if not self._drop_project(name)]

    def _drop_project(self, name: str) -> bool:
        path = self.folder / name
        if path.exists():
            if _tree_digest(path) != self._ledger.projects[name].sha256:
                return False
            # It goes at one stroke, since half of it would look like somebody's changes.
            with self._scratch() as scratch:
                path.rename(Path(scratch, "project"))
        del self._ledger.projects[name]
        self._save()
        return True

    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix=".shiftpair-partial-", dir=self.folder)

    def _save(self) -> None:
        write_all({self.folder / LEDGER: self._ledger.model_dump_json(indent=1).encode() + b"\n"})


def _tree_digest(folder: Path) -> str:
    found = {
        path.relative_to(folder).as_posix(): path.is_file() and digest(path.read_bytes())
        for path in folder.rglob("*")
        if path.name != LOCK
    }
    return digest(ascii(sorted(found.items())).encode())
