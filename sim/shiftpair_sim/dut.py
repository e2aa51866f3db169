"""What is to be verified."""

import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from shiftpair_golden.arrays import Array
from shiftpair_golden.errors import require
from shiftpair_golden.model.evaluate_inputs import inputs_from
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.output.manifest import Manifest
from shiftpair_sim.manifest_check import manifest_differences


@dataclass(frozen=True)
class Dut:
    """A folder of Verilog, the model it should equal, and test `inputs` as its port takes them.

    A loadable core is sent `image` first.
    """

    rtl: Path
    manifest: Manifest
    model: IntegerModel
    inputs: Array
    image: bytes | None = None

    @classmethod
    def of(cls, rtl: Path, model: IntegerModel, inputs: Array) -> Self:
        """Raises if the manifest describes another model."""
        dut = cls.unchecked(rtl, model, inputs)
        found = "; ".join(manifest_differences(dut.manifest, model)[:3])
        require(not found, f"the manifest in {rtl} is not the model's: {found}")
        return dut

    @classmethod
    def unchecked(cls, rtl: Path, model: IntegerModel, inputs: Array) -> Self:
        manifest = Manifest.load(rtl)
        image = (rtl / manifest.loader.image).read_bytes() if manifest.loader else None
        require(image != b"", f"the weight image in {rtl} is empty")
        return cls(rtl.resolve(), manifest, model, inputs, image)

    @property
    def stream(self) -> Self:
        """The module with AXI4-Stream ports."""
        return replace(self, manifest=self.manifest.stream)

    @cached_property
    def network(self) -> Self:
        """The module behind the front end, with the codes that those inputs become."""
        if not self.manifest.front_end:
            return self.stream
        codes = inputs_from(self.model.input, self.inputs)
        return replace(self, manifest=self.manifest.network, inputs=codes)

    @property
    def sources(self) -> list[Path]:
        return [self.rtl / name for name in self.manifest.files]

    def read_sources(self) -> dict[str, bytes]:
        """By names that clash with none of a tool's other files."""
        return {f"rtl_{path.name}": path.read_bytes() for path in self.sources}

    def copy_sources(self, folder: Path) -> list[Path]:
        """Icarus writes its sources' paths into its program, where a double quote breaks it."""
        folder.mkdir()
        return [Path(shutil.copyfile(path, folder / path.name)) for path in self.sources]
