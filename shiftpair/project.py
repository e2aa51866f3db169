"""A project folder, and the ledger that says what each step read and wrote."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from shiftpair.files import digest, file_digest, in_use
from shiftpair.transaction import (
    COMMITTED,
    FileName,
    JsonFile,
    check_free,
    commit,
    fingerprint,
    lock_on,
    recover,
)
from shiftpair_golden.archive import Frozen
from shiftpair_golden.errors import InputError

LEDGER = "shiftpair.json"
NETWORK = "network.npz"
VECTORS = "vectors.npz"
MODEL = "model.npz"
RTL = "rtl"

Step = Literal["train", "export", "verilog", "verify", "prove", "synth", "board", "table", "report"]
Result = dict[str, Any]


class Record(Frozen):
    """One run of a step. `inputs` and `outputs` map file names to SHA-256 hashes."""

    shiftpair: str
    options: dict[str, Any]
    inputs: dict[FileName, str]
    outputs: dict[FileName, str]
    result: Result


class Ledger(JsonFile):
    """`files` are the names that shiftpair has taken. It replaces or deletes no others."""

    format: Literal["shiftpair project"] = "shiftpair project"
    version: Literal[1] = 1
    files: tuple[FileName, ...] = ()
    steps: dict[Step, Record] = Field(default_factory=dict)


class Project:
    """Opening one finishes the saving of a run that was killed in the middle of it."""

    def __init__(self, folder: Path | str, *, create: bool = False) -> None:
        self.folder = Path(folder)
        path = self.folder / LEDGER
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{folder} is a file, and a project is a folder")
        if (self / COMMITTED).exists():
            recover(self.folder)
        if not path.exists() and not create:
            raise InputError(
                f"{folder} is not a shiftpair project: it has no {LEDGER}. "
                "Start one with 'shiftpair build' or 'shiftpair train'"
            )
        self._ledger = Ledger.at(path)

    @classmethod
    @contextmanager
    def locked(
        cls, folder: Path | str, *, create: bool = False, force: bool = False
    ) -> Iterator[Self]:
        """The project, with other processes and threads kept from writing to it.

        With `force`, every step that runs in the block may replace files that the user has edited.
        """
        with lock_on(cls(folder, create=create).folder, force=force):
            yield cls(folder, create=create)

    @classmethod
    @contextmanager
    def reading(cls, folder: Path | str) -> Iterator[Self]:
        """The project, with no lock. The block fails if another run saved a step during it."""
        project = cls(folder)
        try:
            yield project
        finally:
            if cls(folder)._ledger.to_json() != project._ledger.to_json():
                raise in_use(project.folder)

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def hashes(self, names: Iterable[str]) -> dict[str, str]:
        """The files' present hashes. A missing file is left out."""
        return {name: file_digest(self / name) for name in names if (self / name).is_file()}

    def last(self, step: Step) -> Record | None:
        """The step's last run, however stale."""
        return self._ledger.steps.get(step)

    def fresh(self, step: Step) -> Record | None:
        """The step's last run, if its results still hold."""
        return None if self._why_stale(step) else self.last(step)

    def need(self, *steps: Step) -> Record:
        """The last of `steps`' records. If any is stale, raises with the command to run."""
        for step in steps:
            if reason := self._why_stale(step):
                command = "train KIND DATA -o" if step == "train" else step
                raise InputError(f"{reason}. Run: shiftpair {command} {self.folder}")
        return self._ledger.steps[steps[-1]]

    def inherited(self, step: Step) -> dict[str, Any]:
        """The step's options in the project that this one was trained to be like."""
        return dict(self.need("train").options.get("inherited", {}).get(step, {}))

    def check_free(self, names: Iterable[str]) -> None:
        """Raises if writing these would lose a file of the user's, or an edit to one of ours."""
        records = self._ledger.steps.values()
        written = {name: sha for record in records for name, sha in record.outputs.items()}
        taken = {name: written.get(name, "") for name in self._ledger.files}
        check_free(self.folder, names, taken=taken)

    def outputs(self, step: Step) -> list[str]:
        """The files that the step's last run wrote."""
        return list(last.outputs) if (last := self.last(step)) else []

    def save(
        self,
        step: Step,
        files: Mapping[str, bytes],
        *,
        options: Mapping[str, Any],
        inputs: Mapping[str, str],
        result: Result,
    ) -> Result:
        """Write a step's files and record, and remove what only its last run wrote, all as one.

        A file that is no longer needed but has been changed is left to the user.
        """
        self.check_free(files)
        last = self.last(step)
        dropped = (
            {name: sha for name, sha in last.outputs.items() if name not in files} if last else {}
        )
        record = Record(
            shiftpair=version("shiftpair"),
            options=dict(options),
            inputs=dict(inputs),
            outputs={name: digest(content) for name, content in files.items()},
            result=result,
        )
        names = {*self._ledger.files, *files} - set(dropped)
        ledger = Ledger(files=tuple(sorted(names)), steps=self._ledger.steps | {step: record})
        unchanged = [name for name, sha in dropped.items() if fingerprint(self / name) == sha]
        commit(self.folder, {**files, LEDGER: ledger.to_json()}, unchanged)
        self._ledger = ledger
        return result

    def _why_stale(self, step: Step) -> str | None:
        record = self.last(step)
        if record is None:
            return f"'{step}' has not been run on {self.folder}"
        now = self.hashes([*record.inputs, *record.outputs])
        for name, recorded in (record.inputs | record.outputs).items():
            if name not in now:
                return f"{self / name} is missing"
            # The Verilog is the user's to edit: it is `verify` that must notice.
            editable = step == "verilog" and name in record.outputs
            if now[name] != recorded and not editable:
                return f"{self / name} has changed since '{step}' ran"
        return None
