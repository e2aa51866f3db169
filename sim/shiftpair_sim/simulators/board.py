"""A board's top level in Verilator, behind a serial port of its own."""

import os
import subprocess
import tty
from collections.abc import Iterator
from contextlib import contextmanager

from shiftpair_hw.boards.catalogue import Board
from shiftpair_hw.boards.top import POWER_UP_CYCLES, BoardTop, top_name
from shiftpair_sim.dut import Dut
from shiftpair_sim.simulators.verilator import compiled


@contextmanager
def simulated_board(dut: Dut, board: Board, mhz: float | None = None) -> Iterator[str]:
    """The name of a port that behaves as the programmed board's would, with a blank flash."""
    core = dut.manifest
    design = BoardTop(core, board, mhz)
    program = compiled(dut, design.verilog(), top_name(core), "uart_driver.cpp")
    idle_cycles = 2 * POWER_UP_CYCLES + core.worst_latency_cycles
    board_end, host_end = os.openpty()
    tty.setraw(host_end)
    command = [str(program), str(design.divisor), str(idle_cycles)]
    try:
        with subprocess.Popen(command, stdin=board_end, stdout=board_end) as process:
            try:
                yield os.ttyname(host_end)
            finally:
                process.kill()
    finally:
        os.close(board_end)
        os.close(host_end)
