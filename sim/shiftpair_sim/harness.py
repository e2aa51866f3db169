"""The Verilog that holds the cores under test, and the meaning of what it shows."""

from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path

import numpy as np

from shiftpair_golden.arrays import Array, Integers
from shiftpair_hw.output.manifest import Manifest
from shiftpair_hw.templates import templates_of
from shiftpair_sim.dut import Dut
from shiftpair_sim.simulators.time_limits import HEARTBEAT

TOP = "shiftpair_test_harness"
UNKNOWN = {"sum": -1 << 47, "code": -1 << 13}
"""What a probe shows for X or Z. No sum or code is so low."""
_SLACK_CYCLES = 200  # far longer than any run of pauses at the source


class Verdict(IntEnum):
    """Why a run ended. `QUIET`, with both ports idle, is the one good end, if every result came."""

    RUNNING = 0
    QUIET = 1
    UNKNOWN = 2
    UNSTEADY = 3
    EXTRA = 4
    REFUSED = 5
    UNFLAGGED = 6


def harness(cores: Sequence[Manifest]) -> str:
    """Core n has the ports `cn_*`."""
    template = templates_of(__package__).get_template("harness.v.j2")
    return template.render(
        top=TOP, cores=cores, Verdict=Verdict, slack=_SLACK_CYCLES, heartbeat=HEARTBEAT
    )


def write_images(duts: Sequence[Dut], folder: Path) -> None:
    """The harness loads each core itself, from a file in the simulator's working folder."""
    for number, dut in enumerate(duts):
        if dut.image and dut.manifest.loader:
            size = dut.manifest.loader.image_bytes
            # One byte too many is as wrong as any more. Bit 8 marks the last byte.
            *body, last = dut.image[: size + 1]
            words = [*body, 0x100 | last, *[0] * (size - len(body))]
            (folder / f"c{number}_image.hex").write_text("".join(map("{:x}\n".format, words)))


def split_probes(words: Array) -> tuple[Integers, Integers]:
    """The sums and the codes in a run's 64-bit `probe` words.

    From the top, a word has a flag for the code and one for the sum, the code, and the sum.
    """
    words = words.view(np.int64)
    return words[words << 1 < 0] << 16 >> 16, words[words < 0] << 2 >> 50
