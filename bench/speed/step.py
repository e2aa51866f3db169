"""One step of a job, timed as a command or as a call of the API."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import shiftpair
from bench.speed.setting import TARGET
from bench.speed.watching import Cost, command
from bench.timing import timed
from shiftpair.kinds import TRAINERS
from shiftpair_golden.options.data import DataOptions

_LOADED_LATE = {
    **dict.fromkeys(["read", "train", "predict"], "shiftpair_golden.data.tables.reading"),
    "import": "shiftpair_golden.importing.recipe",
    "report": "shiftpair.reporting.network_section",
}


def _read(data: Path) -> None:
    TRAINERS["ordinal"].read(str(data), DataOptions.of(target=TARGET), 0)


def _import(model: Path, folder: Path, **options: Any) -> None:
    shiftpair.import_onnx(model, folder=folder, **options)


_CALLS: dict[str, Callable[..., object]] = {"read": _read, "import": _import}


@dataclass(frozen=True)
class Step:
    """A call of the API. Its command has the same words, with `-o` before the `output`."""

    name: str
    arguments: list[Any]
    output: list[Path] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)

    def as_command(self, environment: dict[str, str]) -> Cost:
        words = [*self.arguments, *(word for path in self.output for word in ("-o", path))]
        for name, value in self.options.items():
            words += [f"--{name}"] if value is True else [f"--{name}", value]
        return command(self.name, *words, environment=environment)

    def api_seconds(self) -> float:
        """Imports are left out, since they would hide how the rest grows."""
        function = _CALLS.get(self.name) or getattr(shiftpair, self.name)
        import_module(_LOADED_LATE.get(self.name, "shiftpair"))
        return timed(partial(function, *self.arguments, *self.output, **self.options))[0]
