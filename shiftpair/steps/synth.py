import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from shiftpair.project import MODEL, RTL, Project, Result
from shiftpair.steps.update import update
from shiftpair.steps.verilog import verilog
from shiftpair_golden.errors import CheckError, InputError, require
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress, silent
from shiftpair_hw.boards.bare import BareHarness
from shiftpair_hw.devices.catalogue import Device, device_named
from shiftpair_hw.devices.tools import (
    SYNTHESISING,
    Routed,
    check_fit,
    route,
    synthesise,
    tool_versions,
)
from shiftpair_hw.folded.fitting import fastest_that_fits
from shiftpair_hw.options import SynthOptions
from shiftpair_hw.output.manifest import MANIFEST, Manifest
from shiftpair_hw.output.verilog import to_verilog

RESULT = "synth.json"


def synth(
    folder: Path | str,
    *,
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Synthesise the files in `rtl/`, and place and route them. The clock is the worst of `seeds`.

    With `refit`, `rtl/` is first written for the device, and verified. Raises `CheckError`
    if `clock` is missed.
    """
    chosen = SynthOptions.of("synth", **options)
    clock, seeds = chosen.clock, chosen.seeds
    with Project.locked(folder, force=force) as project:
        project.check_free([RESULT])
        last = project.last("verilog")
        name = chosen.device or (last.options.get("device") if last else None)
        if name is None:
            raise InputError("say which device to synthesise for, as in --device up5k")
        part = device_named(name)
        require(part.nextpnr or clock is None, f"the {name} is not routed, so it has no --clock")
        tools, fitting = tool_versions(part), core_for(folder, part, chosen.refit, progress)
        project, core, sources = Project(folder), fitting.manifest, fitting.sources
        top = f"{core.name}_harness"
        sources[f"{top}.v"] = to_verilog(BareHarness(core), top).encode()
        with TemporaryDirectory(prefix="shiftpair-") as scratch:
            progress(SYNTHESISING, 0, 1)
            used = synthesise(sources, top, part, Path(scratch))
            progress(SYNTHESISING, 1, 1)
            check_fit(used, part)
            routed = _routes(part, Path(scratch), clock or 0, seeds, progress)
        result: Result = {"device": name, **used, "estimated_luts": fitting.estimated_luts}
        result |= _speeds(project, core, routed) | {"clock_mhz": clock, "tools": tools}
        result["available"] = {"luts": part.luts, "block_rams": part.block_rams}
        result["constraint_mhz"] = fitting.constraint_mhz
        result["met"] = clock is None or result["fmax_mhz"] >= clock
        given = {"device": name, "clock": clock, "seeds": seeds}
        files = {RESULT: json.dumps(result, indent=1).encode()}
        project.save("synth", files, options=given, inputs=fitting.hashes, result=result)
    result = result | fitting.refitted
    if not result["met"]:
        raise CheckError(f"the core reaches {result['fmax_mhz']:.1f} MHz, not {clock:g}", result)
    return result


@dataclass(frozen=True)
class FittingCore:
    """`refitted` holds the results of the steps that `refit` stands for."""

    manifest: Manifest
    sources: dict[str, bytes]
    hashes: dict[str, str]
    estimated_luts: int | None
    constraint_mhz: float | None
    refitted: Result


def core_for(folder: Path | str, device: Device, refit: bool, progress: Progress) -> FittingCore:
    """The project's core, written and verified anew for the device if `refit` asks for that."""
    project = Project(folder)
    project.need("train", "export")
    last = project.last("verilog")
    options = last.options if last else {}
    refitted = {}
    if refit:
        if not (options.get("device") == device.name and project.fresh("verilog")):
            fitting: Result = options | {"device": device.name, "lanes": None}
            verilog(folder, progress=progress, **fitting)
        steps = update(folder, until="verify", progress=progress)
        project, refitted = Project(folder), {name: steps[name] for name in ("verilog", "verify")}
    written = project.need("verilog")
    core = Manifest.load(project / RTL)
    return FittingCore(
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
    options = {"lanes": core.lanes, "bus_bits": core.bus_bits}
    found = fastest_that_fits(model, device, loadable=loadable, **options)
    written_for = device_named(core.device) if core.device else None
    # The large RAM is asked for in the Verilog itself.
    special = found.large_ram or (loadable and written_for and written_for.large_ram)
    require(
        written_for is device or not special,
        f"the core's RAM does not suit the {device.name}. Add --refit, or run: "
        f"shiftpair verilog {project.folder} --device {device.name}",
    )
    return found.luts


def _routes(
    device: Device, folder: Path, clock: float, seeds: int, progress: Progress
) -> list[Routed]:
    if not device.nextpnr:
        return []
    routed: list[Routed] = []
    progress("Placing and routing", 0, seeds)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for each in pool.map(lambda seed: route(device, folder, clock, seed), range(1, seeds + 1)):
            routed.append(each)
            progress("Placing and routing", len(routed), seeds)
    return routed


def _speeds(project: Project, core: Manifest, routed: list[Routed]) -> Result:
    """The rate is that of the test samples if they have been simulated, and else the worst case."""
    verified = project.fresh("verify")
    measured = verified and verified.result["passed"] and verified.result["samples"] > 1
    cycles = verified.result["cycles_per_sample"] if verified and measured else None
    mhz = min((each.fmax_mhz for each in routed), default=None)
    return {
        "routes": list(map(asdict, routed)),
        "fmax_mhz": mhz,
        "cycles_per_sample": cycles or core.worst_interval_cycles,
        "cycles_measured": cycles is not None,
        "samples_per_second": mhz and mhz * 1e6 / (cycles or core.worst_interval_cycles),
        "latency_cycles": core.worst_latency_cycles,
        "latency_us": mhz and core.worst_latency_cycles / mhz,
    }
