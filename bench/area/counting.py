# amaranth: UnusedElaboratable=no
"""One Yosys counts both sides."""

import json
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

from shiftpair_hw.devices.catalogue import XC7
from shiftpair_hw.devices.tools import run_tool
from shiftpair_hw.heads.argmax_unrolled import first_greatest
from shiftpair_hw.pipeline.datapath import Datapath
from shiftpair_hw.pipeline.operations import Staged, bits, wire

LUT4, LUT6 = ("synth_ice40", "SB_LUT4"), (XC7.synth, "LUT")


def luts_in(folder: Path, top: str, family: tuple[str, str] = LUT4) -> int:
    """Of the Verilog under `folder`."""
    sources = [path for path in folder.rglob("*.v") if not path.stem.endswith(("_tb", "_wrapper"))]
    names = " ".join(str(path.relative_to(folder)) for path in sorted(sources))
    script = f"read_verilog -sv -defer {names}; {family[0]} -top {top}; tee -q -o cells stat -json"
    run_tool("yosys", ["-q", "-p", script], folder)
    cells = json.loads((folder / "cells").read_text())["design"]["num_cells_by_type"]
    return sum(count for cell, count in cells.items() if cell.startswith((family[1], "SRL")))


def argmax_luts(ends: Sequence[tuple[int, int]], folder: Path) -> int:
    """Our own arg max, for scores with those ends."""
    shapes = [Staged("score", *each) for each in ends]
    starts = [0, *accumulate(each.width for each in shapes)]
    given = Staged("scores", 0, (1 << starts[-1]) - 1)
    scores = [
        wire(f"score{n}", each.low, each.high, partial(bits, low=start, width=each.width), given)
        for n, (each, start) in enumerate(zip(shapes, starts, strict=False))
    ]
    best = first_greatest("best", scores)
    datapath = Datapath("", [given], wire("winner", 0, best.high, lambda value: value, best))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "argmax.v").write_text(datapath.verilog_module("argmax"))
    return luts_in(folder, "argmax")
