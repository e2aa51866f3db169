# amaranth: UnusedElaboratable=no
from pathlib import Path
from typing import Any

from shiftpair.project import RTL, Project, Result
from shiftpair.steps.device_core import core_for_device
from shiftpair_golden.errors import CheckError, require
from shiftpair_golden.progress import Progress, silent
from shiftpair_hw.boards.catalogue import Board, board_named
from shiftpair_hw.boards.chip import build_chip
from shiftpair_hw.boards.pll import Pll, plls_of
from shiftpair_hw.boards.top import BoardTop, divisor_at, top_name
from shiftpair_hw.devices.tools import tool_versions
from shiftpair_hw.options import BoardOptions

BOARD = "board"
# Each route differs a little from the one before, so the next aims a little below its clock.
_ROUTES, _AMBITION, _MARGIN = 4, 1.25, 0.98


def board(
    folder: Path | str,
    *,
    board: Path | str,
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Write `board/`: a top level with a UART, its pins, the bitstream and any flash image.

    `board` is a name, or a TOML file. With `refit`, `rtl/` is first written for the board's device.
    Raises `CheckError`, and writes no bitstream, if the clock is missed.
    """
    chosen, given = board_named(board), BoardOptions.of("board", **options)
    tools, device = tool_versions(chosen.fpga), chosen.fpga
    require(device.nextpnr or not given.fastest, f"the {device.name} is not routed. Give --clock")
    with Project.locked(folder, force=force) as project:
        project.check_free(project.outputs("board"))
        core = core_for_device(folder, device, given.refit, progress)
        project, top, loader = Project(folder), top_name(core.manifest), core.manifest.loader
        endings = ("v", device.family.pins_format, device.family.bitstream or "tcl")
        project.check_free(f"{BOARD}/{top}.{each}" for each in endings)
        image = f"{RTL}/{loader.image}" if loader and chosen.has_flash else None
        content = (project / image).read_bytes() if image else None
        most = given.clock or (_AMBITION * device.typical_mhz if given.fastest else None)
        for _ in range(_ROUTES if given.fastest else 1):
            pll = _fastest_pll(chosen, most) if most else None
            mhz = pll.mhz if pll else chosen.clock_mhz
            design = BoardTop(core.manifest, chosen, mhz)
            built = build_chip(top, design, chosen, pll, core.sources, content, progress)
            if met := built.fmax_mhz is None or built.fmax_mhz >= mhz:
                break
            most = _MARGIN * (built.fmax_mhz or 0)
        result = {
            "board": str(board),
            "device": device.name,
            **built.used,
            "tools": tools,
            "met": met,
        }
        result |= {"fmax_mhz": built.fmax_mhz, "clock_mhz": mhz, "programmer": chosen.programmer}
        result["bitstream"] = built.bitstream and f"{BOARD}/{built.bitstream}"
        result["programs"] = [[command, f"{BOARD}/{file}"] for command, file in built.programs]
        result["script"] = None if device.nextpnr else f"{BOARD}/{top}.tcl"
        files = {f"{BOARD}/{name}": each for name, each in built.files.items()}
        recorded = {"board": str(board), "file": chosen.model_dump()}
        inputs = core.hashes | project.hashes([image] if image else [])
        project.save("board", files, options=recorded, inputs=inputs, result=result)
    result = result | core.refitted
    if not met:
        raise CheckError(f"the design reaches only {built.fmax_mhz:.1f} MHz", result)
    return result


def _fastest_pll(board: Board, most_mhz: float) -> Pll:
    fitting = [pll for pll in plls_of(board) if pll.mhz <= most_mhz and divisor_at(pll.mhz)]
    require(fitting, f"the PLL makes no clock of {most_mhz:g} MHz or less that suits the UART")
    return max(fitting, key=lambda pll: pll.mhz)
