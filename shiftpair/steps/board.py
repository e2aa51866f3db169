from pathlib import Path
from typing import Any

from shiftpair.project import Project, Result
from shiftpair.steps.device_core import core_for_device
from shiftpair_golden.errors import CheckError
from shiftpair_golden.extras import needing_extra
from shiftpair_golden.machine import scratch_folder
from shiftpair_golden.progress import Progress, silent, single_step
from shiftpair_hw.boards.catalogue import board_named
from shiftpair_hw.boards.top import top_name, top_verilog
from shiftpair_hw.devices.tools import ROUTING, bitstream, check_fit, synthesise, tool_versions
from shiftpair_hw.options import RefitOptions

BOARD = "board"


def board(
    folder: Path | str,
    *,
    board: str,
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Write `board/`: a top level with a UART, its pins, and the bitstream of it and `rtl/`.

    With `refit`, `rtl/` is first written for the board's device. Raises `CheckError`, and writes no
    bitstream, if the board's clock is missed.
    """
    chosen, refit = board_named(board), RefitOptions.of("board", **options).refit
    with needing_extra("synth"):
        kind, pins = chosen.constraints
    tools, device = tool_versions(chosen.device), chosen.device
    with Project.locked(folder, force=force) as project:
        project.check_free(project.outputs("board"))
        core = core_for_device(folder, device, refit, progress)
        project, top = Project(folder), top_name(core.manifest)
        top_source = {f"{top}.v": top_verilog(core.manifest, chosen).encode()}
        made = top_source | {f"{top}.{kind}": pins.encode()}
        bits = f"{top}.{device.family.bitstream}"
        project.check_free(f"{BOARD}/{name}" for name in (*made, bits))
        with scratch_folder() as scratch:
            used = synthesise(core.sources | top_source, top, device, scratch, progress=progress)
            check_fit(used, device)
            with single_step(progress, ROUTING):
                routed, content = bitstream(device, scratch, chosen.clock_mhz, kind, pins)
        met = routed.fmax_mhz >= chosen.clock_mhz
        made |= {bits: content} if met else {}
        result = {"board": board, "device": device.name, **used, "tools": tools, "met": met}
        result |= {"fmax_mhz": routed.fmax_mhz, "clock_mhz": chosen.clock_mhz}
        result |= {"bitstream": f"{BOARD}/{bits}" if met else None, "programmer": chosen.programmer}
        files = {f"{BOARD}/{name}": each for name, each in made.items()}
        project.save("board", files, options={"board": board}, inputs=core.hashes, result=result)
    result = result | core.refitted
    if not met:
        raise CheckError(f"the design reaches only {routed.fmax_mhz:.1f} MHz", result)
    return result
