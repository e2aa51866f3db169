"""Yosys and nextpnr, as YoWASP packages them. They see only their working folder."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points, version
from pathlib import Path

from shiftpair_golden.errors import InputError, ToolError
from shiftpair_golden.extras import needing_extra
from shiftpair_golden.machine import tool_failure, writing_to
from shiftpair_golden.progress import Progress, silent, single_step
from shiftpair_hw.devices.catalogue import PINS, Device

NETLIST = "netlist.json"
ROUTING = "Placing and routing"
_SYNTHESISING = "Synthesising (a first run compiles Yosys for some 90 s)"
_RESOURCES = ("luts", "flip_flops", "block_rams", "large_rams", "multipliers")
_TIMING_FIRST = ("--placer-heap-timingweight", "40")


@dataclass(frozen=True)
class Routed:
    """`cells` are the device's logic cells, which also hold carry chains and lone flip-flops."""

    fmax_mhz: float
    cells: int


def tool_versions(device: Device) -> dict[str, str]:
    """Raises `ToolError` when one is missing, so call it before any long work."""
    tools = ["yosys", *([device.family.router] if device.nextpnr else [])]
    with needing_extra("synth"):
        return {tool: version(f"yowasp-{tool}") for tool in tools}


def run_tool(
    tool: str, arguments: Sequence[str], folder: Path, seconds: float | None = None
) -> None:
    """Raises `subprocess.TimeoutExpired` after `seconds`."""
    commands = entry_points(group="console_scripts")
    (entry,) = commands.select(name=f"yowasp-{tool}") or commands.select(name=tool)
    code = f"import sys, {entry.module} as tool; sys.exit(tool.{entry.attr}())"
    command = [sys.executable, "-P", "-c", code, *arguments]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=seconds
    )
    if done.returncode:
        lines = (done.stderr + done.stdout).strip().splitlines()
        errors = [line for line in lines if "ERROR" in line or ": error: " in line] or lines[-8:]
        raise tool_failure(f"{tool} failed", "\n".join(errors))


def synthesise(
    sources: Mapping[str, bytes],
    top: str,
    device: Device,
    folder: Path,
    then: str = "",
    *,
    progress: Progress = silent,
) -> dict[str, int]:
    """Leave `NETLIST` in `folder`, and count what it uses. Yosys `then` runs more commands."""
    for name, content in sources.items():
        with writing_to(folder / name):
            (folder / name).write_bytes(content)
    script = (
        f"read_verilog {' '.join(sources)}; "
        f"{device.family.synth} {device.synth_options} -top {top}; "
        f"write_json {NETLIST}; tee -q -o cells.json stat -json; {then}"
    )
    with single_step(progress, _SYNTHESISING):
        run_tool("yosys", ["-q", "-p", script], folder)
    cells = json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]
    used: Counter[str] = Counter()
    for start, (resource, each) in device.family.cells.items():
        used[resource] += each * sum(n for cell, n in cells.items() if cell.startswith(start))
    return {resource: used[resource] for resource in _RESOURCES}


def check_fit(used: Mapping[str, int], device: Device) -> None:
    for resource, title, room in (
        ("luts", "LUTs", device.luts),
        ("block_rams", "block RAMs", device.block_rams),
    ):
        if used[resource] > room:
            raise InputError(
                f"the core does not fit: it needs {used[resource]:,} {title}, and the "
                f"{device.name} has {room:,}. Try fewer lanes or a larger device"
            )


def route(
    device: Device, folder: Path, clock_mhz: float, seed: int, arguments: Sequence[str] = ()
) -> Routed:
    """Place and route the `NETLIST` in `folder`."""
    report = f"report{seed}.json"
    # A goal above what is needed makes the placer work at timing.
    goal = [
        "--freq",
        str(max(clock_mhz, device.typical_mhz)),
        "--timing-allow-fail",
        *_TIMING_FIRST,
    ]
    files = ["--json", NETLIST, "--report", report]
    given = ["-q", *device.nextpnr, *goal, "--seed", str(seed), *files]
    try:
        run_tool(device.family.router, [*given, *arguments], folder)
    except ToolError as error:
        if "Unable to" in str(error) or "no BELs remaining" in str(error):
            raise InputError(f"the design does not fit the {device.name}. {error}") from None
        raise
    found = json.loads((folder / report).read_text())
    return Routed(
        fmax_mhz=min(clock["achieved"] for clock in found["fmax"].values()),
        cells=found["utilization"][device.family.logic_cell]["used"],
    )


def pin_constraints(device: Device, pins: Mapping[str, str]) -> str:
    lines = (device.family.pin_line.format(port=port, site=site) for port, site in pins.items())
    return "".join(f"{line}\n" for line in lines)


def on_pins(device: Device, folder: Path, constraints: str) -> list[str]:
    """Writes the `constraints` into `folder`, and gives the router's arguments for them."""
    (folder / PINS).write_text(constraints)
    return list(device.family.pins_arguments)


def bitstream(device: Device, folder: Path, clock_mhz: float, pins: str) -> tuple[Routed, bytes]:
    """Route the `NETLIST` in `folder` on given pins, and pack it."""
    arguments = [*on_pins(device, folder, pins), device.family.layout_option, "layout"]
    routed = route(device, folder, clock_mhz, 1, arguments)
    packing = [*device.packer_options, "layout", *device.family.output_options, "bitstream"]
    run_tool(device.family.packer, packing, folder)
    return routed, (folder / "bitstream").read_bytes()
