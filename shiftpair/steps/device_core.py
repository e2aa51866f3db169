"""The core that `synth` and `board` put on a device."""

from dataclasses import dataclass
from pathlib import Path

from shiftpair.project import MODEL, RTL, Project, Result
from shiftpair.steps.update import update
from shiftpair.steps.verilog import verilog
from shiftpair_golden.errors import require
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress
from shiftpair_hw.devices.catalogue import Device, device_named
from shiftpair_hw.folded.fitting import best_that_fits
from shiftpair_hw.options import WIDTHS
from shiftpair_hw.output.manifest import MANIFEST, Manifest


@dataclass(frozen=True)
class DeviceCore:
    """`refitted` holds the results of the steps that `refit` stands for."""

    manifest: Manifest
    sources: dict[str, bytes]
    hashes: dict[str, str]
    estimated_luts: int | None
    constraint_mhz: float | None
    refitted: Result


def core_for_device(
    folder: Path | str, device: Device, refit: bool, progress: Progress
) -> DeviceCore:
    """The project's core, written and verified anew for the device if `refit` asks for that."""
    project = Project(folder)
    project.need("train", "export")
    last = project.last("verilog")
    options = last.options if last else {}
    refitted = {}
    if refit:
        if not (options.get("device") == device.name and project.fresh("verilog")):
            fitting: Result = options | {"device": device.name} | dict.fromkeys(WIDTHS)
            verilog(folder, progress=progress, **fitting)
        steps = update(folder, until="verify", progress=progress)
        project, refitted = Project(folder), {name: steps[name] for name in ("verilog", "verify")}
    written = project.need("verilog")
    core = Manifest.load(project / RTL)
    return DeviceCore(
        core,
        {name: (project / RTL / name).read_bytes() for name in core.files},
        project.hashes([MODEL, *(f"{RTL}/{name}" for name in (*core.files, MANIFEST))]),
        _checked_estimate(project, core, device),
        written.result.get("clock_mhz"),
        refitted,
    )


def _checked_estimate(project: Project, core: Manifest, device: Device) -> int | None:
    """Refuse at once a folded core that cannot fit. Returns the LUTs that it should take."""
    if not core.weight_rows:
        return None
    model, loadable = IntegerModel.load(project / MODEL), core.loader is not None
    widths = {name: getattr(core, name) for name in WIDTHS}
    found = best_that_fits(model, device, loadable=loadable, bus_bits=core.bus_bits, **widths)
    written_for = device_named(core.device) if core.device else None
    # The large RAM is asked for in the Verilog itself.
    uses_large_ram = found.large_rams or (
        (loadable or core.map_word) and written_for and written_for.large_rams
    )
    require(
        written_for is device or not uses_large_ram,
        f"the core's RAM does not suit the {device.name}. Add --refit, or run: "
        f"shiftpair verilog {project.folder} --device {device.name}",
    )
    return found.luts
