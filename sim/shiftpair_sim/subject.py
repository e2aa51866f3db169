"""What is to be verified."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from shiftpair_golden.arrays import Array
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.output.manifest import Manifest


@dataclass(frozen=True)
class Subject:
    """A folder of Verilog, the model it should equal, and (samples, inputs) real test inputs."""

    rtl: Path
    manifest: Manifest
    model: IntegerModel
    inputs: Array

    @classmethod
    def of(cls, rtl: Path, model: IntegerModel, inputs: Array) -> Self:
        return cls(rtl.resolve(), Manifest.load(rtl), model, inputs)

    @property
    def sources(self) -> list[Path]:
        return [self.rtl / name for name in self.manifest.files]
