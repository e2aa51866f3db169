"""A project folder, and the ledger that says what each step read and wrote."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from filelock import FileLock, Timeout
from pydantic import Field, ValidationError

from shiftpair.files import digest, write_all
from shiftpair_golden.archive import Value, first_fault
from shiftpair_golden.errors import InputError

LEDGER = "shiftpair.json"
LOCK = ".shiftpair.lock"
NETWORK = "network.npz"
VECTORS = "vectors.npz"
MODEL = "model.npz"
RTL = "rtl"

Step = Literal["train", "export", "verilog", "verify", "synth", "board", "table", "report"]
Result = dict[str, Any]
# No part starts with a dot, so a ledger from elsewhere cannot point outside its folder.
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


class Record(Value):
    """One run of a step. `inputs` and `outputs` map file names to SHA-256 hashes."""

    shiftpair: str
    options: dict[str, Any]
    inputs: dict[FileName, str]
    outputs: dict[FileName, str]
    result: Result


class Ledger(Value):
    """`files` are the names that shiftpair has taken. It replaces or deletes no others."""

    format: Literal["shiftpair project"] = "shiftpair project"
    version: Literal[1] = 1
    files: tuple[FileName, ...] = ()
    steps: dict[Step, Record] = Field(default_factory=dict)


@contextmanager
def lock_on(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other runs from writing to it."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.resolve() / LOCK, timeout=0, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"another shiftpair run is using {folder}; let it finish") from None
    try:
        yield
    finally:
        lock.release()


def in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way, and shiftpair did not write it. Move it, or use another folder"
    )


class Project:
    def __init__(self, folder: Path | str, *, create: bool = False) -> None:
        self.folder = Path(folder)
        path = self.folder / LEDGER
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{folder} is a file, and a project is a folder")
        if not path.exists() and not create:
            raise InputError(
                f"{folder} is not a shiftpair project: it has no {LEDGER}. "
                "Start one with 'shiftpair build' or 'shiftpair train'"
            )
        try:
            self._ledger = Ledger.model_validate_json(path.read_bytes() if path.exists() else "{}")
        except ValidationError as error:
            raise InputError(
                f"{path} is damaged, or comes from a newer shiftpair: {first_fault(error)}"
            ) from None

    @classmethod
    @contextmanager
    def locked(cls, folder: Path | str, *, create: bool = False) -> Iterator[Self]:
        """The project, with other processes kept from writing to it."""
        with lock_on(cls(folder, create=create).folder):
            yield cls(folder, create=create)

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def hashes(self, names: Iterable[str]) -> dict[str, str]:
        """The files' present hashes. A missing file is left out."""
        return {
            name: digest((self / name).read_bytes()) for name in names if (self / name).is_file()
        }

    def last(self, step: Step) -> Record | None:
        """The step's last run, however stale."""
        return self._ledger.steps.get(step)

    def fresh(self, step: Step) -> Record | None:
        """The step's last run, if its results still hold."""
        return None if self._why_stale(step) else self.last(step)

    def need(self, *steps: Step) -> Record:
        """The last of `steps`' records. Raises, naming the cure, if any of them does not hold."""
        for step in steps:
            if reason := self._why_stale(step):
                cure = "train KIND DATA -o" if step == "train" else step
                raise InputError(f"{reason}. Run: shiftpair {cure} {self.folder}")
        return self._ledger.steps[steps[-1]]

    def inherited(self, step: Step) -> dict[str, Any]:
        """The step's options in the project that this one was trained to be like."""
        return dict(self.need("train").options.get("inherited", {}).get(step, {}))

    def check_free(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._ledger.files and (self / name).exists():
                raise in_the_way(self / name)

    def save(
        self,
        step: Step,
        files: Mapping[str, bytes],
        *,
        options: Mapping[str, Any],
        inputs: Mapping[str, str],
        result: Result,
    ) -> Result:
        """Write a step's files and record, and remove what only its last run wrote."""
        self.check_free(files)
        # Names are taken first, so that a run that is killed can be run again.
        names = {*self._ledger.files, *files}
        write_all(self._revise(names, self._ledger.steps))
        last = self.last(step)
        dropped = set(last.outputs if last else ()) - set(files)
        record = Record(
            shiftpair=version("shiftpair"),
            options=dict(options),
            inputs=dict(inputs),
            outputs={name: digest(content) for name, content in files.items()},
            result=result,
        )
        contents = {self / name: content for name, content in files.items()}
        write_all(contents | self._revise(names - dropped, self._ledger.steps | {step: record}))
        for name in dropped:
            (self / name).unlink(missing_ok=True)
        return result

    def _revise(self, names: set[str], steps: dict[Step, Record]) -> dict[Path, bytes]:
        self._ledger = Ledger(files=tuple(sorted(names)), steps=steps)
        return {self / LEDGER: self._ledger.model_dump_json(indent=1).encode() + b"\n"}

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
