"""A board's top level in Verilator, behind a serial port of its own."""

import os
import subprocess
import tty
from collections.abc import Iterator
from contextlib import contextmanager

from shiftpair_hw.boards.catalogue import Board
from shiftpair_hw.boards.top import POWER_UP_CYCLES, top_name, top_verilog
from shiftpair_sim.simulators.verilator import compiled
from shiftpair_sim.subject import Subject


@contextmanager
def simulated_board(subject: Subject, board: Board) -> Iterator[str]:
    """The name of a port that behaves as the programmed board's would."""
    core = subject.manifest
    program = compiled(subject, top_verilog(core, board), top_name(core), "uart_driver.cpp")
    patience = 2 * POWER_UP_CYCLES + core.worst_latency_cycles
    far, near = os.openpty()
    tty.setraw(near)
    command = [str(program), str(board.divisor), str(patience)]
    try:
        with subprocess.Popen(command, stdin=far, stdout=far) as process:
            try:
                yield os.ttyname(near)
            finally:
                process.kill()
    finally:
        os.close(far)
        os.close(near)
