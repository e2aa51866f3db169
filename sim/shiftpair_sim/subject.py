"""What is to be verified."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from shiftpair_golden.arrays import Array
from shiftpair_golden.errors import require
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.output.manifest import Manifest


@dataclass(frozen=True)
class Subject:
    """A folder of Verilog, the model it should equal, and (samples, inputs) real test inputs.

    A loadable core is sent `image` first.
    """

    rtl: Path
    manifest: Manifest
    model: IntegerModel
    inputs: Array
    image: bytes | None = None

    @classmethod
    def of(cls, rtl: Path, model: IntegerModel, inputs: Array) -> Self:
        manifest = Manifest.load(rtl)
        form, counts = (
            manifest.sample,
            {field.name: field.count for field in manifest.result.fields},
        )
        blank = evaluate(model, np.zeros((1, model.input.size), int))
        require(
            (form.size, form.bits) == (model.input.size, model.input.bits)
            and counts == {name: values.size for name, values in blank.items()} | {"status": 1},
            f"the manifest in {rtl} describes another model's samples or results",
        )
        image = (rtl / manifest.loader.image).read_bytes() if manifest.loader else None
        require(image != b"", f"the weight image in {rtl} is empty")
        return cls(rtl.resolve(), manifest, model, inputs, image)

    @property
    def sources(self) -> list[Path]:
        return [self.rtl / name for name in self.manifest.files]
