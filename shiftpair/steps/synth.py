import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from shiftpair.project import Project, Result
from shiftpair.steps.device_core import core_for_device
from shiftpair_golden.errors import CheckError, InputError, require
from shiftpair_golden.machine import scratch_folder
from shiftpair_golden.progress import Progress, silent
from shiftpair_hw.boards.bare import BareHarness
from shiftpair_hw.devices.catalogue import device_named
from shiftpair_hw.devices.tools import (
    ROUTING,
    Routed,
    check_fit,
    on_pins,
    pin_constraints,
    route,
    synthesise,
    tool_versions,
)
from shiftpair_hw.options import SynthOptions
from shiftpair_hw.output.manifest import Manifest
from shiftpair_hw.output.verilog import to_verilog
from shiftpair_sim.parallel import run_all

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
        device = device_named(name)
        require(device.nextpnr or clock is None, f"the {name} is not routed, so it has no --clock")
        tools = tool_versions(device)
        core = core_for_device(folder, device, chosen.refit, progress)
        project, top = Project(folder), f"{core.manifest.name}_harness"
        sources = core.sources | {f"{top}.v": to_verilog(BareHarness(core.manifest), top).encode()}
        with scratch_folder() as scratch:
            used = synthesise(sources, top, device, scratch, progress=progress)
            check_fit(used, device)
            pins = dict(zip(("clk", "serial_in", "serial_out"), device.spare_pins, strict=False))
            placed = on_pins(device, scratch, pin_constraints(device, pins)) if pins else []
            jobs = [
                partial(route, device, scratch, clock or 0, n + 1, placed) for n in range(seeds)
            ]
            routed = run_all(jobs, ROUTING, progress) if device.nextpnr else []
        result: Result = {"device": name, **used, "estimated_luts": core.estimated_luts}
        result |= _speeds(project, core.manifest, routed) | {"clock_mhz": clock, "tools": tools}
        result["available"] = {"luts": device.luts, "block_rams": device.block_rams}
        result["constraint_mhz"] = core.constraint_mhz
        result["met"] = clock is None or result["fmax_mhz"] >= clock
        given = {"device": name, "clock": clock, "seeds": seeds}
        files = {RESULT: json.dumps(result, indent=1).encode()}
        project.save("synth", files, options=given, inputs=core.hashes, result=result)
    result = result | core.refitted
    if not result["met"]:
        raise CheckError(f"the core reaches {result['fmax_mhz']:.1f} MHz, not {clock:g}", result)
    return result


def _speeds(project: Project, core: Manifest, routed: list[Routed]) -> Result:
    """Rate and latency are the test samples' if those have been simulated, and else the worst."""
    verified = project.fresh("verify")
    measured = verified.result if verified and verified.result["passed"] else {}
    cycles = measured["cycles_per_sample"] if measured.get("samples", 0) > 1 else None
    latency = measured.get("latency_cycles")
    mhz = min((each.fmax_mhz for each in routed), default=None)
    return {
        "routes": list(map(asdict, routed)),
        "fmax_mhz": mhz,
        "cycles_per_sample": cycles or core.worst_interval_cycles,
        "cycles_measured": cycles is not None,
        "samples_per_second": mhz and mhz * 1e6 / (cycles or core.worst_interval_cycles),
        "latency_cycles": latency or core.worst_latency_cycles,
        "latency_measured": latency is not None,
        "latency_us": mhz and (latency or core.worst_latency_cycles) / mhz,
        "worst_latency_cycles": core.worst_latency_cycles,
        "worst_latency_us": mhz and core.worst_latency_cycles / mhz,
    }
